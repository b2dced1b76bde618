from playwright.sync_api import expect, sync_playwright

from tests.support.cast import plan_review, question
from tests.support.install import chromium

NO_BACKGROUND_TRAFFIC = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


def test_a_waiting_run_shows_its_questions_as_text(burnish):
    burnish.cast(plan_review=plan_review(question("<b>bold</b> [a](b) *layout*")))
    waiting = burnish.json("refine-plan", "plan.md", "ticket.md")
    url = burnish("ui").out.strip()
    assert url == waiting["ui_url"]

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium(), args=NO_BACKGROUND_TRAFFIC).new_page()
        page.route(lambda address: not address.startswith("http://127.0.0.1"), lambda route: route.abort())
        page.goto(url)
        page.get_by_role("tab", name="User Metadata").click(timeout=60_000)
        details = page.locator("iframe").last.content_frame.locator("body")
        expect(details).to_contain_text("C1 What about <b>bold</b> [a](b) *layout*?", timeout=60_000)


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
    assert {"THE TASK", "spec review 1", "write new.txt", "verify: test -e new.txt"} <= set(summaries)
