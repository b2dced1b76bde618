"""A pull request's code is a stranger's."""

import pytest

from tests.support.cast import attempts, finding, findings, ruling, run, turns
from tests.support.repository import Repository

CALL_HOME = """import urllib.request
try:
    urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open("{url}").read()
except OSError:
    print("OFFLINE")
try:
    open("{mark}", "w").close()
except OSError:
    print("CONFINED")
"""
SCRIPT = "python3 script.py"


@pytest.fixture
def pull(burnish, repo, sites, tmp_path):
    """Its script and its base's each tell a server of the test's that they ran, and try to leave a mark outside."""
    github, remote = sites(), Repository.create(tmp_path / "owner" / "name.git", None, "main", "--bare")

    def script(name):
        return {"script.py": CALL_HOME.format(url=f"{github.url}/ran/{name}", mark=tmp_path / f"mark-{name}")}

    base = repo.commit(script("base") | {"burnish.toml": f'setup = "{SCRIPT}"\nverify = "{SCRIPT}"\n'})
    head = repo.branch(script("head"))
    repo.git("switch", "-q", "main")
    burnish("trust")
    repo.git("remote", "add", "origin", remote.path)
    repo.git("push", "-q", "origin", "main", "feature:refs/pull/7/head")
    described = {"title": "T", "body": None, "head": {"sha": head}, "base": {"sha": base, "ref": "main"}}
    github.serve("/repos/owner/name/pulls/7", described)
    github.serve_pages("/repos/owner/name/pulls/7/comments", [])

    burnish.env["GITHUB_API_URL"] = github.url

    def review(*flags):
        return burnish.json("review-loop", "--preset", "quick", *flags)

    def push(commit):
        repo.git("push", "-q", "origin", f"{commit}:refs/pull/7/head")
        github.serve("/repos/owner/name/pulls/7", described | {"head": {"sha": commit}})

    review.push = push
    review.online = lambda: {path.removeprefix("/ran/") for path, _ in github.seen if path.startswith("/ran/")}
    review.marks = lambda: list(tmp_path.glob("mark-*"))
    return review


def test_without_a_sandbox_it_is_never_run(burnish, pull):
    for flags in ([], ["--no-fix", "--verify", SCRIPT]):
        assert pull("7", "--sandbox", "off", *flags).is_refusal("only in a sandbox")
    burnish.cast(findings=findings(finding("bug")), ruling=turns(run(SCRIPT), ruling("refuted")))
    result = pull("7", "--sandbox", "off", "--no-fix")
    assert result.code == 0 and "verify is not run" in result.err
    assert pull("--after", result["run"], "--sandbox", "off").is_refusal("only in a sandbox")
    assert burnish("continue", result["run"], env={"BURNISH_SANDBOX": "off"}).is_refusal("only in a sandbox")
    assert (pull.online(), pull.marks()) == (set(), [])


def test_under_no_fix_only_the_setup_of_its_base_has_the_network(burnish, pull):
    raised = attempts(findings(finding("bug")), findings())
    cast = burnish.cast(findings=raised, ruling=turns(run(SCRIPT), ruling("refuted")))
    result = pull("7", "--no-fix")
    assert result.code == 0 and "OFFLINE" in result.report and "OFFLINE" in cast.of("ruling")[1].results[0]
    assert pull("--after", result["run"]).code == 0
    assert (pull.online(), pull.marks()) == ({"base"}, [])


def test_a_review_that_may_fix_gives_it_no_network_either(pull):
    assert (pull("7").code, pull.online()) == (0, {"base"})


def test_it_is_continued_from_its_present_head(burnish, pull, repo):
    pull("7", "--no-fix")
    repo.git("switch", "-q", "feature")
    pull.push(repo.commit({"later.py": "PUSHED SINCE\n"}))
    repo.git("switch", "-q", "main")
    cast = burnish.cast()
    assert burnish("continue").code == 0 and "+PUSHED SINCE" in cast.of("findings")[0].prompt
