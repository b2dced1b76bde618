"""The ways to answer a plan's questions."""

import re
from pathlib import Path

from tests.support.cast import plan_finding, plan_review, question, turns
from tests.support.messages import call

REFINE = ("refine-plan", "plan.md", "ticket.md")
TWO_QUESTIONS = plan_review(question("layout"), plan_finding("a wrong path"), question("colour", recommended="2"))


def test_answers_add_up_and_a_later_one_replaces_an_earlier(burnish):
    cast = burnish.cast(plan_review=TWO_QUESTIONS)
    waiting = burnish.json(*REFINE)
    run = waiting["run"]
    assert (waiting.code, waiting["status"]) == (4, "waiting")
    assert [(one["id"], one["question"]) for one in waiting["questions"]] == [
        ("C1", "What about layout?"),
        ("C2", "What about colour?"),
    ]
    review = Path(waiting["review"]).read_text()
    assert re.findall("(?m)^## (.*)", review) == [
        "Summary",
        "Auto-resolvable findings",
        "Decision gaps",
        "Requirements coverage",
    ]
    assert (
        "Total findings: 3\n- Auto-resolvable: 1\n- User decisions: 2" in review
        and "| Greets | 1 | Covered |" in review
    )

    assert burnish("answer", run, "C1=fine", "C9=x").is_refusal("C9", "nothing was sent")
    partly = burnish.json("answer", run, "C1=FIRST THOUGHT")
    assert (partly.code, [one["id"] for one in partly["questions"]]) == (4, ["C2"])
    done = burnish.json("answer", run, "c1=a = b, {{ word }} for word", "C2=2")

    assert (done.code, done["answers"]) == (0, {"C1": "a = b, {{ word }} for word", "C2": "Right"})
    [reviser] = cast.agents("revision")
    assert "a = b, {{ word }} for word" in reviser.prompt and "FIRST THOUGHT" not in reviser.prompt
    assert burnish("answer", run, "C1=late").is_refusal("not waiting")


def test_bad_signals_harm_nothing_and_status_shows_them(burnish):
    burnish.cast(plan_review=TWO_QUESTIONS)
    run = burnish.json(*REFINE)["run"]
    for payload in ("a string", {"answers": ["C1"]}, {"answers": {"C7": "x"}}, {}, *[{"answers": {"C1": "x"}}] * 2):
        burnish.signal(run, "answer", payload)
    burnish.signal(run, "anwser", {})

    status = burnish.json("status", run)
    assert status["status"] == "waiting"
    for line, word in zip(
        status["ignored"], ("malformed", "malformed", "C7", "nothing", "repeated", "anwser"), strict=True
    ):
        assert word in line

    burnish.signal(run, "answer", {"accept_recommended": True})
    done = burnish.json("attach", run)
    assert (done.code, done["answers"], done["assumed"]) == (0, {"C1": "x", "C2": "Right"}, ["C2"])
    assert "| C2: colour | Assumption: " in Path(done["revised"]).read_text()


def test_free_text_ends_the_wait_and_what_it_leaves_out_is_marked_open(burnish):
    changes = [
        {"finding": "C1", "resolution": "Stacked.", "quote": "stack them"},
        {"finding": "C2", "resolution": "Blue.", "quote": "words that the user never wrote"},
        {"finding": "X1", "resolution": "Mended."},
    ]
    edit = call("edit_plan", old="Greet.", new="Greet, stacked.")
    burnish.cast(plan_review=TWO_QUESTIONS, revision=turns(edit, call("submit_revision", changes=changes)))
    done = burnish.json("answer", burnish.json(*REFINE)["run"], "--text", "Please stack them.")
    plan = Path(done["revised"]).read_text()
    assert "| C1: layout | Stacked. |" in plan and "| C2: colour | Left open" in plan and "- C2 (open)" in plan
    assert (done.code, done["yours"]) == (0, ["C2 is open: What about colour?"])
