"""Which two commits a review compares."""

import re
from urllib.parse import urlsplit

from adapters.git.checkout import Checkout
from adapters.git.command import GitError
from domain.errors import BurnishError

_USUAL_DEFAULTS = ("main", "master", "develop", "trunk")


def default_branch(checkout: Checkout) -> str:
    pointed_at = checkout.git.maybe("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
    if pointed_at and checkout.commit(pointed_at):
        return pointed_at
    configured = checkout.git.maybe("config", "init.defaultBranch")
    names = [*filter(None, [configured]), *_USUAL_DEFAULTS]
    for name in (*names, *(f"origin/{name}" for name in names)):
        if checkout.commit(name):
            return name
    branches = checkout.git.text("for-each-ref", "--format=%(refname:short)", "refs/heads").split()
    branches = [name for name in branches if not name.startswith("burnish/")]
    if len(branches) == 1:
        return branches[0]
    raise BurnishError("cannot tell which branch is the default; pass --base BRANCH")


def named_commit(checkout: Checkout, name: str) -> str:
    commit = checkout.commit(name) or checkout.commit(f"origin/{name}")
    if not commit:
        raise BurnishError(f'there is no branch or commit "{name}"; check the name, or fetch it')
    return commit


def merge_base(checkout: Checkout, head: tuple[str, str], base: tuple[str, str]) -> str:
    """Each of the two is a name for the user and its commit."""
    found = checkout.git_into_clone.maybe("merge-base", head[1], base[1])
    if found:
        return found
    shallow = checkout.git.text("rev-parse", "--is-shallow-repository") == "true"
    cause = 'this clone is shallow; run "git fetch --unshallow" or' if shallow else "they share no history;"
    raise BurnishError(f"no merge base between {head[0]} and {base[0]}: {cause} pass --base")


def remotes(checkout: Checkout) -> dict[str, str]:
    """Each remote's `owner/name`, the one that pull requests most likely go to first."""
    rows = (checkout.git.maybe("config", "--get-regexp", r"^remote\..*\.url$") or "").splitlines()
    urls = {
        key.removeprefix("remote.").removesuffix(".url"): url for key, _, url in (row.partition(" ") for row in rows)
    }
    order = sorted(urls, key=lambda name: (name != "upstream", name != "origin"))
    paths = {name: urlsplit(urls[name]).path.rstrip("/").removesuffix(".git") for name in order}
    return {name: "/".join(re.split("[:/]", path)[-2:]) for name, path in paths.items()}


def fetch_privately(checkout: Checkout, remote: str, wanted: dict[str, str]) -> None:
    """Get each ref whose commit is missing into the private clone, moving none of the user's refs."""
    refs = [ref for ref, commit in wanted.items() if not checkout.clone.has(commit)]
    if not refs:
        return
    options = (
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-write-commit-graph",
        "--no-recurse-submodules",
        "--no-prune",
    )
    try:
        checkout.git_into_clone("fetch", *options, "--refmap=", "--", remote, *refs)
    except GitError as error:
        raise BurnishError(f"cannot fetch the pull request from {remote} ({error}); fetch it yourself first") from error
    if missing := [commit for commit in wanted.values() if not checkout.clone.has(commit)]:
        raise BurnishError(
            f"{remote} does not have commit {missing[0][:12]}; if the pull request has just moved, try again"
        )
