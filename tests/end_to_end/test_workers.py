import time

from tests.support.cast import Gate, notes, plan_review, question, turns, write
from tests.support.rig import processes_with, wait_for


def test_cancel_by_force_needs_no_worker_and_delivers_the_last_checkpoint(burnish, repo):
    gate = Gate(notes())
    burnish.cast(notes=turns(write("kept.txt", "kept"), gate))
    worker = burnish.start_worker("short-lived")
    run = burnish.edit("--detach", "--task-queue", "short-lived")["run"]
    gate.wait()
    worker.kill()
    gate.opened.set()

    result = burnish.json("cancel", run, "--force")

    assert (result.code, result["status"]) == (0, "cancelled") and "by force" in result.report
    assert repo.show(result["branch"], "kept.txt") == b"kept"
    assert "had ended already" in burnish("cancel", run, "--force").err


def test_only_a_worker_of_another_build_is_replaced_and_its_successor_has_its_key(burnish):
    burnish.cast(plan_review=plan_review(question("layout")))
    run = burnish.json("refine-plan", "plan.md", "ticket.md", "--task-queue", "")["run"]
    first = burnish.own_worker(run)
    assert burnish("attach", run).code == 4 and burnish.own_worker(run) == first

    (burnish.home / "runs" / run / "worker.build").write_text(f"{first.pid} another\n")

    assert burnish("attach", run, env={"ANTHROPIC_API_KEY": None}).code == 4
    assert wait_for(lambda: burnish.own_worker(run)) != first
    assert burnish("answer", run, "C1=1", env={"ANTHROPIC_API_KEY": None}).code == 0


def test_the_worker_that_starts_with_the_command_becomes_the_runs_own_with_its_settings_or_goes(burnish):
    def workers():
        return [one for one in processes_with("own-worker") if one.environ()["BURNISH_HOME"] == str(burnish.home)]

    wait_for(lambda: not workers(), pause=0.25)
    runs = set(burnish.home.glob("runs/*"))
    assert burnish("reviewed-edit", "With no verify", "--task-queue", "").is_refusal("no verify") and not workers()
    assert set(burnish.home.glob("runs/*")) == runs
    gate = Gate(notes())
    burnish.cast(notes=turns(write("new.txt", "new"), gate))
    run = burnish.edit("--task-queue", "", "--detach", env={"BURNISH_HEARTBEAT": "5"})["run"]
    gate.wait()
    assert workers() == [burnish.own_worker(run)]
    assert "is polling" in (burnish.home / "runs" / run / "worker.log").read_text()
    gate.opened.set()
    assert burnish("attach", run).code == 0
    events = [event for name in burnish.workflow_ids(run) for event in burnish.history(name).events]
    scheduled = [event.activity_task_scheduled_event_attributes for event in events]
    assert {one.heartbeat_timeout.seconds for one in scheduled if one.activity_id} == {30}


def test_a_reply_that_arrives_after_the_machine_slept_is_kept(unpooled):
    gate = Gate(notes())
    cast = unpooled.cast(notes=turns(write("new.txt", "new"), gate))
    run = unpooled.edit("--detach")["run"]
    gate.wait()
    sleepers = [unpooled.own_worker(run), unpooled.server()]
    for process in sleepers:
        process.suspend()
    time.sleep(8)  # Any sleep past the heartbeat timeout is the same.
    for process in reversed(sleepers):
        process.resume()
        time.sleep(1)

    def is_retried():
        agent = unpooled.workflow_ids(run)[-1]
        return '"attempt": 2' in unpooled.temporal("workflow", "describe", "--workflow-id", agent, "-o", "json")

    wait_for(is_retried, pause=0.5)
    time.sleep(2)  # The first attempt learns of its end from its next heartbeat.
    gate.opened.set()

    result = unpooled.json("attach", run)
    assert result.code == 0 and len(cast.of("notes")) == 2 and result["usage"]["calls"] == 4
