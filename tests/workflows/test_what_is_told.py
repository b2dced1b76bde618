"""Every display of a result says how the whole chain stands now."""

import re
from pathlib import Path

import pytest

from tests.support.cast import finding, fixes, once, plan_finding, plan_review, question, ruling, turns, write
from tests.support.messages import call

pytestmark = pytest.mark.usefixtures("unconfined")
QUICK = ("review-loop", "--preset", "quick")
MESSAGE = "feat(app): greet\n\nPeople asked for it."


def editing(content, **more):
    return turns(write("new.txt", content), call("submit_notes", notes=f"NOTES {content}", **more))


def displays(burnish):
    return [burnish(*command).out for command in (["status"], ["report"], ["report", "--format", "pr"])]


def test_a_follow_up_sees_what_was_assumed_and_what_it_withdraws_stays_withdrawn(burnish):
    burnish.cast(notes=editing("1", assumptions=["IT IS UTC", "IT IS SMALL"]))
    first = burnish.edit()["run"]
    cast = burnish.cast(notes=editing("2", assumptions=["IT IS SMALL"]))
    second = burnish.json("continue", first, "Use local time")["run"]
    assert all(words in cast.of("notes")[0].prompt for words in ("IT IS UTC", "NOTES 1"))

    burnish.cast(notes=editing("3"))
    assert burnish.json("continue", second, "More")["assumptions"] == ["IT IS SMALL"]
    assert all("IT IS SMALL" in text and "IT IS UTC" not in text for text in displays(burnish))


def test_a_review_after_an_edit_keeps_its_assumptions_and_shows_them_to_no_reviewer(burnish):
    cast = burnish.cast(notes=editing("1", assumptions=["IT IS UTC"]))
    assert burnish.json(*QUICK, "--after", burnish.edit()["run"])["assumptions"] == ["IT IS UTC"]
    assert all("IT IS UTC" in text for text in displays(burnish)) and "IT IS UTC" not in cast.of("findings")[0].prompt


def test_an_approving_reviewers_issue_is_left_open_and_teammates_read_none_of_burnishs_terms(burnish):
    burnish.cast(quality_verdict=call("submit_quality_verdict", approved=True, issues=["A SLOW LOOP"]))
    result = burnish.edit()
    *_, for_teammates = texts = displays(burnish)
    assert result.code == 0 and "A SLOW LOOP" in result["yours"][0] and all("A SLOW LOOP" in text for text in texts)
    assert "`true` passes" in for_teammates and "Nothing" not in for_teammates
    assert not re.search(rf"{result['run']}|{result['tree'][:12]}|(?i:burnish|verify|spec review|tree)", for_teammates)


@pytest.mark.parametrize(("word", "flags"), [("judgement", ()), ("confirmed", ("--no-fix",))])
def test_a_finding_that_is_left_is_named_once_and_not_after_it_is_dismissed(burnish, a_change, word, flags):
    burnish.cast(findings=once(finding("THE CLAIM")), ruling=ruling(word))
    result = burnish.json(*QUICK, *flags)
    screen, _, for_teammates = displays(burnish)
    assert "THE CLAIM" in result["summary"] and screen.count("THE CLAIM") == for_teammates.count("THE CLAIM") == 1

    burnish("decide", "F1=dismiss", "--why", "AS MEANT")
    now, (screen, report, for_teammates) = burnish.json("status"), displays(burnish)
    assert (now["yours"], now["findings"][0]["status"], now.report) == ([], "dismissed", report)
    assert "to decide" not in screen + report and "AS MEANT" in report and "THE CLAIM" not in for_teammates

    burnish("decide", "--undo", now["findings"][0]["dismissal"])
    assert burnish.json("status").json == result.json


def test_a_fix_is_named_and_a_proof_that_is_not_delivered_is_not_called_a_test(burnish, a_change):
    fixer = turns(write("app.py", "mended"), lambda request: fixes(request, regression_command="grep mended app.py"))
    burnish.cast(findings=once(finding("THE CLAIM")), fixes=fixer)
    screen = burnish(*QUICK).out
    assert "F1 app.py:1: THE CLAIM" in screen and "0 proved by a regression test, 1 by a command" in screen


def test_the_agent_writes_the_commit_message_in_the_style_of_the_log(burnish, repo):
    repo.git("config", "user.name", "The User")
    repo.git("config", "user.email", "user@localhost")
    repo.git("commit", "--allow-empty", "-m", "chore(ci): THE STYLE")
    cast = burnish.cast(notes=editing("1", commit_message=MESSAGE))
    result = burnish.edit()
    assert "chore(ci): THE STYLE" in cast.of("notes")[0].prompt
    assert repo.git("log", "-1", "--format=%B", result["branch"]).startswith(MESSAGE)
    assert "People asked for it." in displays(burnish)[-1]
    assert burnish("apply", "--commit").code == 0 and repo.git("log", "-1", "--format=%B").strip() == MESSAGE


@pytest.mark.parametrize(
    ("mistake", "more"),
    [({"C11": "2"}, {"accept_recommended": True}), ({"C1": "7"}, {"text": "Any."}), ({"C1": " "}, {})],
)
def test_a_signal_with_one_mistake_is_refused_whole(burnish, more, mistake):
    burnish.cast(plan_review=plan_review(question("layout"), question("colour")))
    run = burnish.json("refine-plan", "plan.md", "ticket.md")["run"]
    burnish.signal(run, "answer", {"answers": {"C2": "2"} | mistake, **more})
    burnish.signal(run, "tell", "More")
    seen = burnish.json("status", run)
    assert (seen["status"], seen["answers"], seen["answer_text"]) == ("waiting", {}, "")
    assert "all of an answer" in seen["ignored"][0] and f"burnish tell {run}" in seen["ignored"][1]


@pytest.mark.parametrize(
    ("command", "word"),
    [
        (["status", "nothing", "--json"], "no run"),
        (["list", "--json", "--al"], "--al"),
        (["report", "--format", "json"], "no runs"),
    ],
)
def test_a_program_is_told_why_it_was_refused(burnish, command, word):
    refused = burnish(*command)
    assert refused.code == 2 and word in refused["error"]


def test_a_plan_takes_its_ticket_as_text_and_its_files_read_as_they_were_written(burnish):
    cast = burnish.cast(plan_review=plan_review(plan_finding("if a < b <= c")))
    result = burnish.json("refine-plan", "plan.md", "Greet the user by name.")
    assert "Greet the user by name." in cast.of("plan_review")[0].prompt and "'Greet the user" in result["next"]
    assert "if a < b <= c" in Path(result["revised"]).read_text()
    assert burnish("refine-plan", "plan.md", "my tikcet.md").is_refusal("my tikcet.md")


@pytest.mark.parametrize(
    ("flags", "editor", "message"),
    [
        (("-m", "Mine", "-m", "#1 is why"), "false", "Mine\n\n#1 is why"),
        (("--edit",), "sed -i s/greet/wave/", MESSAGE.replace("greet", "wave")),
        (("--edit",), "sed -i d", None),
    ],
)
def test_the_user_gives_or_edits_the_commit_message(burnish, repo, flags, editor, message):
    repo.git("config", "user.name", "The User")
    repo.git("config", "user.email", "user@localhost")
    burnish.cast(notes=editing("1", commit_message=MESSAGE))
    burnish.edit()
    before = repo.git("log", "-1", "--format=%B").strip()
    assert burnish("apply", *flags).is_refusal("--commit")
    assert burnish("apply", "--commit", *flags, env={"GIT_EDITOR": editor}).code == (0 if message else 1)
    assert repo.git("log", "-1", "--format=%B").strip() == (message or before)
