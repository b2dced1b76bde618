import subprocess
import sys

from tests.support.cast import turns, write
from tests.support.installing import ROOT, lend_bytecode, missing_from, this_source, uv
from tests.support.recipes import submit


def test_installed_from_the_sdist_it_runs_the_demo_and_a_shipped_workflow(burnish, repo, tmp_path):
    uv("build", "--out-dir", tmp_path, this_source(tmp_path / "source"))  # The sdist, and the wheel from that.
    uv("venv", "--python", sys.executable, tmp_path / "env")
    repo.write(dict.fromkeys(["cli/__init__.py", "worker.py", "domain.py"], "raise SystemExit('the wrong module')"))
    with_a_key = burnish.env | {"PYTHONPATH": str(repo.path), "TMPDIR": str(tmp_path)}
    without = {name: value for name, value in with_a_key.items() if not name.startswith("ANTHROPIC_")}

    def installed(*args, env):
        command = [tmp_path / "env/bin/burnish", *args]
        done = subprocess.run(command, cwd=repo.path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    locked = ("--constraint", ROOT / "requirements/runtime.txt")
    uv("pip", "install", "--python", tmp_path / "env", *locked, next(tmp_path.glob("*.whl")))
    lend_bytecode(tmp_path / "env")
    assert not missing_from(tmp_path / "env", tmp_path / "source")
    [record] = tmp_path.glob("env/lib/*/site-packages/burnish-*.dist-info/RECORD")
    assert {line.partition("/")[0] for line in record.read_text().splitlines()} == {"burnish", record.parent.name, ".."}

    demo = installed("demo", env=without)
    assert demo.count("PASSED") == 3 and "replies are scripted" in demo and "/namespaces/default/workflows/" in demo
    assert "1 test lost" in demo
    burnish.cast(step=turns(write("new.txt", "new"), submit()))
    flags = ("-e", "task=Greet", "--verify", "true", "--task-queue", "")
    assert "PASSED" in installed("run", "verified-edit", *flags, env=with_a_key)
