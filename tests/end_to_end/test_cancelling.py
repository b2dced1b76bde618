"""A run that is stopped keeps its work."""

import signal
import uuid

from tests.support.cast import Gate, notes, plan_review, question, run, turns, write
from tests.support.rig import processes_with, wait_for


def test_cancel_ends_a_command_and_delivers_the_work_so_far(burnish, repo):
    marker = uuid.uuid4().hex
    cast = burnish.cast(
        notes=turns(write("kept.txt", "kept"), run(f"trap '' TERM; (exec -a {marker}-child sleep 300) & wait"))
    )
    started = burnish.edit("--detach")["run"]
    wait_for(lambda: any(one.info["cmdline"][0].startswith(marker) for one in processes_with(marker)))
    assert "+kept" in burnish("diff").out

    result = burnish.json("cancel", started)

    assert (result.code, result["status"]) == (0, "cancelled") and not processes_with(marker)
    assert repo.show(result["branch"], "kept.txt") == b"kept" and len(cast.requests) == 2
    assert burnish("attach", started).code == 5


def test_ctrl_c_detaches_and_temporals_own_cancel_and_terminate_lose_no_work(burnish, repo):
    for (verb, *flags), agent, status, summary in (
        (["cancel"], "", "cancelled", ""),
        (["terminate", "--reason", "wrong ticket"], "", "incomplete", "terminated in Temporal: wrong ticket."),
        (["terminate"], "/implement", "incomplete", ""),
    ):
        gate = Gate(notes())
        burnish.cast(notes=turns(write("kept.txt", verb), gate))
        following = burnish.spawn("reviewed-edit", "t", "--criteria", "c", "--verify", "true", "--json")
        gate.wait()
        while "implement" not in following.stderr.readline():
            pass
        following.send_signal(signal.SIGINT)
        detached = burnish.finish(following)
        assert (detached.code, detached["status"]) == (130, "running")

        burnish.temporal("workflow", verb, "--workflow-id", detached["run"] + agent, *flags)
        result = burnish.json("attach", detached["run"])
        gate.opened.set()
        assert result["status"] == status and repo.show(result["branch"], "kept.txt") == verb.encode()
        assert summary in result["summary"]


def test_a_waiting_run_and_a_paused_run_can_be_cancelled(burnish, repo):
    burnish.cast(plan_review=plan_review(question("layout")), notes=write("kept.txt", "kept"))
    waiting = burnish.json("refine-plan", "plan.md", "ticket.md")
    assert burnish.json("cancel", waiting["run"])["status"] == "cancelled"

    paused = burnish.edit("--budget", 0.0001, "--task-queue", "")
    cancelled = burnish.json("cancel", paused["run"], env={"ANTHROPIC_API_KEY": None})
    assert (paused["status"], cancelled["status"]) == ("paused", "cancelled")
    assert "kept.txt" in repo.files(cancelled["branch"])
