"""Which two commits a review compares."""

from collections.abc import Sequence

from adapters.git.checkout import Checkout
from adapters.git.command import GitError
from domain.errors import BurnishError

_USUAL_DEFAULTS = ("main", "master", "develop", "trunk")


def default_branches(checkout: Checkout) -> list[str]:
    """The default branch's remote copies. The local one may be behind them, and counts only if there are none."""
    git, names = checkout.git, list(remotes(checkout)) or ["origin"]
    rows = git.text("for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes").split("\n")
    refs = {ref: target for ref, _, target in (row.partition(" ") for row in rows)}

    def copies(branch: str) -> list[str]:
        return [f"{remote}/{branch}" for remote in names if f"refs/remotes/{remote}/{branch}" in refs]

    # Any other remote may be a teammate's clone, whose HEAD is whatever they work on.
    pointed_at = [
        target.removeprefix(f"refs/remotes/{remote}/")
        for remote in [name for name in names if name in ("upstream", "origin")] or names[:1]
        if (target := refs.get(f"refs/remotes/{remote}/HEAD"))
    ]
    if found := [copy for branch in dict.fromkeys(pointed_at) for copy in copies(branch)]:
        return found
    local = [ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/")]
    local = [branch for branch in local if not branch.startswith("burnish/")]
    configured = git.maybe("config", "init.defaultBranch")
    for branch in (*filter(None, [configured]), *_USUAL_DEFAULTS, *(local if len(local) == 1 else [])):
        if copies(branch) or branch in local:
            return copies(branch) or [branch]
    raise BurnishError("cannot tell which branch is the default; pass --base BRANCH")


def named_commit(checkout: Checkout, name: str) -> str:
    commit = checkout.commit(name) or checkout.commit(f"origin/{name}")
    if not commit:
        raise BurnishError(f'there is no branch or commit "{name}"; check the name, or fetch it')
    return commit


def nearest_merge_base(checkout: Checkout, head: tuple[str, str], bases: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """Each of these, and the answer, is a name for the user and a commit."""
    git = checkout.git_into_clone
    if found := [(name, shared) for name, commit in bases if (shared := git.maybe("merge-base", head[1], commit))]:
        return min(found, key=lambda base: int(git.text("rev-list", "--count", f"{base[1]}..{head[1]}")))
    shallow = checkout.git.text("rev-parse", "--is-shallow-repository") == "true"
    cause = 'this clone is shallow; run "git fetch --unshallow" or' if shallow else "they share no history;"
    raise BurnishError(f"no merge base between {head[0]} and {bases[0][0]}: {cause} pass --base")


def remotes(checkout: Checkout) -> dict[str, str]:
    """Each remote's URL, the one that pull requests most likely go to first."""
    rows = (checkout.git.maybe("config", "--get-regexp", r"^remote\..*\.url$") or "").splitlines()
    urls = {
        key.removeprefix("remote.").removesuffix(".url"): url for key, _, url in (row.partition(" ") for row in rows)
    }
    return {name: urls[name] for name in sorted(urls, key=lambda name: (name != "upstream", name != "origin"))}


def rewritten_url(checkout: Checkout, remote: str) -> str:
    """After the user's `insteadOf` rules."""
    return checkout.git.text("ls-remote", "--get-url", "--", remote)


def fetch_pull_request(checkout: Checkout, remote: str, wanted: dict[str, str]) -> None:
    """Get each ref whose commit is missing. A partial clone gets their files too, since a branch will hold them."""
    refs = [ref for ref, commit in wanted.items() if not checkout.clone.has(commit)]
    if not refs:
        return
    try:
        checkout.fetch_privately(remote, refs, "fetch", "--no-filter")
    except GitError as error:
        raise BurnishError(f"cannot fetch the pull request from {remote} ({error}); fetch it yourself first") from error
    if missing := [commit for commit in wanted.values() if not checkout.clone.has(commit)]:
        raise BurnishError(
            f"{remote} does not have commit {missing[0][:12]}; if the pull request has just moved, try again"
        )
