import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import browsing
from tests.support.cast import Gate, notes, plan_review, question, turns
from tests.support.rig import wait_for
from tests.upgrades.record import EXPENSIVE

AWKWARD = """<b>b</b> [a](b) *c* $0.0050 and $3, --json --- a - b, ... 1/2 (c) &amp; \\- `--x "$1"`"""


@pytest.fixture
def ui():
    with browsing() as ui:
        yield ui


def ending_of(rig, run):
    """With no command typed."""
    outcome = rig.home / "runs" / run / "outcome.json"
    wait_for(outcome.exists)
    return json.loads(outcome.read_text())["status"]


def test_after_down_and_up_a_plan_shows_its_questions_as_text_and_takes_answers(alone, ui):
    alone.cast(plan_review=plan_review(question(AWKWARD), question("colour")))
    run = alone.json("refine-plan", "plan.md", "ticket.md")["run"]
    assert alone("answer", run, "C2=2").code == 4
    assert alone("down").code == alone("up").code == 0

    ui.open(alone("ui").out.strip())

    shown, title = ui.current_details("Waiting"), AWKWARD.replace("`", "")
    for line in (f"C1 {title}", f"About {title}.", f"What about {title}?", "Answered C2: Right", "signal answer"):
        assert line in shown
    assert "The result is a revised plan" in ui.details() and not alone.own_worker(run)
    ui.send("answer", {"answers": {"C1": 1}})
    assert ending_of(alone, run) == "passed"


def test_a_paused_run_says_what_to_send_and_obeys_its_page_with_its_own_key(alone, ui):
    assert alone("up", env={"ANTHROPIC_API_KEY": None}).code == 0
    alone.cast(notes=turns(EXPENSIVE, notes()))
    resumed, cancelled = (alone.edit("--budget", 1) for _ in range(2))
    wait_for(lambda: not alone.own_worker(resumed["run"]) and not alone.own_worker(cancelled["run"]))

    ui.open(resumed["ui_url"])

    assert all(words in ui.details() for words in ("THE TASK", "THE CRITERIA", f"the branch burnish/{resumed['run']}"))
    shown = ui.current_details("Paused")
    assert resumed["summary"] in shown and resumed["next"] in shown
    ui.send("resume", {"budget": 50})
    assert ending_of(alone, resumed["run"]) == "passed"
    ui.open(cancelled["ui_url"])
    ui.request_cancellation()
    assert ending_of(alone, cancelled["run"]) == "cancelled"
    key = alone.env["ANTHROPIC_API_KEY"].encode()
    assert not [path for path in alone.home.rglob("*") if path.is_file() and key in path.read_bytes()]


def test_the_list_leaves_agents_out_and_filters_by_status_and_repository(burnish, repo, ui):
    passed, failed = burnish.edit()["run"], burnish.edit("--max-fixes", 1, verify="false")["run"]
    url = burnish("up").out.split()[-1]
    here = f"{url} AND BurnishRepository='{repo.path}'"
    for address, runs in ((here, [failed, passed]), (f"{here} AND BurnishStatus='failed'", [failed])):
        ui.page.goto(address)
        expect(ui.page.get_by_role("link", name="edit-task")).to_have_text(runs)


def test_every_agent_and_activity_has_a_summary(burnish):
    run = burnish.edit(verify="test -e new.txt")["run"]
    summaries = [
        event.user_metadata.summary.data.decode().strip('"')
        for name in burnish.workflow_ids(run)
        for event in burnish.history(name).events
        if event.HasField("activity_task_scheduled_event_attributes")
        or event.HasField("workflow_execution_started_event_attributes")
    ]
    assert all(summaries)
    assert {"THE TASK", "spec review 1", "model, turn 1", "verify: test -e new.txt"} <= set(summaries)


def test_a_page_begins_with_a_refusal_and_shows_notes_with_a_worker_and_without(unpooled, ui):
    gate = Gate(plan_review(question("layout")))
    unpooled.cast(plan_review=gate)
    run = unpooled.json("refine-plan", "plan.md", "ticket.md", "--detach")
    with gate:
        unpooled("tell", run["run"], "THE NOTE")
        ui.open(run["ui_url"])
        assert "Your note, not read: THE NOTE" in ui.current_details("Running")
    assert unpooled("attach", run["run"]).code == 4
    unpooled.signal(run["run"], "answer", {"answers": {"C11": "2"}, "accept_recommended": True})
    wait_for(lambda: unpooled.json("status", run["run"])["ignored"] and not unpooled.own_worker(run["run"]))

    ui.open(run["ui_url"])

    shown = ui.current_details("Waiting")
    assert shown.strip().startswith("Ignored: all of an answer") and "THE NOTE" in shown


def test_a_copy_of_a_run_is_ended_with_the_reason_and_does_not_hide_it(alone, ui):
    done = alone.edit()
    wait_for(lambda: not alone.own_worker(done["run"]))
    ui.page.goto(done["ui_url"])
    expect(ui.page.get_by_text("1 file, +1 -0: new.txt").first).to_be_visible()
    ui.open(done["ui_url"])
    assert f"burnish transcript {done['run']}" in ui.details()

    ui.start_another_like_it()

    def reason():
        return alone.history(done["run"]).events[-1].workflow_execution_terminated_event_attributes.reason

    assert "only a command can start a run" in wait_for(reason)
    assert alone.json("status", done["run"]).json == done.json
    ui.page.goto(alone("ui").out.strip())
    expect(ui.page.get_by_text("Completed").first).to_be_visible()
    ui.page.goto(alone("up").out.split()[-1])
    expect(ui.page.get_by_role("link", name="edit-task")).to_have_count(1)
