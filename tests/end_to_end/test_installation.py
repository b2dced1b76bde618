import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.repository import Repository

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")
# Taken before each test gets a home of its own: installing needs this machine's package settings and cache.
INSTALLER_ENV = dict(os.environ)


def uv(*args):
    subprocess.run([UV, "--quiet", *map(str, args)], env=INSTALLER_ENV, check=True)


@pytest.mark.parametrize(("source", "workflows"), [("wheel", []), ("git", ["reviewed-edit"])])
def test_installed_outside_the_checkout_it_runs_the_demo(burnish, repo, tmp_path, source, workflows):
    copy = Repository.create(tmp_path / "source")
    for name in ("activities", "cli", "domain", "worker", "workflows"):
        shutil.copytree(ROOT / name, copy.path / name)
    copy.commit(
        {
            name: (ROOT / name).read_bytes()
            for name in ("pyproject.toml", "README.md", "burnish_launcher.py", ".gitignore")
        }
    )
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, copy.path)
    package = next(tmp_path.glob("*.whl"), f"git+file://{copy.path}")
    uv("venv", "--python", sys.executable, tmp_path / "env")
    uv("pip", "install", "--python", tmp_path / "env", "--constraint", ROOT / "requirements/runtime.txt", package)
    shutil.rmtree(copy.path)
    repo.write(dict.fromkeys(["cli/__init__.py", "worker.py", "domain.py"], "raise SystemExit('the wrong module')"))
    env = {name: value for name, value in burnish.env.items() if not name.startswith("ANTHROPIC_")}

    demo = subprocess.run(
        [tmp_path / "env/bin/burnish", "demo", *workflows],
        cwd=repo.path,
        env=env | {"PYTHONPATH": str(repo.path), "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )

    assert demo.returncode == 0, demo.stderr
    assert demo.stdout.count("PASSED") == (len(workflows) or 3)
    assert "replies are scripted" in demo.stdout and "/namespaces/default/workflows/" in demo.stdout
