import pytest

from tests.support.cast import (
    Gate,
    finding,
    notes,
    once,
    plan_finding,
    plan_review,
    turns,
    write,
)
from tests.support.messages import Reply

pytestmark = pytest.mark.usefixtures("unconfined")
LOOP = ("--lenses", "correctness", "--dry-rounds", 1)


def test_a_chain_is_committed_after_its_first_link_has_been(burnish, repo):
    repo.git("config", "user.name", "Test")
    repo.git("config", "user.email", "test@example.com")
    first = burnish.edit()["run"]
    burnish.cast(notes=turns(write("new.txt", "newer\n"), notes()))
    second = burnish.json("continue", first, "Make it newer")["run"]
    assert [burnish("apply", run, "--commit").code for run in (first, second)] == [0, 0]
    assert (repo.path / "new.txt").read_text() == "newer\n"


def test_another_verify_is_tried_before_any_fixer_is_paid(burnish):
    first = burnish.edit(verify="false")["run"]
    cast = burnish.cast()
    assert burnish.json("continue", first, "--verify", "true").code == 0 and not cast.of("notes")


def test_an_edit_that_changed_nothing_goes_back_to_the_implementer(burnish):
    burnish.cast(notes=notes())
    first = burnish.edit()
    burnish.cast()
    assert (first.code, burnish.json("continue", first["run"]).code) == (1, 0)


@pytest.mark.confined
def test_a_cancelled_edit_goes_on_with_its_settings_but_not_with_its_starters_own(burnish):
    gate = Gate(notes())
    burnish.cast(notes=turns(write("begun.txt", "x"), gate))
    first = burnish.edit("--detach", "--budget", 3, "--sandbox", "off", verify="ls begun.txt new.txt")["run"]
    with gate:
        burnish("cancel", first)
    burnish.cast()
    second = burnish.json("continue", first)
    assert second.code == 0 and "budget $3.00" in second.err and "bubblewrap" in second.report


def test_a_capped_loop_goes_on_with_its_ledger(burnish, repo):
    repo.branch({"app.py": "changed\n"})
    burnish.cast(findings=once(finding("a bug")))
    first = burnish.json("review-loop", *LOOP, "--max-rounds", 1)
    second = burnish.json("continue", first["run"])
    assert (first.code, second.code, second["next"]) == (1, 0, f"burnish apply {second['run']}")
    assert [(one["claim"], one["status"]) for one in second["findings"]] == [("a bug", "fixed")]


def test_a_plan_goes_on_from_its_revision(burnish):
    burnish.cast(plan_review=plan_review(plan_finding("tone")))
    first = burnish.json("refine-plan", "plan.md", "ticket.md")
    cast = burnish.cast()
    assert burnish.json("continue", first["run"], "IN FRENCH").code == 0
    assert all(word in cast.requests[0].prompt for word in ("Greet warmly.", "THE TICKET", "IN FRENCH"))


def test_deliver_does_not_pay_again_for_the_stages_that_it_finished(burnish):
    burnish.cast(findings=Reply([], "refusal"))
    first = burnish.json("deliver", "plan.md", "ticket.md", "--verify", "true", *LOOP)
    cast = burnish.cast()
    assert (first.code, burnish.json("continue", first["run"]).code) == (3, 0)
    assert not cast.of("plan_review") and not cast.of("notes")
