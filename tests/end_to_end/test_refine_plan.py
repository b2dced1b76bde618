import json
import re
import shlex
from pathlib import Path

from cli.demo.messages import HttpError, Reply, call
from tests.support.cast import attempts, plan_finding, plan_review, question, revision, text, turns
from tests.support.rig import wait_for
from tests.support.terminal import Terminal

REFINE = ("refine-plan", "plan.md", "ticket.md")
TWO_QUESTIONS = plan_review(question("layout"), plan_finding("a wrong path"), question("colour", recommended="2"))


def signal(burnish, run, payload, name="answer"):
    burnish.temporal("workflow", "signal", "--workflow-id", run, "--name", name, "--input", json.dumps(payload))


def test_a_plan_with_no_findings_is_ready_as_it_is(burnish, repo):
    repo.write({"plan.md": "# Greeting\n\nChange `app.py` and add `lib/new.py`.\n"})
    cast = burnish.cast()
    result = burnish.json(*REFINE)
    assert (result.code, result["revised"]) == (0, None)
    assert "original plan is ready" in result["summary"] and not cast.of("revision")
    assert re.fullmatch(r"\d{8}-\d{6}Z_project_plan-review\.md", Path(result["review"]).name)
    assert "app.py: exists\nlib/new.py: missing" in cast.requests[0].prompt and "THE TICKET" in cast.requests[0].prompt


def test_auto_findings_go_straight_to_the_reviser_and_the_next_command_works(burnish, repo):
    before = repo.fingerprint()
    cast = burnish.cast(plan_review=plan_review(plan_finding("a | pipe")))

    result = burnish.json(*REFINE)

    revised = Path(result["revised"])
    assert revised.read_text() == (
        "# Greeting\n\n1. Greet warmly.\n\n## Changes from original\n\n"
        "| Finding | Resolution |\n| --- | --- |\n| X1: a \\| pipe | Settled X1. |\n"
    )
    after = repo.fingerprint()
    assert set(after) - set(before) == {revised.name, Path(result["review"]).name} and before.items() <= after.items()

    assert burnish(*shlex.split(result["next"].replace("YOUR_TEST_COMMAND", "true"))[1:]).code == 0
    assert all(words in cast.of("notes")[0].prompt for words in ("Greet warmly.", "THE TICKET", "is to be followed"))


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
        signal(burnish, run, payload)
    signal(burnish, run, {}, name="anwser")

    status = wait_for(lambda: (seen := burnish.json("status", run)) and len(seen["ignored"]) == 6 and seen)
    assert status["status"] == "waiting"
    for line, word in zip(
        status["ignored"], ("malformed", "malformed", "C7", "nothing", "repeated", "anwser"), strict=True
    ):
        assert word in line

    signal(burnish, run, {"accept_recommended": True})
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


def test_in_a_terminal_the_questions_are_asked_there_and_then(burnish):
    cast = burnish.cast(plan_review=TWO_QUESTIONS)
    terminal = Terminal(burnish, *REFINE)
    terminal.type_after("Question 1 of 2", "2")
    terminal.type_after("Question 2 of 2", "Teal")
    assert terminal.finish() == 0
    assert re.findall("<answer>\n(.*)\n", cast.of("revision")[0].prompt) == ["Right", "Teal"]
    assert "_plan-v2.md" in terminal.shown and "_plan-review.md" in terminal.shown


def test_a_companion_is_revised_and_must_come_out_valid(burnish, tmp_path):
    steps = [{"id": "a", "title": "A", "dependsOn": []}, {"id": "b", "title": "B", "dependsOn": ["a"]}]
    plan = tmp_path / "20260101-000000Z_big-job_orchestration-plan.md"
    plan.write_bytes(b"\xef\xbb\xbf# Job\r\n\r\nGreet.\r\n")
    (tmp_path / "orchestration-plan.json").write_text(json.dumps({"overview": "o", "steps": steps}))
    cycle, mend = (
        call("edit_plan", file="companion", old=old, new=new) for old, new in (("[]", '["b"]'), ('["a"]', "[]"))
    )
    forgetful = call("submit_revision", changes=[])
    cast = burnish.cast(
        plan_review=plan_review(plan_finding("order")), revision=turns(forgetful, cycle, revision, mend, revision)
    )

    result = burnish.json("refine-plan", plan, "ticket.md", "--out", tmp_path / "out")

    told = [request.results[0] for request in cast.of("revision")]
    assert "not accounted for: X1" in told[1] and "cycle" in told[3]
    revised = Path(result["revised"])
    assert revised.parent == tmp_path / "out" and revised.name.endswith("Z_big-job_plan-v2.md")
    assert revised.read_bytes().startswith(b"# Job\n\nGreet.\n")
    assert [step["dependsOn"] for step in json.loads(revised.with_suffix(".json").read_text())["steps"]] == [["b"], []]


def test_an_agent_that_fails_is_named_and_not_started_again(burnish):
    refusal = Reply([text("No.")], "refusal")
    cast = burnish.cast(plan_review=refusal)
    result = burnish.json(*REFINE)
    assert result.code == 3 and "plan reviewer" in result["summary"] and len(cast.requests) == 1

    cast = burnish.cast(
        plan_review=attempts(HttpError(529, "overloaded_error"), plan_review(question("layout"))), revision=refusal
    )
    result = burnish.json("answer", burnish.json(*REFINE)["run"], "C1=KEEP THIS")
    assert result.code == 3 and "plan reviser" in result["summary"] and len(cast.of("revision")) == 1
    assert Path(result["review"]).exists() and result["revised"] is None and "KEEP THIS" in result.report
