import json

import pytest

from burnish.errors import BurnishError
from burnish.evals.cases import imported_cases

BASE, HEAD = "a" * 40, "b" * 40
PULL = "https://github.com/owner/name/pull/"
AACR = {
    "githubPrUrl": PULL + "7",
    "source_commit": BASE,
    "target_commit": HEAD,
    "category": "Bug Fix",
    "comments": [{"note": "It's → wrong.\n", "path": "a.c", "from_line": 3, "to_line": 4, "side": "right"}],
}


def imported(benchmark, clone, name, rows, encoding="utf-8"):
    (clone / name).parent.mkdir(parents=True, exist_ok=True)
    (clone / name).write_text(json.dumps(rows, ensure_ascii=False), encoding)
    left_out = []
    return [json.loads(case.as_line()) for case in imported_cases(benchmark, clone, left_out.append)], left_out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_aacr_gives_its_own_commits(tmp_path, encoding):
    [case], _ = imported("aacr", tmp_path, "dataset/positive_samples.json", [AACR], encoding)
    assert case == {
        "id": "owner/name#7@bbbbbbb",
        "repo": "https://github.com/owner/name.git",
        "base": BASE,
        "head": HEAD,
        "expected": [{"text": "It's → wrong.", "path": "a.c", "line": 3}],
    }


def test_a_benchmarks_file_may_be_larger_than_a_document(tmp_path):
    rows = [AACR | {"githubPrUrl": f"{PULL}{number}", "padding": "x" * 6_000} for number in range(196)]
    assert len(imported("aacr", tmp_path, "dataset/positive_samples.json", rows)[0]) == 196


def test_martian_is_pinned_by_github_and_a_vanished_pull_request_is_named(tmp_path, sites, monkeypatch):
    github = sites()
    monkeypatch.setenv("GITHUB_API_URL", github.url)
    monkeypatch.setenv("GITHUB_TOKEN", "dummy")
    github.serve("/repos/owner/name/pulls/1", {"head": {"sha": HEAD}, "base": {"sha": BASE, "ref": "main"}})
    comments = [{"comment": "Off by one", "severity": "High"}]
    rows = [{"pr_title": "T", "url": PULL + n, "original_url": PULL + "9", "comments": comments} for n in "21"]
    [case], [left_out] = imported("martian", tmp_path, "offline/golden_comments/name.json", rows)
    assert (case["base"], case["head"], case["expected"]) == (BASE, HEAD, [{"text": "Off by one"}])
    assert left_out.startswith(PULL + "2")


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("elsewhere.json", "has no offline/golden_comments"), ("offline/golden_comments/a.json", "0.url: Field required")],
)
def test_the_wrong_clone_is_refused(tmp_path, name, complaint):
    with pytest.raises(BurnishError, match=complaint):
        imported("martian", tmp_path, name, [AACR])
