"""Runs that have no worker. test_web_ui.py has what the keeper does for their pages."""

from tests.support.cast import Gate, notes, plan_review, question, turns, write
from tests.support.messages import HttpError
from tests.support.rig import wait_for
from tests.upgrades.record import EXPENSIVE

NO_KEY = {"ANTHROPIC_API_KEY": None}


def signal(rig, run, name, payload):
    rig.temporal("workflow", "signal", "--workflow-id", run, "--name", name, "--input", payload)


def status_when(rig, run, condition, **options):
    return wait_for(lambda: condition(seen := rig.json("status", run, **options)) and seen, pause=0.5)


def test_a_waiting_run_has_no_worker_and_keeps_its_key_for_an_answer(unpooled):
    assert unpooled("up", env=NO_KEY).code == 0
    unpooled.cast(plan_review=plan_review(question("layout")))
    run = unpooled.json("refine-plan", "plan.md", "ticket.md")["run"]
    wait_for(lambda: not unpooled.own_worker(run))

    assert unpooled("attach", run).code == 4 and not unpooled.own_worker(run)
    assert unpooled.json("answer", run, "C1=1", env=NO_KEY)["status"] == "passed"


def test_after_down_and_up_with_no_key_a_run_stays_stopped_until_it_is_sent_something(unpooled):
    gate = Gate(notes())
    cast = unpooled.cast(notes=gate, plan_review=plan_review(question("layout")))
    stopped, waiting = unpooled.edit("--detach")["run"], unpooled.json("refine-plan", "plan.md", "ticket.md")["run"]
    with gate:
        assert unpooled("down").code == unpooled("up", env=NO_KEY).code == 0

    signal(unpooled, waiting, "answer", '{"answers": {"C1": "2"}}')

    paused = status_when(unpooled, waiting, lambda seen: seen["status"] == "paused", env=NO_KEY)
    assert "ANTHROPIC_API_KEY" in paused["summary"] and paused["answers"] == {"C1": "Right"}
    assert unpooled.json("resume", waiting)["status"] == "passed"
    assert "worker" in str(unpooled.json("status", stopped)["delays"])
    assert not unpooled.own_worker(stopped) and len(cast.of("notes")) == 1

    unpooled.temporal("workflow", "cancel", "--workflow-id", stopped)

    status_when(unpooled, stopped, lambda seen: seen["status"] == "cancelled")


def test_status_does_not_suggest_a_budget_that_would_undo_an_unread_one(burnish):
    burnish.cast(notes=turns(EXPENSIVE, notes()))
    worker = burnish.start_worker("leaving")
    run = burnish.edit("--budget", 1, "--task-queue", "leaving")["run"]
    worker.kill()

    signal(burnish, run, "resume", '{"budget": 50}')

    seen = burnish.json("status", run)
    assert seen["next"] == f"burnish attach {run}" and "no worker has read it" in seen["delays"][0]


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
