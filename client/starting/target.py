"""What review-loop is to review."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adapters.git import targets
from adapters.git.checkout import Checkout
from adapters.sources.tickets import is_url
from adapters.storage.home import open_home
from client.lookup import find_run
from client.results import finished_view, require_same_repository
from client.settings import load_settings
from client.starting.earlier import Earlier
from domain.edit.details import EditResult
from domain.errors import BurnishError
from domain.review.details import ReviewResult
from domain.review.entry import Entry
from domain.review.findings import WHOLE_CHANGE
from domain.run import RunRecord, TreeId
from domain.run.next_steps import Next


@dataclass
class Target:
    name: str
    head: str
    base_name: str
    base: str
    """A commit, or the tree that an earlier run compared against."""
    is_checkout: bool = False
    description: str = ""
    is_pull_request: bool = False
    must_be_green: bool = False
    before_applying: list[str] = field(default_factory=list)
    follows_fixes: bool = False
    findings: list[Entry] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    """What GitHub would not tell of a pull request."""
    judged_tree: TreeId | None = None
    """The tree that an earlier run's findings were last judged on."""
    earlier: RunRecord | None = None


def find_target(folder: Path, name: str | None, after: str | None, flags: Mapping[str, Any]) -> Target:
    open_home()
    checkout = Checkout.containing(folder)
    checkout.require_no_conflicts()
    checkout.require_nothing_half_done()
    checkout.clone.sync(checkout.git)
    base = load_settings(flags, None).base
    if after:
        return _after(checkout, after, name, base)
    return _named(checkout, name, base)


def _named(checkout: Checkout, name: str | None, base: str | None) -> Target:
    if name and (is_url(name) or name.removeprefix("#").isdecimal()):
        return _pull_request(checkout, name, base)
    head = targets.named_commit(checkout, name) if name else checkout.commit("HEAD")
    if head is None:
        raise BurnishError("this repository has no commits, so there is no base to review against; commit one first")
    bases = [
        (one, targets.named_commit(checkout, one)) for one in ([base] if base else targets.default_branches(checkout))
    ]
    base, merge_base = targets.nearest_merge_base(checkout, (name or "HEAD", head), bases)
    switch = [shlex.join(["git", "switch", name])] if name and head != checkout.commit("HEAD") else []
    return Target(
        name or checkout.branch() or head[:10], head, base, merge_base, is_checkout=not name, before_applying=switch
    )


def _pull_request(checkout: Checkout, name: str, base: str | None) -> Target:
    from adapters.sources import github

    remotes = targets.remotes(checkout)
    projects = {
        remote: project
        for remote, url in remotes.items()
        if (project := github.project_at(url) or github.project_at(targets.rewritten_url(checkout, remote)))
    }
    own_server = "for a server of your own, set GITHUB_API_URL=https://HOST/api/v3"
    if is_url(name):
        if not (item := github.item_at(name)) or item.kind != "pull":
            raise BurnishError(f"{name} is not a GitHub pull request; {own_server}")
        project, number = item.project, item.number
    elif projects:
        project, number = next(iter(projects.values())), int(name.removeprefix("#"))
    else:
        raise BurnishError(
            f"this repository has no remote on GitHub to find pull request {name} on; pass its URL, or {own_server}"
        )
    try:
        pull = github.pull_request(project, number)
    except (KeyError, TypeError, AttributeError) as error:
        raise BurnishError("the server did not answer with a pull request; check GITHUB_API_URL") from error
    remote = next((one for one in projects if projects[one].is_same(project)), next(iter(remotes), "origin"))
    wanted = {f"refs/pull/{number}/head": pull.head} | ({} if base else {f"refs/heads/{pull.base_branch}": pull.base})
    targets.fetch_pull_request(checkout, remote, wanted)
    against = (base, targets.named_commit(checkout, base)) if base else (pull.base_branch, pull.base)
    base, merge_base = targets.nearest_merge_base(checkout, (f"pull request {number}", pull.head), [against])
    target = Target(f"PR {number}", pull.head, base, merge_base, is_pull_request=True)
    target.description, target.findings, target.unread = pull.description, pull.comments, pull.unread
    target.before_applying = [f"gh pr checkout {number}"] if pull.head != checkout.commit("HEAD") else []
    return target


def _after(checkout: Checkout, run: str, name: str | None, base: str | None) -> Target:
    store = find_run(run)
    earlier, outcome = finished_view(store), store.outcome()
    record = store.record.for_ending(outcome.ending if outcome else 1)
    require_same_repository(store, checkout)
    review = ReviewResult.within(earlier.details)
    if record.workflow == "ReviewLoop" and not review:
        raise BurnishError(f'{store.id} ended without saving its ledger; run "{Next.CONTINUE.of(store.id)}"')
    if name or base:
        target = _named(checkout, name or record.branch, base)
    elif head := checkout.commit(f"refs/heads/{record.branch}"):
        target = Target(record.branch, head, f"the base of {store.id}", review.base if review else record.origin.tree)
    else:
        raise BurnishError(f"the branch {record.branch} is gone; name the branch to review as well as --after")

    if not name:
        own = [Next.APPLY.of(store.id)] if earlier.tree != record.origin.tree else []
        target.before_applying = [*(review.before_applying if review else []), *own]
        target.follows_fixes = bool(own or (review and review.follows_fixes))
    target.earlier = record
    target.is_pull_request |= bool(review and review.is_pull_request)
    target.must_be_green = record.workflow in ("ReviewedEdit", "Deliver", "Recipe") or bool(
        review and review.must_be_green
    )
    ledger = Earlier(store).findings
    target.findings += _open_objections(EditResult.within(earlier.details), earlier.tree)
    known = {entry.identity for entry in ledger}
    for comment in (comment for comment in target.findings if comment.identity not in known):
        ledger.append(comment.model_copy(update={"id": f"F{len(ledger) + 1}"}))
    target.findings, target.judged_tree = ledger, earlier.tree
    target.description = target.description or (review.description if review else "")
    return target


def _open_objections(edit: EditResult | None, tree: TreeId) -> list[Entry]:
    """What an edit's reviewers held against it. A failed verify needs no entry, since the loop runs that itself."""
    last = edit.standing if edit else None
    objections = last.model_copy(update={"verify": None}).objections if last and last.tree == tree else []
    return [Entry(id="", source="inherited", path=WHOLE_CHANGE, severity="major", claim=claim) for claim in objections]
