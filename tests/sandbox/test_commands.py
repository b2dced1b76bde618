import os
import subprocess
import sys
import uuid

import pytest

from burnish.sandbox import process
from tests.support.rig import processes_with, wait_for


def test_what_a_command_changes_is_kept_without_its_caches(desk, sandbox):
    agent = desk(sandbox=sandbox, protected=["plan.md", "locked/"])
    agent("write_file", path="by_tool.txt", content="tool\n")
    script = "cp by_tool.txt copy.txt; rm ticket.md; chmod +x app.py; mkdir __pycache__ .pytest_cache locked"
    told = agent.run(
        f"{script}; touch __pycache__/a.pyc .pytest_cache/b locked/c; echo x > plan.md; git status --short"
    )
    assert agent.files == ["app.py", "by_tool.txt", "copy.txt", "plan.md"] and agent.entry("app.py").mode == "100755"
    assert "A  by_tool.txt" in told and "Protected, so put back: locked/c, plan.md" in told
    agent("edit_file", path="copy.txt", old="tool", new="edited")
    assert agent.run("cat copy.txt plan.md; ls locked/c").startswith("edited\n# Greeting")


@pytest.mark.parametrize("sandbox", ["auto", "landlock", "off"])
def test_a_command_gets_no_input_and_no_terminal(desk, sandbox):
    assert (
        desk(sandbox=sandbox).run("cat; test -t 1 || echo CI=$CI PAGER=$PAGER; exit 3")
        == "CI=1 PAGER=cat\n[exit code 3]"
    )


@pytest.mark.parametrize("sandbox", ["auto", "landlock", "off"])
def test_no_process_outlives_its_command(desk, sandbox):
    marker = uuid.uuid4().hex
    stubborn = f"bash -c 'trap \"\" TERM HUP; exec -a {marker} sleep 600'"
    assert desk(sandbox=sandbox).run(f"{stubborn} & setsid {stubborn} & sleep 0.2; echo done") == "done\n[exit code 0]"
    assert "timed out after 0.5 s" in desk(sandbox=sandbox, command_timeout=0.5).run(f"setsid {stubborn} & {stubborn}")
    assert not processes_with(marker)


def test_no_process_outlives_a_killed_worker(tmp_path):
    marker = uuid.uuid4().hex
    program = (
        f"import os, {process.__name__} as p; p.run_process(p.shell(os.environ['RUN']), '.', os.environ, 600, bool)"
    )
    worker = subprocess.Popen(
        [sys.executable, "-c", program], env=os.environ | {"RUN": f"setsid bash -c 'exec -a {marker} sleep 600' & wait"}
    )
    wait_for(lambda: any(one.info["cmdline"][0] == marker for one in processes_with(marker)))
    worker.kill()
    worker.wait()
    assert wait_for(lambda: not processes_with(marker))


def test_a_flood_of_output_keeps_its_head_its_tail_and_the_exit_code(desk):
    told = desk().run("echo FIRST; yes | head -c 50000000; echo THE ERROR >&2; exit 9")
    assert told.startswith("FIRST") and told.endswith("THE ERROR\n[exit code 9]") and len(told) < 40_000
    assert desk(command_timeout=0.5).verify("yes").exit_code is None


def test_a_secret_that_is_passed_through_is_blanked_in_the_output(desk, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "hunter2-hunter2")
    assert desk().run("echo [$DB_PASSWORD]").startswith("[]")
    assert desk(pass_env=["DB_PASSWORD"]).run("echo $DB_PASSWORD ${#DB_PASSWORD}").startswith("[DB_PASSWORD] 15")
