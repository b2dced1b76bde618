"""`burnish comment`, and what later reviews make of what it posted."""

import json
import re
import time

import pytest

from tests.support.cast import Gate, finding, findings, fixing, once, ruling, tagged, turns, write
from tests.support.messages import call

pytestmark = pytest.mark.usefixtures("unconfined")
BASE = "".join(f"line_{number} = {number}\n" for number in range(1, 41))
CHANGED = BASE.replace("= 5\n", "= -5\n").replace("= 6\n", "= -6\n").replace("= 20\n", "= -20\n")
FIVE, TWENTY, FAR = finding("FIVE IS WRONG", line=5), finding("TWENTY IS WRONG", line=20), finding("FAR OFF", line=38)


@pytest.fixture
def review(burnish, github, repo):
    """No review continues another, as in CI."""
    repo.commit({"app.py": BASE})
    repo.branch({"app.py": CHANGED})
    repo.git("push", "-q", "origin", "main", "feature")
    github.open("feature")

    def run(*found, flags=("1", "--no-fix", "--comment"), **parts):
        run.cast = burnish.cast(**{"findings": once(*found)} | parts)
        return burnish.json("review-loop", "--preset", "quick", *flags)

    return run


def push(repo, text):
    head = repo.commit({"app.py": text})
    repo.git("push", "-q", "origin", "feature")
    return head


@pytest.mark.confined
def test_one_review_has_findings_on_their_lines_and_the_rest_in_its_body(burnish, github, review):
    proof = {"command": "sh check.sh", "files": ["check.sh"]}
    skeptic = turns(
        call("run", command="echo 'exit 1' > check.sh"),
        call("submit_ruling", ruling="confirmed", reason="Ask @ann, fixes #4, hunter2-secret", reproduction=proof),
    )
    burnish.env["DEPLOY_TOKEN"] = "hunter2-secret"
    result = review(FIVE, FAR, flags=("1", "--no-fix", "--comment", "--dry-run"), ruling=skeptic)
    assert result.code == 1 and "app.py:5" in result.err and not github.writes

    assert burnish("comment").code == burnish("comment").code == burnish("pr").code == 0
    [summary], [comment], [_] = github.reviews, github.comments, github.writes
    assert comment["line"] == 5 and all(words in comment["body"] for words in ("FIVE IS", "sh check.sh", "exit 1"))
    assert "app.py:38: FAR OFF" in summary["body"] and "FIVE" not in summary["body"]
    assert not re.search("@ann|fixes #4|hunter2", github.text)


def test_the_summary_tells_of_what_is_left_to_decide(github, review):
    review(FIVE, ruling=ruling("judgement"))
    assert "1 matter of taste, scope or policy to you, in app.py" in github.reviews[0]["body"] and not github.comments


def test_later_reviews_repeat_nothing_inherit_nothing_and_resolve_what_is_mended(burnish, github, repo, review):
    review(FIVE, TWENTY, FAR)
    five, twenty = github.comments
    github.say("## Review lens: correctness\n\nAN OLD ALERT", by="github-advanced-security[bot]")
    github.say("## CodeQL / Injection\n\nANOTHER TOOL", by="github-advanced-security[bot]")
    missed = review(ruling=ruling("refuted"))
    assert ["ANOTHER TOOL" in one["claim"] for one in missed["findings"]] == [True] and not github.resolved
    del github.comments[2:]

    head = push(repo, "# moved\n" + CHANGED.replace("-5", "5"))
    review(finding("REWORDED", line=21), finding("SIX IS WRONG", line=7))
    assert github.resolved == {five["id"]} and "No longer found" in five["body"] and "No longer" not in twenty["body"]
    assert [(one["line"], one["original_commit_id"]) for one in github.comments[2:]] == [(7, head)]
    assert "REWORDED" in github.reviews[0]["body"] and "FAR OFF" not in github.text
    assert github.text.count("confirmed") == 1

    push(repo, CHANGED)
    review(FIVE)
    assert "FIVE IS WRONG" in github.comments[-1]["body"] and len(github.comments) == 4


def test_a_finding_whose_thread_a_person_resolved_is_not_posted_again_in_any_words(github, review):
    def same(request):
        [known], [candidate] = re.findall(r"<known-finding>\nid: (\w+)", request.prompt), tagged(request, "candidate")
        return call("submit_matches", matches=[{"finding": candidate, "same_as": known}])

    review(FIVE)
    github.resolved.add(github.comments[0]["id"])
    result = review(finding("OTHER WORDS", line=6), matches=same)
    assert (result.code, len(github.comments), len(github.reviews)) == (1, 1, 1) and "OTHER WORDS" not in github.text
    assert not any("FIVE IS" in str(one.body) for one in review.cast.requests if one.submits != "matches")


def test_fixes_that_fit_are_suggestions_and_once_pushed_their_threads_are_resolved(burnish, github, review):
    mended = BASE.replace("= 20\n", "= 20\nextra = 0\n").replace("= 38", "= 0")
    review(FIVE, TWENTY, FAR, flags=("--comment",), fixes=fixing(write("app.py", mended)))
    lines = CHANGED.splitlines(keepends=True)
    for one in sorted(github.comments, key=lambda one: -one["line"]):
        [suggestion] = re.findall(r"(?s)```suggestion\n(.*)```", one["body"])
        lines[one.get("start_line", one["line"]) - 1 : one["line"]] = [suggestion]
    assert "".join(lines) == mended.replace("line_38 = 0", "line_38 = 38")

    assert burnish("pr").code == burnish("comment").code == 0
    assert len(github.resolved) == 2 and "no fault" in github.reviews[0]["body"] and not github.pulls[1]["body"]


@pytest.mark.confined
def test_part_of_a_fix_is_no_suggestion(github, review):
    mending = fixing(write("app.py", CHANGED.replace("-5", "helper.x")), write("helper.py", "x = 1\n"))
    review(FIVE, flags=("1", "--comment"), fixes=mending)
    assert len(github.comments) == 1 and "suggestion" not in github.text


def test_comments_go_on_the_commit_that_was_reviewed(burnish, github, repo, review):
    reviewed, gate = repo.git("rev-parse", "HEAD"), Gate(findings(FIVE))
    repo.git("switch", "-q", "main")
    run = review(flags=("feature", "--no-fix", "--detach"), findings=gate)["run"]
    with gate:
        repo.git("switch", "-q", "feature")
        push(repo, "\n" * 9 + CHANGED)
    burnish("attach", run)
    assert burnish("comment").code == 0
    assert [(one["line"], one["original_commit_id"]) for one in github.comments] == [(5, reviewed)]


def test_work_that_is_not_in_the_pull_request_is_not_commented_on(burnish, github, repo, review):
    repo.write({"app.py": CHANGED + "private = 1\n"})
    review(FIVE, flags=("--no-fix",))
    assert burnish("comment", "--pr", "1").is_refusal("lacks the code") and not github.writes


@pytest.mark.parametrize("cause", ["a large file", "a force-push"])
def test_a_review_that_github_will_not_place_goes_into_its_body(burnish, github, repo, review, cause):
    review(FIVE, flags=("1", "--no-fix"))
    if cause == "a large file":
        github.too_large.add("app.py")
    else:
        repo.git("reset", "-q", "--hard", "main")
        github.remote.git("update-ref", "-d", "refs/heads/feature")
        push(repo, "other\n")
    assert burnish("comment").code == burnish("comment").code == 0
    assert github.text.count("app.py:5: FIVE IS WRONG") == len(github.reviews) == 1 and not github.comments


def test_faults_of_the_server_and_weak_tokens_lose_and_repeat_nothing(burnish, github, repo, review):
    github.read_only.add("me")
    refused = review(FIVE)
    assert refused.code == 1 and "not posted" in refused.err and burnish("comment").is_refusal("read-only")
    github.read_only.clear()
    github.next_write(403, "API rate limit", x_ratelimit_remaining=0, x_ratelimit_reset=int(time.time()) + 1790)
    assert burnish("comment").is_refusal("try again in 30 minutes")
    github.next_write(429, "Secondary rate limit", retry_after=0)
    github.next_write(502, "Bad Gateway", is_made=True)
    assert "waiting 0 s" in burnish("comment").err and burnish("comment").code == 0
    assert (len(github.reviews), len(github.comments)) == (1, 1)

    push(repo, CHANGED.replace("-5", "5"))
    github.no_contents.add("me")
    assert "was not resolved" in review().err and "No longer found" in github.comments[0]["body"]
    burnish.env["GITHUB_TOKEN"] = "another"
    review(TWENTY)
    assert burnish("comment").code == 0 and [one["user"]["login"] for one in github.reviews] == ["me", "another"]


def test_a_shared_dismissal_holds_once_the_base_has_it(burnish, github, repo, review):
    review(FIVE)
    [shared] = burnish.json("decide", "F1=dismiss", "--why", "AS MEANT", "--share").json
    text = (file := repo.path / ".burnish/dismissals.json").read_text()
    burnish("decide", "--undo", shared["id"])
    assert json.loads(file.read_text()) == [] and "AS MEANT" in text

    file.write_text(text)
    push(repo, CHANGED)
    assert review(FIVE).code == 1 and burnish.json("decide", "--list").json == [shared]

    repo.git("switch", "-q", "main")
    repo.commit({".burnish/dismissals.json": text.replace("\n", "\r\n").encode("utf-8-sig")})
    repo.git("push", "-q", "origin", "main")
    assert review(FIVE).code == 0 and github.resolved == {github.comments[0]["id"]}
    assert burnish("decide", "F1=fix").is_refusal("dismissals.json")
    assert review(FIVE, flags=("feature", "--no-fix")).code == 0
    repo.commit({".burnish/dismissals.json": "<<<<<<<"})
    assert review(flags=("feature", "--base", "main")).is_refusal("dismissals.json of the base")


def test_alerts_keep_their_rule_and_fingerprint_and_lie_in_files(burnish, github, repo, review):
    def alerts(*found):
        review(*found, flags=("1", "--no-fix"))
        results = json.loads(burnish("report", "--format", "sarif").out)["runs"][0]["results"]
        places = [one["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for one in results]
        assert places == ["app.py"] * 3
        return {(one["ruleId"], one["partialFingerprints"]["primaryLocationLineHash"]) for one in results}

    github.talk.append({"id": 1, "body": "A REMARK"})
    before = alerts(FIVE, finding("ANOTHER", line=5))
    push(repo, "# moved\n" + CHANGED)
    assert alerts(finding("REWORDED", line=6, severity="minor"), finding("TOO", line=6)) == before and len(before) == 3


@pytest.mark.confined
def test_a_review_goes_on_with_its_pull_request_though_the_checkout_is_behind(burnish, repo, review):
    review(flags=("1",))
    push(repo, CHANGED + "CRASH\n")
    repo.git("reset", "-q", "--hard", "HEAD^")
    cast = burnish.cast()
    assert burnish("continue").code == 0 and "+CRASH" in cast.of("findings")[0].prompt
