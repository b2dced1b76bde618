import sys

from tests.support.cast import turns, write
from tests.support.installing import ROOT, lend_bytecode, missing_from, this_source, uv
from tests.support.recipes import submit
from tests.support.rig import wait_for


def test_installed_from_the_sdist_it_runs_a_shipped_workflow_and_the_demo(alone, repo, tmp_path):
    uv("build", "--out-dir", tmp_path, this_source(tmp_path / "source"))  # The sdist, and the wheel from that.
    uv("venv", "--python", sys.executable, tmp_path / "env")
    locked = ("--constraint", ROOT / "requirements/runtime.txt")
    uv("pip", "install", "--python", tmp_path / "env", *locked, next(tmp_path.glob("*.whl")))
    lend_bytecode(tmp_path / "env")
    assert not missing_from(tmp_path / "env", tmp_path / "source")
    [record] = tmp_path.glob("env/lib/*/site-packages/burnish-*.dist-info/RECORD")
    assert {line.partition("/")[0] for line in record.read_text().splitlines()} == {"burnish", record.parent.name, ".."}

    alone.command = tmp_path / "env/bin/burnish"
    repo.write(dict.fromkeys(["cli/__init__.py", "worker.py", "domain.py"], "raise SystemExit('the wrong module')"))
    alone.cast(step=turns(write("new.txt", "new"), submit()))
    flags = ("-e", "task=Greet", "--verify", "true")
    edit = alone("run", "verified-edit", *flags, env={"PYTHONPATH": repo.path}, afresh=True)
    assert edit.code == 0 and "PASSED" in edit.out, edit
    assert wait_for(lambda: alone.keeper().net_connections())

    # A pool's workers would call the real model, so the demo has to keep from them.
    env = {"ANTHROPIC_API_KEY": None, "ANTHROPIC_BASE_URL": None, "BURNISH_TASK_QUEUE": "pool", "TMPDIR": tmp_path}
    demo = alone("demo", env=env)
    assert demo.code == 0 and demo.out.count("PASSED") == 3, demo
    assert all(words in demo.out for words in ("replies are scripted", "/namespaces/default/workflows/", "1 test lost"))
