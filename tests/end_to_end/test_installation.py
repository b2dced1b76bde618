import subprocess
import sys

from tests.support.cast import turns, write
from tests.support.installing import ROOT, this_source, uv
from tests.support.recipes import submit
from tests.support.repository import Repository


def test_installed_from_the_sdist_and_from_a_git_url_it_runs_the_demo_and_a_shipped_workflow(burnish, repo, tmp_path):
    copy = Repository.create(tmp_path / "source")
    this_source(copy.path)
    copy.commit()
    uv("build", "--out-dir", tmp_path, copy.path)  # The sdist, and the wheel from that.
    uv("venv", "--python", sys.executable, tmp_path / "env")
    repo.write(dict.fromkeys(["cli/__init__.py", "worker.py", "domain.py"], "raise SystemExit('the wrong module')"))
    with_a_key = burnish.env | {"PYTHONPATH": str(repo.path), "TMPDIR": str(tmp_path)}
    without = {name: value for name, value in with_a_key.items() if not name.startswith("ANTHROPIC_")}

    def install(package):
        locked = ("--constraint", ROOT / "requirements/runtime.txt")
        uv("pip", "install", "--python", tmp_path / "env", "--reinstall-package", "burnish", *locked, package)
        return {path: path.read_bytes() for path in installed_sources(tmp_path / "env")}

    def installed(*args, env):
        command = [tmp_path / "env/bin/burnish", *args]
        done = subprocess.run(command, cwd=repo.path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert install(next(tmp_path.glob("*.whl"))) == install(f"git+file://{copy.path}") != {}
    [record] = tmp_path.glob("env/lib/*/site-packages/burnish-*.dist-info/RECORD")
    assert {line.partition("/")[0] for line in record.read_text().splitlines()} == {"burnish", record.parent.name, ".."}

    demo = installed("demo", env=without)
    assert demo.count("PASSED") == 3 and "replies are scripted" in demo and "/namespaces/default/workflows/" in demo
    burnish.cast(step=turns(write("new.txt", "new"), submit()))
    flags = ("-e", "task=Greet", "--verify", "true", "--task-queue", "")
    assert "PASSED" in installed("run", "verified-edit", *flags, env=with_a_key)


def installed_sources(environment):
    [packages] = environment.glob("lib/*/site-packages")
    return [path for path in (packages / "burnish").rglob("*") if path.is_file()]
