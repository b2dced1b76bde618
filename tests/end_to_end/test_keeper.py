"""Runs that have no worker. test_web_ui.py has what the keeper does for their pages."""

from tests.support.cast import Gate, notes, plan_review, question, turns, write
from tests.support.messages import HttpError
from tests.support.rig import wait_for
from tests.upgrades.record import EXPENSIVE

NO_KEY = {"ANTHROPIC_API_KEY": None}


def signal(rig, run, name, payload):
    rig.temporal("workflow", "signal", "--workflow-id", run, "--name", name, "--input", payload)


def status_when(rig, run, condition, **options):
    return wait_for(lambda: condition(seen := rig.json("status", run, **options)) and seen)


def test_a_waiting_run_has_no_worker_and_keeps_its_key_for_an_answer(alone):
    assert alone("up", env=NO_KEY).code == 0
    alone.cast(plan_review=plan_review(question("layout")))
    run = alone.json("refine-plan", "plan.md", "ticket.md")["run"]
    wait_for(lambda: not alone.own_worker(run))

    assert alone("attach", run).code == 4 and not alone.own_worker(run)
    assert alone.json("answer", run, "C1=1", env=NO_KEY)["status"] == "passed"


def test_with_no_key_at_hand_an_answer_is_taken_and_the_run_says_what_it_lacks(alone):
    alone.cast(plan_review=plan_review(question("layout")))
    run = alone.json("refine-plan", "plan.md", "ticket.md")["run"]
    assert alone("down").code == alone("up", env=NO_KEY).code == 0

    signal(alone, run, "answer", '{"answers": {"C1": "2"}}')

    paused = status_when(alone, run, lambda seen: seen["status"] == "paused", env=NO_KEY)
    assert "ANTHROPIC_API_KEY" in paused["summary"] and paused["answers"] == {"C1": "Right"}
    assert alone.json("resume", run)["status"] == "passed"


def test_a_run_that_was_stopped_stays_so_until_it_is_sent_something(alone):
    gate = Gate(notes())
    cast = alone.cast(notes=gate)
    run = alone.edit("--detach")["run"]
    gate.wait()
    assert alone("down").code == alone("up").code == 0
    gate.opened.set()
    wait_for(lambda: "worker" in str(alone.json("status", run)["delays"]))
    assert not alone.own_worker(run) and len(cast.requests) == 1

    alone.temporal("workflow", "cancel", "--workflow-id", run)

    status_when(alone, run, lambda seen: seen["status"] == "cancelled")


def test_status_does_not_suggest_a_budget_that_would_undo_an_unread_one(burnish):
    burnish.cast(notes=turns(EXPENSIVE, notes()))
    worker = burnish.start_worker("leaving")
    run = burnish.edit("--budget", 1, "--task-queue", "leaving")["run"]
    worker.kill()

    signal(burnish, run, "resume", '{"budget": 50}')

    seen = burnish.json("status", run)
    assert seen["next"] == f"burnish attach {run}" and "no worker has read it" in seen["delays"][0]


def test_a_terminates_reason_reaches_status(burnish):
    burnish.cast(plan_review=plan_review(question("layout")))
    run = burnish.json("refine-plan", "plan.md", "ticket.md")["run"]
    burnish.temporal("workflow", "terminate", "--workflow-id", run, "--reason", "wrong ticket")
    assert "terminated in Temporal: wrong ticket." in burnish.json("status", run)["summary"]


def test_a_bad_key_pauses_and_resume_brings_the_new_one_to_the_same_turn(burnish):
    def second_turn(request):
        return notes() if request.key == "good-key" else HttpError(401, "authentication_error", "invalid key")

    cast = burnish.cast(notes=turns(write("new.txt", "new"), second_turn))
    paused = burnish.edit("--task-queue", "")
    assert (paused.code, paused["status"]) == (4, "paused") and "ANTHROPIC_API_KEY" in paused["summary"]
    wait_for(lambda: not burnish.own_worker(paused["run"]))

    assert burnish.json("resume", paused["run"], env={"ANTHROPIC_API_KEY": "good-key"}).code == 0
    assert [request.turn for request in cast.of("notes")] == [0, 1, 1]
    wait_for(lambda: not burnish.own_worker(paused["run"]))
