"""`continue`, after the user has gone on working."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

from burnish.errors import BurnishError
from burnish.runs.lookup import find_run
from burnish.runs.start.continuing import continue_run, run_and_text
from burnish.runs.start.launch import Launch
from burnish.runs.start.previous_run import PreviousRun
from tests.support.cast import Gate, finding, fixing, notes, once, plan_finding, plan_review, question, turns, write
from tests.support.recipes import submit
from tests.support.repository import GIT_ENV

LOOP = ("review-loop", "--lenses", "correctness", "--dry-rounds", 1)
LINES = "".join(f"line {number}\n" for number in range(20))
pytestmark = pytest.mark.usefixtures("unconfined")


@pytest.fixture(autouse=True)
def _signed_in(repo):
    repo.git("config", "user.name", "The User")
    repo.git("config", "user.email", "user@localhost")


def writing(burnish, **files):
    return burnish.cast(notes=turns([write(f"{name}.txt", text) for name, text in files.items()], notes()))


@pytest.mark.parametrize("way", ["merge and leave", "on its branch", "apply and leave"])
def test_an_applied_result_is_continued_with_what_was_built_on_it(burnish, repo, way):
    writing(burnish, new="greet\n")
    first = burnish.edit()
    repo.git("switch", "-c", "work")
    if way.startswith("apply"):
        assert burnish("apply", "--commit").code == 0
    else:
        repo.git("merge" if way.startswith("merge") else "switch", first["branch"])
    mine, branch = repo.commit({"new.txt": "hello\n", "unrelated.txt": "MINE\n"}), repo.git("branch", "--show-current")
    if way.endswith("leave"):
        repo.git("switch", "main")

    cast = writing(burnish, more="more\n")
    second = burnish.json("continue", "Add more", "--verify", "grep -q hello new.txt")
    assert second.code == 0 and repo.git("rev-parse", f"{second['branch']}^") == mine and not second["branch_warning"]
    shown = cast.of("spec_verdict")[0].prompt
    assert "+hello" in shown and "+more" in shown
    assert ("MINE" in shown + burnish("diff").out) == (way == "on its branch")
    repo.git("switch", branch)
    assert (
        "Committed 1 file" in burnish("apply", "--commit").out
        and repo.git("rev-parse", "HEAD^{tree}") == second["tree"]
    )


def test_what_was_applied_and_not_committed_is_still_committed_with_the_rest(burnish, repo):
    repo.commit({"long.txt": LINES})
    writing(burnish, long=f"TOP\n{LINES}")
    burnish.edit()
    burnish("apply")
    repo.write({"long.txt": f"TOP, reworded\n{LINES}MINE\n"})
    writing(burnish, more="more\n")
    assert burnish.json("continue", "Add more", "--verify", "grep -q TOP long.txt").code == 0
    assert burnish("apply", "--commit").code == 0
    assert repo.show("HEAD", "long.txt").decode() == f"TOP, reworded\n{LINES}" and "more.txt" in repo.files("HEAD")
    assert repo.git("diff", "-U0").endswith("\n+MINE")


@pytest.mark.parametrize("is_applied", [False, True])
def test_commits_on_the_runs_own_branch_are_continued(burnish, repo, is_applied):
    first = burnish.edit()
    repo.git("switch", first["branch"])
    mine = repo.commit({"hand.txt": "by hand\n"})
    repo.git("switch", "main")
    if is_applied:
        burnish("apply", "--commit")
    cast = writing(burnish, more="more\n")
    second = burnish.json("continue", "Add more")
    assert "+by hand" in cast.of("spec_verdict")[0].prompt
    assert is_applied or repo.git("rev-parse", f"{second['branch']}^") == mine
    assert burnish("apply", "--commit").code == 0 and {"hand.txt", "more.txt", "new.txt"} <= set(repo.files("HEAD"))


@pytest.mark.parametrize(
    ("since", "command"),
    [("commit", "review-loop --after"), *((since, "continue") for since in ("amend and leave", "rename", "rebase"))],
)
def test_a_review_goes_on_with_its_branch_as_it_is_now(burnish, repo, since, command):
    repo.branch({"app.py": "changed\n"})
    burnish.cast(findings=once(finding("a bug")))
    first = burnish.json(*LOOP)
    repo.commit({"crash.py": "CRASH\n"})
    if since == "amend and leave":
        repo.git("reset", "--soft", "HEAD^")
        repo.git("commit", "--amend", "-m", "Amended")
        repo.git("switch", "main")
    elif since == "rename":
        repo.git("reset", "--soft", "HEAD^")
        repo.git("commit", "--amend", "-m", "Amended")
        repo.git("branch", "-m", "renamed")
    elif since == "rebase":
        repo.git("switch", "main")
        repo.commit({"upstream.py": "UPSTREAM\n"})
        repo.git("rebase", "main", "feature")
    cast = burnish.cast()
    second = burnish.json(*command.split(), first["run"], *LOOP[1:])
    shown = cast.of("findings")[0].prompt
    assert second.code == 0 and "+CRASH" in shown and "+fixed" in shown and "UPSTREAM" not in shown
    assert repo.git("rev-parse", f"{second['branch']}^") == repo.git(
        "rev-parse", "HEAD" if since == "rename" else "feature"
    )


@pytest.mark.parametrize("base", [(), ("--base", "HEAD^")])
def test_the_base_never_moves_past_what_was_reviewed(burnish, repo, base):
    repo.commit({"app.py": "REVIEWED\n"}) if base else repo.write({"app.py": "REVIEWED\n"})
    burnish.json(*LOOP, *base)
    repo.commit({"later.py": "LATER\n"})
    cast = burnish.cast()
    assert burnish.json("continue").code == 0
    assert all(line in cast.of("findings")[0].prompt for line in ("+REVIEWED", "+LATER"))


def test_a_conflict_is_refused_with_a_remedy_that_works(burnish, repo):
    repo.branch({"app.py": "changed\n"})
    burnish.cast(findings=once(finding("a bug")), fixes=fixing(write("app.py", "fixed\n")))
    branch = burnish.json(*LOOP)["branch"]
    repo.commit({"app.py": "mine\n"})
    repo.git("branch", "-D", branch)
    cast = burnish.cast()
    assert burnish("continue").is_refusal("app.py", f'"git merge {branch}"') and not cast.requests
    repo.git("merge", branch, check=False)
    repo.commit({"app.py": "BOTH\n"})
    assert burnish("continue").code == 0 and "+BOTH" in cast.of("findings")[0].prompt


def test_deliver_judges_its_own_change_and_not_the_users(burnish, repo):
    burnish.json("deliver", "plan.md", "ticket.md", "--verify", "true", *LOOP[1:])
    burnish("apply", "--commit")
    repo.commit({"unrelated.txt": "MINE\n"})
    cast = writing(burnish, more="more\n")
    assert burnish.json("continue", "Add more").code == 0
    assert "+new" in cast.of("findings")[0].prompt and "MINE" not in cast.of("findings")[0].prompt


def test_a_plan_is_revised_as_it_is_once_the_answers_are_in(burnish, repo):
    burnish.cast(plan_review=plan_review(question("layout")))
    waiting = burnish.json("refine-plan", "plan.md", "ticket.md")
    repo.write({"plan.md": "# Greeting\n\n1. Greet.\n2. MY STEP\n"})
    burnish.signal(waiting["run"], "answer", {"accept_recommended": True})
    revised = Path(burnish.json("attach")["revised"]).read_text()
    assert "MY STEP" in revised and "Greet warmly." in revised


@pytest.mark.parametrize("role", ["plan_review", "revision"])
def test_a_plan_that_is_edited_under_its_last_agent_gets_another(burnish, repo, role):
    cast = burnish.cast(plan_review=plan_review(*[plan_finding("a fact")] * (role == "revision")))
    cast.parts[role] = gate = Gate(cast.parts[role])
    burnish("refine-plan", "plan.md", "ticket.md", "--detach")
    with gate:
        repo.write({"plan.md": "# Greeting\n\n1. Greet.\n2. MY STEP\n"})
    ended = burnish.json("attach")
    assert ended.code == 0 and ["MY STEP" in one.prompt for one in cast.agents(role)] == [False, True]
    assert "MY STEP" in Path(ended["revised"] or ended["plan"]).read_text()


def test_a_plan_that_is_stashed_while_a_question_waits_is_revised_as_it_was(burnish, repo, monkeypatch):
    monkeypatch.setitem(GIT_ENV, "GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    repo.git("commit", "--amend", "--no-edit")
    repo.write({"plan.md": "# Greeting\n\n1. Greet.\n2. MY STEP\n"})
    burnish.cast(plan_review=plan_review(question("layout")))
    run = burnish.json("refine-plan", "plan.md", "ticket.md")["run"]
    repo.git("stash")
    assert "MY STEP" in Path(burnish.json("answer", run, "--accept-recommended")["revised"]).read_text()


@pytest.mark.parametrize(
    "command",
    [
        "continue",
        "reviewed-edit --verify true --plan {}",
    ],
)
def test_a_plan_that_was_cleaned_away_comes_back(burnish, repo, command):
    burnish.cast(plan_review=plan_review(plan_finding("tone")))
    revised = Path(burnish.json("refine-plan", "plan.md", "ticket.md")["revised"])
    repo.git("clean", "-fd")
    burnish("clean")
    cast = burnish.cast()
    assert burnish(*command.format(revised.name).split()).code == 0
    assert "Greet warmly." in cast.requests[0].prompt and revised.exists()


def test_any_number_of_answers_is_carried_over(burnish):
    burnish.cast(plan_review=plan_review(*(question(f"point {number}") for number in range(52))))
    run = burnish.json("refine-plan", "plan.md", "ticket.md")["run"]
    burnish("answer", run, *(f"C{number}=SAID {number}." for number in range(1, 52)))
    burnish("cancel", run)
    cast = burnish.cast()
    assert burnish.json("continue", "And more")["status"] == "waiting" and "SAID 51." in cast.requests[0].prompt


def test_of_two_continues_at_once_one_runs(burnish, repo, monkeypatch):
    first, together, start = burnish.edit()["run"], Barrier(2, timeout=60), Launch.start

    def go_on():
        return continue_run(PreviousRun(find_run(first), repo.path), "More", {}).store.id

    burnish.cast(notes=(gate := Gate(notes())))
    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as two:
        patch.setattr(Launch, "start", lambda *given, **more: (together.wait(), start(*given, **more))[1])
        tries = [two.submit(go_on) for _ in range(2)]
    won, lost = sorted(tries, key=lambda one: bool(one.exception()))
    assert isinstance(lost.exception(), BurnishError) and won.result() in str(lost.exception())
    with gate:
        assert burnish("continue", first).is_refusal(f"burnish attach {won.result()}")
    burnish("attach")
    assert len(burnish.json("list").json) == 2 and "a second try" in burnish("continue", first).err


@pytest.mark.parametrize(
    ("given", "is_text"), [("Sort them", True), ("Faster", True), ("edit-ad", False), ("burnish/edit-a", False)]
)
def test_a_lone_argument_is_the_text_unless_it_could_name_a_run(given, is_text):
    assert run_and_text(given, None) == ((None, given) if is_text else (given, None))


def test_a_workflow_file_goes_on_from_the_checkout(burnish, repo):
    burnish.cast(step=turns(write("new.txt", "new\n"), submit()))
    burnish.json("run", "verified-edit", "-e", "task=Greet", "--verify", "test -e new.txt -o -e renamed.txt")
    burnish("apply", "--commit")
    repo.git("mv", "new.txt", "renamed.txt")
    repo.commit()
    burnish.cast(step=turns(write("more.txt", "more\n"), submit()))
    second = burnish.json("continue", "Add more")
    assert second.code == 0 and {"renamed.txt", "more.txt"} <= set(repo.files(second["branch"])) - {"new.txt"}
    assert "Committed 1 file" in burnish("apply", "--commit").out
