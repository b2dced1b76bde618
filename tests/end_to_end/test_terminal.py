"""What a terminal shows, and what it asks."""

import re

from tests.support.cast import (
    Gate,
    attempts,
    finding,
    findings,
    fixes,
    plan_finding,
    plan_review,
    question,
    ruling,
    turns,
    write,
)
from tests.support.loops import ONE_LENS
from tests.support.messages import call
from tests.support.rig import wait_for
from tests.support.terminal import Terminal


def test_the_live_view_shows_agents_and_the_curve_and_respects_no_color(burnish, repo):
    repo.branch({"app.py": "changed\n"})
    gate = Gate(ruling("refuted"))
    burnish.cast(findings=findings(finding("bug")), ruling=turns(call("read_file", path="app.py"), gate))
    terminal = Terminal(burnish, "review-loop", "--no-fix", env={"NO_COLOR": "1"})
    wait_for(lambda: re.search(r"round 1 skeptic F1  turn \d  read app.py", terminal.shown))
    gate.opened.set()
    assert terminal.finish() == 0
    assert (
        "░" in terminal.shown
        and "Ctrl-C detaches" in terminal.shown
        and not re.search(r"\x1b\[[\d;]*m", terminal.shown)
    )
    assert "\x1b" not in burnish("attach").out


def test_in_a_terminal_the_questions_are_asked_there_and_then(burnish):
    cast = burnish.cast(plan_review=plan_review(question("layout"), plan_finding("a wrong path"), question("colour")))
    terminal = Terminal(burnish, "refine-plan", "plan.md", "ticket.md")
    terminal.type_after("Question 1 of 2", "2")
    terminal.type_after("Question 2 of 2", "Teal")
    assert terminal.finish() == 0
    assert re.findall("<answer>\n(.*)\n", cast.of("revision")[0].prompt) == ["Right", "Teal"]
    assert "_plan-v2.md" in terminal.shown and "_plan-review.md" in terminal.shown


def test_in_a_terminal_each_finding_is_asked_about(burnish, a_change):
    burnish.cast(findings=findings(finding("taste"), finding("scope", "plan.md")), ruling=ruling("judgement"))
    burnish("review-loop", "--preset", "quick", "--no-fix")
    terminal = Terminal(burnish, "decide")
    terminal.type_after("Finding 1 of 2", "what?")
    terminal.type_after("Begin with", "d it is meant")
    terminal.type_after("Finding 2 of 2", "")
    assert terminal.finish() == 0, terminal.shown
    assert [(one["finding"], one["why"]) for one in burnish.json("decide", "--list").json] == [("F1", "it is meant")]


def test_a_reviewed_branch_is_described_by_its_commits_and_its_utf16_diff_can_be_read(burnish, repo):
    repo.git("switch", "-q", "-c", "feature")
    repo.commit({"a.ps1": "one\r\n".encode("utf-16")}, "Count to one")
    raised = attempts(findings(finding("off by one")), findings())
    burnish.cast(findings=raised, fixes=turns(write("a.ps1", "twö\n"), fixes))
    run = burnish.json(*ONE_LENS)["run"]

    assert "\nCount to one" in burnish("report", "--format", "pr").out.partition("Found in review")[0]
    terminal = Terminal(burnish, "diff", run)
    assert terminal.finish() == 0 and "+twö" in terminal.shown


def test_a_terminal_asks_for_trust_once(burnish, repo):
    repo.commit({"burnish.toml": "budget = 5000"})
    for answer, code in (("", 2), ("y", 0)):
        terminal = Terminal(burnish, "refine-plan", "plan.md", "ticket.md")
        terminal.type_after("[y/N]", answer)
        assert terminal.finish() == code and "budget = 5000" in terminal.shown
    assert burnish("refine-plan", "plan.md", "ticket.md").code == 0
