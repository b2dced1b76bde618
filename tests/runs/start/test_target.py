from datetime import UTC, datetime

import pytest

from burnish.core.record import Origin, RunRecord
from burnish.core.settings import Settings
from burnish.errors import BurnishError
from burnish.git.changes import file_patches
from burnish.git.checkout import Checkout
from burnish.git.delivery import create_branch
from burnish.runs.start.target import find_target
from tests.support.repository import Repository


def cloned(repo, path, *options):
    repo.git("clone", "-q", *options, f"file://{repo.path}", path)
    return Repository(path)


@pytest.mark.parametrize("remote", ["origin", "origin without HEAD", "upstream", "company"])
def test_the_base_is_the_nearest_remote_copy_of_the_default_branch(repo, tmp_path, remote):
    clone, name = cloned(repo, tmp_path / "clone"), remote.split()[0]
    theirs = repo.commit({"teammate.py": "x"})
    if name != "origin":
        clone.git("remote", "add", name, repo.path)
    clone.git("fetch", "-q", name)
    if remote.endswith("HEAD"):
        clone.git("remote", "set-head", "origin", "--delete")
    clone.git("switch", "-q", "-c", "feature", f"{name}/main")
    clone.commit({"mine.py": "y"})
    target = find_target(clone.path, None, None)
    assert (target.base_name, target.base) == (f"{name}/main", theirs)


def test_the_local_default_branch_counts_only_without_a_remote_copy(repo, tmp_path):
    clone = cloned(repo, tmp_path / "clone")
    clone.commit({"unpushed.py": "x"})
    clone.branch({"mine.py": "y"})
    assert find_target(clone.path, None, None).base_name == "origin/main"
    clone.git("remote", "remove", "origin")
    assert find_target(clone.path, None, None).base_name == "main"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("rebase --exec false main", "rebase.*git rebase --abort"),
        ("cherry-pick HEAD", "cherry-pick.*--abort"),
        ("revert --no-commit HEAD", "revert.*--abort"),
        ("bisect start HEAD main", "bisect.*git bisect reset"),
    ],
)
def test_an_operation_that_is_half_done_is_refused(repo, desk, command, words):
    repo.branch({"a": "1"})
    repo.commit({"b": "2"})
    repo.git(*command.split(), check=False)
    for start in (desk, lambda: find_target(repo.path, None, None)):
        with pytest.raises(BurnishError, match=words):
            start()


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_pull_request_in_a_partial_clone_is_reviewed_and_delivered(repo, tmp_path, sites, monkeypatch, left_out):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
    base = repo.commit({"deep/er/app.py": "old\n"})
    repo.commit({"deep/er/app.py": "main has moved on\n"})
    clone = cloned(repo, tmp_path / "clone", f"--filter={left_out}")
    repo.git("switch", "-q", "--detach", base)
    repo.commit({"deep/er/app.py": "between\n"})
    head = repo.commit({"deep/er/app.py": "new\n"})
    repo.git("update-ref", "refs/pull/7/head", head)
    github, before = sites(), clone.fingerprint()
    api = f"/repos/{tmp_path.name}/project/pulls/7"
    github.serve(api, {"head": {"sha": head}, "base": {"sha": repo.git("rev-parse", "main"), "ref": "main"}})
    github.serve_pages(f"{api}/comments", [])
    monkeypatch.setenv("GITHUB_API_URL", github.url)

    target, checkout = find_target(clone.path, "7", None), Checkout.containing(clone.path)
    checkout.require_contents(target.base, target.head)

    trees = [checkout.clone.tree_of(commit) for commit in (target.base, target.head)]
    assert file_patches(checkout.clone, *trees, ())[0].patch.endswith("-old\n+new\n")
    origin = Origin(root=clone.path, git_dir=checkout.git_dir, head=head, tree=trees[1])
    record = RunRecord(id="r", workflow="w", title="t", started=datetime.now(UTC), origin=origin, settings=Settings())
    create_branch(record, [])
    assert clone.show("burnish/r~", "deep/er/app.py") == b"between\n" and clone.fingerprint() == before
    clone.git("fsck", "--connectivity-only")


def test_a_bare_number_is_not_looked_up_on_another_host_than_the_remotes(repo, sites, monkeypatch):
    github = sites()
    monkeypatch.setenv("GITHUB_API_URL", github.url)
    repo.git("remote", "add", "origin", "https://forge.invalid/owner/name.git")
    with pytest.raises(BurnishError, match=r"no remote on GitHub.*GITHUB_API_URL"):
        find_target(repo.path, "7", None)
    assert not github.seen
