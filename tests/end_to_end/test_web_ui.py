import json

import pytest
from playwright.sync_api import expect
from temporalio.api.sdk.v1 import WorkflowMetadata

from burnish.worker.web_ui import PAGE_QUERY
from tests.support.browser import browsing
from tests.support.cast import Gate, notes, plan_review, question, turns
from tests.support.rig import wait_for
from tests.upgrades.record import EXPENSIVE

AWKWARD = """<b>b</b> [a](b) *c* $0.0050 and $3, --json --- a - b, ... 1/2 (c) &amp; \\- `--x "$1"`"""


@pytest.fixture(scope="module")
def _browser():
    with browsing() as ui:
        yield ui


@pytest.fixture
def ui(_browser):
    yield _browser
    _browser.page.goto("about:blank")


def list_of(rig, repo):
    return f"{rig('up').out.split()[-1]} AND BurnishRepository='{repo.path}'"


def ending_of(rig, run):
    """With no command typed."""
    outcome = rig.home / "runs" / run / "outcome.json"
    wait_for(outcome.exists)
    return json.loads(outcome.read_text())["status"]


def test_a_plans_page_shows_notes_and_after_down_and_up_a_refusal_and_its_questions_and_takes_answers(unpooled, ui):
    gate = Gate(plan_review(question(AWKWARD), question("colour")))
    unpooled.cast(plan_review=gate)
    run = unpooled.json("refine-plan", "plan.md", "ticket.md", "--detach")["run"]
    with gate:
        unpooled("tell", run, "THE NOTE")
        page = unpooled.ask_temporal(run, lambda handle: handle.query(PAGE_QUERY, result_type=WorkflowMetadata))
        assert "Running" in page.current_details and "Your note, not read: THE NOTE" in page.current_details.replace(
            "*", ""
        )
    assert unpooled("attach", run).code == unpooled("answer", run, "C2=2").code == 4
    unpooled.signal(run, "answer", {"answers": {"C11": "2"}, "accept_recommended": True})
    wait_for(lambda: unpooled.json("status", run)["ignored"], pause=0.5)
    assert unpooled("down").code == unpooled("up").code == 0

    ui.open(unpooled("ui").out.strip())

    shown, title = ui.current_details("Waiting"), AWKWARD.replace("`", "")
    assert shown.strip().startswith("Ignored: all of an answer") and "THE NOTE" in shown
    for line in (f"C1 {title}", f"About {title}.", f"What about {title}?", "Answered C2: Right", "signal answer"):
        assert line in shown
    assert "The result is a revised plan" in ui.details() and not unpooled.own_worker(run)
    ui.send("answer", {"answers": {"C1": 1}})
    assert ending_of(unpooled, run) == "passed"


def test_a_paused_run_says_what_to_send_and_obeys_its_page_with_its_own_key(unpooled, repo, ui):
    passed_runs = f"{list_of(unpooled, repo)} AND BurnishStatus='passed'"
    assert unpooled("up", env={"ANTHROPIC_API_KEY": None}).code == 0
    unpooled.cast(notes=turns(EXPENSIVE, notes()))
    resumed, cancelled = (unpooled.edit("--budget", 1) for _ in range(2))
    wait_for(lambda: not unpooled.own_worker(resumed["run"]) and not unpooled.own_worker(cancelled["run"]))

    ui.open(resumed["ui_url"])

    assert all(words in ui.details() for words in ("THE TASK", "THE CRITERIA", f"the branch burnish/{resumed['run']}"))
    shown = ui.current_details("Paused")
    assert resumed["summary"] in shown and resumed["next"] in shown
    ui.send("resume", {"budget": 50})
    assert ending_of(unpooled, resumed["run"]) == "passed"
    wait_for(lambda: resumed["run"] in unpooled.temporal("workflow", "list", "-q", "BurnishStatus='passed'"), pause=0.5)
    ui.follow(passed_runs)
    ui.expect_runs([resumed["run"]])
    ui.follow(cancelled["ui_url"])
    ui.request_cancellation()
    assert ending_of(unpooled, cancelled["run"]) == "cancelled"
    assert not unpooled.files_with(unpooled.env["ANTHROPIC_API_KEY"])


def test_a_copy_of_a_run_is_ended_with_the_reason_and_the_list_has_neither_copies_nor_agents(unpooled, repo, ui):
    done = unpooled.edit()
    wait_for(lambda: not unpooled.own_worker(done["run"]))
    ui.page.goto(done["ui_url"])
    expect(ui.page.get_by_text("1 file, +1 -0: new.txt").first).to_be_visible()
    ui.show_metadata()
    assert f"burnish transcript {done['run']}" in ui.details()

    ui.start_another_like_it()

    def reason():
        return unpooled.history(done["run"]).events[-1].workflow_execution_terminated_event_attributes.reason

    assert "only a command can start a run" in wait_for(reason, pause=0.5)
    assert unpooled.json("status", done["run"]).json == done.json
    ui.follow(list_of(unpooled, repo))
    ui.expect_runs([done["run"]])
    ui.follow(unpooled("ui", done["run"]).out.strip())
    expect(ui.page.get_by_role("tab", name="User Metadata")).to_be_visible()
    expect(ui.page.get_by_text("Completed").first).to_be_visible()
