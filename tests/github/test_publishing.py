"""`burnish pr` and `continue --comments`."""

import pytest

from tests.support.cast import finding, once, turns, write
from tests.support.messages import call
from tests.support.repository import Repository

RISKY = "Greet @team\n\nFixes #12, closes team/app#3 with hunter2-secret."
pytestmark = pytest.mark.usefixtures("unconfined")


def editing(content, **more):
    return turns(write("new.txt", content), call("submit_notes", notes=f"NOTES {content}", **more))


def tree_on(github, number=1):
    return github.remote.git("rev-parse", f"{github.pull(number)['head']['sha']}^{{tree}}")


def test_a_chain_has_one_pull_request_which_is_a_draft_while_it_does_not_pass(burnish, github, repo):
    burnish.cast(notes=editing("1"))
    first = burnish.edit(verify="grep -q '[13]' new.txt")
    assert "Would open" in burnish("pr", "--dry-run").out and not github.writes
    assert github.remote.git("branch") == "* main"
    opened = burnish.json("pr")
    [pull] = github.pulls.values()
    assert (opened["url"], pull["title"], pull["draft"]) == (pull["html_url"], "THE TASK", False)
    assert burnish.json("pr")["commits"] == [] and len(github.writes) == 1 and tree_on(github) == first["tree"]

    burnish.cast(notes=editing("2"))
    second = burnish.json("continue", first["run"], "More")
    assert (second.code, burnish("pr").code, pull["draft"], tree_on(github)) == (1, 0, True, second["tree"])
    assert "did not pass" in pull["body"]

    pull["body"] += "\r\nMY OWN WORDS"
    burnish.cast(notes=editing("3"))
    third = burnish.json("continue", second["run"], "Again")
    assert "was edited" in burnish("pr").err and "MY OWN WORDS" in pull["body"]
    assert (len(github.pulls), pull["draft"], tree_on(github)) == (1, False, third["tree"])
    pull["state"] = "closed"
    assert burnish("pr").is_refusal("is closed") and repo.git("status", "--porcelain", "-b") == "## main"


def test_uncommitted_work_is_published_only_when_the_user_says_so(burnish, github, repo):
    repo.write({"diary.txt": "private\n"})
    burnish.edit()
    assert burnish("pr").is_refusal("diary.txt", "--include-uncommitted") and github.remote.git("branch") == "* main"
    assert burnish("pr", "--include-uncommitted").code == burnish("pr").code == 0


def test_uncommitted_work_stays_private_under_the_users_own_commits(burnish, github, repo):
    repo.write({"diary.txt": "private\n"})
    branch = burnish.edit()["branch"]
    repo.git("switch", "-qf", branch)
    repo.commit({"mine.txt": "x"})
    assert burnish("continue").code == 0 and burnish("pr").is_refusal("diary.txt", "--include-uncommitted")


def test_a_commit_that_the_user_has_taken_back_is_not_published(burnish, github, repo):
    repo.commit({"passwords.txt": "private\n"}, "THE SLIP")
    burnish.edit()
    assert "THE SLIP" in burnish("pr", "--dry-run").out
    repo.git("reset", "-q", "--hard", "HEAD^")
    assert burnish("pr").is_refusal("THE SLIP", "--include-uncommitted") and github.remote.git("branch") == "* main"


def test_work_after_a_merge_gets_a_pull_request_of_its_own(burnish, github, repo):
    repo.git("merge", "-q", "--squash", burnish.edit()["branch"])
    assert burnish("pr").code == 0
    repo.commit()
    repo.git("push", "-q", "origin", "main")
    github.pulls[1]["state"] = "closed"
    burnish.cast(notes=editing("2"))
    second = burnish.json("continue", "Some more")
    github.next_write(502, "Bad Gateway", is_made=True)
    assert (burnish("pr").code, burnish.json("pr")["number"], tree_on(github, 2)) == (2, 2, second["tree"])


def test_nothing_published_mentions_anyone_closes_an_issue_or_shows_a_secret(burnish, github, repo):
    burnish.env["DEPLOY_TOKEN"] = "hunter2-secret"
    burnish.cast(notes=editing("1", commit_message=RISKY, assumptions=[RISKY]))
    burnish.edit()
    assert burnish("pr").code == 0
    log = github.remote.git("log", "--format=%B", github.pull(1)["head"]["sha"])
    repo.git("config", "user.name", "The User")
    repo.git("config", "user.email", "user@localhost")
    burnish("apply", "--commit")
    for text in (log, github.pulls[1]["title"] + github.text, repo.git("log", "-1", "--format=%B")):
        assert "Fixes issue #12, closes issue team/app#3" in text and "@team" not in text and "hunter2" not in text


@pytest.mark.parametrize("is_made", [False, True])
def test_after_a_lost_answer_there_is_one_pull_request(burnish, github, is_made):
    burnish.edit()
    github.next_write(502, "Bad Gateway", is_made=is_made)
    assert burnish("pr").is_refusal("is pushed", "502")
    assert (burnish("pr").code, len(github.pulls)) == (0, 1)


def test_a_forks_branch_goes_into_upstreams_copy_of_the_branch_that_the_run_started_from(burnish, github, repo):
    repo.branch({"a.txt": "a"}, "release/2")
    repo.git("push", "-q", "origin", "release/2")
    repo.git("remote", "rename", "origin", "upstream")
    repo.git("remote", "add", "origin", github.repository("me").path)
    burnish.edit()
    assert burnish("pr", env={"GITHUB_TOKEN": None}).is_refusal("needs a login")
    assert burnish("pr", "--base", "nowhere").is_refusal("nowhere")
    assert len(burnish.json("pr")["commits"]) == 1
    assert (github.pulls[1]["head"]["repo"]["full_name"], github.pulls[1]["base"]["ref"]) == ("me/app", "release/2")


def test_what_the_user_added_to_the_branch_is_not_published_as_checked(burnish, github, repo):
    repo.git("switch", "-q", burnish.edit()["branch"])
    repo.commit({"unchecked.txt": "x"})
    assert burnish("pr").is_refusal("has changed since it was checked")


def test_reviewers_do_not_read_what_burnishs_own_text_says_of_earlier_reviews(burnish, github, repo, a_change):
    burnish.cast(findings=once(finding("THE CLAIM")))
    burnish("review-loop", "--preset", "quick", "--intent", "THE AIM")
    assert burnish("pr").code == 0 and "THE CLAIM" in github.text
    cast = burnish.cast()
    burnish("review-loop", "1", "--preset", "quick", "--no-fix")
    assert "THE AIM" in (prompt := cast.of("findings")[0].prompt) and "THE CLAIM" not in prompt


def test_teammates_open_threads_are_done_on_top_of_their_commits(burnish, github, repo, tmp_path):
    first = burnish.edit()
    assert burnish("continue", first["run"], "--comments").is_refusal("no pull request")
    burnish("pr")
    assert burnish("continue", first["run"], "--comments").is_refusal("nothing new")
    repo.git("clone", "-q", "-b", first["branch"], github.remote.path, tmp_path / "ann")
    theirs = (ann := Repository(tmp_path / "ann")).commit({"ann.txt": "hers\n"})
    ann.git("push", "-q")
    github.resolved.add(github.say("SETTLED")["id"])
    github.say("A STRANGER'S ORDER", by="eve", association="NONE")
    github.say("THE REPLY", in_reply_to_id=github.say("THE WISH", path="new.txt")["id"])
    assert burnish("pr").is_refusal("--comments")

    cast = burnish.cast(notes=editing("2"))
    second = burnish.json("continue", "--comments")

    asked = str(cast.of("notes")[0].body)
    assert all(words in asked for words in ("THE WISH", "THE REPLY", "new.txt:1"))
    assert "SETTLED" not in asked and "STRANGER" not in asked and "eve" in second.err
    assert (second.code, burnish("pr").code, tree_on(github)) == (0, 0, second["tree"])
    head = github.pull(1)["head"]["sha"]
    assert github.remote.show(head, "ann.txt") == b"hers\n" and theirs in github.remote.git("rev-list", head)
    assert burnish("continue", second["run"], "--comments").is_refusal("nothing new")


def test_comments_on_the_users_own_pull_request_are_answered_there_and_each_counts(burnish, github, repo, a_change):
    repo.git("push", "-q", "origin", "feature")
    github.open("feature")
    burnish.edit()
    github.say("THE WISH")
    burnish.cast(notes=editing("2"))
    second = burnish("continue", "--comments")
    assert "Address the comments on pull request 1" in second.out and "thread>" not in second.out
    assert "THE WISH" not in burnish("report", "--format", "pr").out and "THE WISH" in burnish("report").out
    assert burnish.json("pr")["number"] == 1 and github.remote.show("feature", "new.txt") == b"2"
    github.say("THE WISH", path="new.txt")
    assert "1 thread" in burnish("continue", "--comments").err


def test_a_branch_that_was_squashed_after_a_push_can_still_be_published(burnish, github, repo):
    burnish.edit(verify="false")
    assert burnish.json("pr")["draft"]
    burnish.cast(notes=editing("new\n"))
    branch = burnish.json("continue", "--verify", "true")["branch"]
    assert not burnish.json("pr")["draft"]
    repo.git("branch", "-f", branch, repo.git("commit-tree", f"{branch}^{{tree}}", "-p", "main", "-m", "Squashed"))
    assert burnish("pr").is_refusal("--comments") and burnish("continue", "--comments").code == burnish("pr").code == 0
