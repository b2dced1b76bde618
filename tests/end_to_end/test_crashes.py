import time
import uuid
from pathlib import Path

from tests.support.cast import Gate, issues, notes, plan_review, question, run, turns
from tests.support.rig import processes_with, wait_for


def test_a_worker_killed_in_the_quality_review_repeats_no_earlier_call(burnish):
    gate = Gate(issues())
    cast = burnish.cast(quality_verdict=gate)
    started = burnish.edit("--detach", "--task-queue", "")["run"]
    gate.wait()
    burnish.own_worker(started).kill()
    gate.opened.set()
    assert "no worker is running" in burnish("status", started).out

    assert burnish.json("resume", started).code == 0
    assert [len(cast.of(role)) for role in ("notes", "spec_verdict", "quality_verdict")] == [2, 1, 2]


def test_an_attached_command_brings_a_killed_server_back_and_prints_only_json(unpooled):
    gate = Gate(issues())
    unpooled.cast(quality_verdict=gate)
    following = unpooled.spawn("reviewed-edit", "t", "--criteria", "c", "--verify", "true", "--json")
    gate.wait()
    server = unpooled.server()
    server.suspend()  # So that the command is in the middle of a call when the server dies.
    time.sleep(0.5)
    server.kill()
    gate.opened.set()
    assert unpooled.finish(following)["status"] == "passed"


def test_after_the_death_of_every_process_a_stored_reply_is_not_paid_for_again_and_a_question_is_open(unpooled):
    gate = Gate(issues())
    cast = unpooled.cast(quality_verdict=gate, plan_review=plan_review(question("layout")))
    working = unpooled.edit("--detach")["run"]
    gate.wait()
    waiting = unpooled.json("refine-plan", "plan.md", "ticket.md")["run"]
    server = unpooled.server()
    server.suspend()  # So that it never hears of the activity's completion.
    gate.opened.set()
    wait_for(lambda: any((unpooled.home / "runs" / working).glob("agents/quality-review-1/replies/0*")))
    for process in (unpooled.own_worker(waiting), unpooled.own_worker(working), server):
        process.kill()
    wait_for(lambda: not unpooled.server())

    plan, edit = unpooled.json("answer", waiting, "C1=1"), unpooled.json("resume", working)

    assert plan.code == 0 and "Greet warmly." in Path(plan["revised"]).read_text()
    assert edit.code == 0 and edit["usage"]["calls"] == 4
    assert [len(cast.of(role)) for role in ("plan_review", "notes", "spec_verdict", "quality_verdict")] == [1, 2, 1, 1]


def test_two_commands_share_one_server_and_a_bare_resume_brings_both_runs_back(alone, repo):
    gates = {task: Gate(issues()) for task in ("first", "second")}
    alone.cast(
        notes=lambda request: turns(
            run(f"touch {'first' if 'first</task>' in request.prompt.replace(chr(10), '') else 'second'}"), notes()
        ),
        quality_verdict=lambda request: gates["first" if "b/first" in request.prompt else "second"],
    )
    starting = [
        alone.spawn("reviewed-edit", task, "--criteria", "c", "--verify", "true", "--detach", "--json")
        for task in gates
    ]
    runs = [alone.finish(process) for process in starting]
    assert len({result["ui_url"].partition("/namespaces")[0] for result in runs}) == 1
    for gate in gates.values():
        gate.wait()

    assert "the Temporal server and 2 workers" in alone("down").out
    assert not processes_with(str(alone.home))
    assert len(alone.json("resume").json) == 2

    wait_for(lambda: all((alone.home / "runs" / result["run"] / "outcome.json").exists() for result in runs))
    for task, result in zip(gates, runs, strict=True):
        gates[task].opened.set()
        done = alone.json("attach", result["run"])
        assert done.code == 0 and set(repo.files(done["branch"])) & set(gates) == {task}


def test_a_frozen_worker_that_wakes_after_its_retry_damages_nothing(burnish, repo, tmp_path):
    marker, woken = uuid.uuid4().hex, Gate(run("echo again >> log.txt"))
    first_time = tmp_path / "first-time"
    slow = f"if mkdir {first_time}; then sleep 3; echo {marker} > damage.txt; fi; echo once >> log.txt"
    burnish.cast(notes=turns(run("echo start > log.txt"), run(slow), woken, notes()))
    started = burnish.edit("--detach", "--task-queue", "", "--sandbox", "off")["run"]
    wait_for(first_time.exists)
    frozen = burnish.own_worker(started)
    frozen.suspend()
    try:
        following = burnish.spawn("attach", started, "--json")
        woken.wait()
    finally:
        frozen.resume()
    wait_for(lambda: not processes_with(marker))
    woken.opened.set()

    result = burnish.finish(following)
    assert result.code == 0 and repo.show(result["branch"], "log.txt") == b"start\nonce\nagain\n"
    assert "damage.txt" not in repo.files(result["branch"])
