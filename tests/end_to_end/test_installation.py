import subprocess
import sys

from tests.support.installing import this_source, uv
from tests.support.repository import Repository
from worker.build import ROOT


def test_installed_from_a_wheel_and_from_a_git_url_it_runs_the_demo(burnish, repo, tmp_path):
    copy = Repository.create(tmp_path / "source")
    this_source(copy.path)
    copy.commit()
    uv("build", "--wheel", "--out-dir", tmp_path, copy.path)
    uv("venv", "--python", sys.executable, tmp_path / "env")
    repo.write(dict.fromkeys(["cli/__init__.py", "worker.py", "domain.py"], "raise SystemExit('the wrong module')"))
    env = {name: value for name, value in burnish.env.items() if not name.startswith("ANTHROPIC_")}
    env |= {"PYTHONPATH": str(repo.path), "TMPDIR": str(tmp_path)}

    for package, workflows in ((next(tmp_path.glob("*.whl")), []), (f"git+file://{copy.path}", ["reviewed-edit"])):
        locked = ("--constraint", ROOT / "requirements/runtime.txt")
        uv("pip", "install", "--python", tmp_path / "env", "--reinstall-package", "burnish", *locked, package)
        command = [tmp_path / "env/bin/burnish", "demo", *workflows]
        demo = subprocess.run(command, cwd=repo.path, env=env, capture_output=True, text=True)

        assert demo.returncode == 0, demo.stderr
        assert demo.stdout.count("PASSED") == (len(workflows) or 3)
        assert "replies are scripted" in demo.stdout and "/namespaces/default/workflows/" in demo.stdout
