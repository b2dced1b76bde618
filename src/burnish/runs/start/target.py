"""What review-loop is to review, and what that change is for."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from burnish.content.ids import TreeId
from burnish.content.sizes import COMMIT_MESSAGE_BYTES, COMMIT_MESSAGES
from burnish.content.text import one_line, storable
from burnish.core.progress import Next
from burnish.core.record import RunRecord
from burnish.documents import within_limit
from burnish.errors import BurnishError
from burnish.git import changes
from burnish.git.checkout import Checkout
from burnish.git.clone import Clone
from burnish.git.command import GitError
from burnish.git.delivery import Delivery
from burnish.runs.describing import COMMIT_LABEL, task_of
from burnish.runs.lookup import checkout_for, find_run, open_checkout
from burnish.runs.results import finished_view
from burnish.runs.start.previous_run import PreviousRun
from burnish.settings import load_settings
from burnish.tickets import is_url, load_ticket
from burnish.workflows.registry import PLAN, REVIEW
from burnish.workflows.review_loop.finding import Entry
from burnish.workflows.review_loop.record import ReviewResult
from burnish.workflows.review_loop.submissions import WHOLE_CHANGE
from burnish.workflows.reviewed_edit.models import EditResult

if TYPE_CHECKING:
    from burnish.github.api import Thread

_USUAL_DEFAULTS = ("main", "master", "develop", "trunk")


def default_branches(checkout: Checkout) -> list[str]:
    """The default branch's remote copies. The local one may be behind them, and counts only if there are none."""
    git, names = checkout.git, list(remotes_of(checkout)) or ["origin"]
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


def remotes_of(checkout: Checkout) -> dict[str, str]:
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
    checkout = open_checkout(folder)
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
    head = named_commit(checkout, name) if name else checkout.commit("HEAD")
    if head is None:
        raise BurnishError("this repository has no commits, so there is no base to review against; commit one first")
    bases = [(one, named_commit(checkout, one)) for one in ([base] if base else default_branches(checkout))]
    base, merge_base = nearest_merge_base(checkout, (name or "HEAD", head), bases)
    switch = [shlex.join(["git", "switch", name])] if name and head != checkout.commit("HEAD") else []
    return Target(
        name or checkout.branch() or head[:10], head, base, merge_base, is_checkout=not name, before_applying=switch
    )


def _pull_request(checkout: Checkout, name: str, base: str | None) -> Target:
    from burnish.github.api import item_at, project_at, pull_request

    remotes = remotes_of(checkout)
    projects = {
        remote: project
        for remote, url in remotes.items()
        if (project := project_at(url) or project_at(rewritten_url(checkout, remote)))
    }
    own_server = "for a server of your own, set GITHUB_API_URL=https://HOST/api/v3"
    if is_url(name):
        if not (item := item_at(name)) or item.kind != "pull":
            raise BurnishError(f"{name} is not a GitHub pull request; {own_server}")
        project, number = item.project, item.number
    elif projects:
        project, number = next(iter(projects.values())), int(name.removeprefix("#"))
    else:
        raise BurnishError(
            f"this repository has no remote on GitHub to find pull request {name} on; pass its URL, or {own_server}"
        )
    try:
        pull = pull_request(project, number)
    except (KeyError, TypeError, AttributeError) as error:
        raise BurnishError("the server did not answer with a pull request; check GITHUB_API_URL") from error
    remote = next((one for one in projects if projects[one].is_same(project)), next(iter(remotes), "origin"))
    wanted = {f"refs/pull/{number}/head": pull.head} | ({} if base else {f"refs/heads/{pull.base_branch}": pull.base})
    fetch_pull_request(checkout, remote, wanted)
    against = (base, named_commit(checkout, base)) if base else (pull.base_branch, pull.base)
    base, merge_base = nearest_merge_base(checkout, (f"pull request {number}", pull.head), [against])
    target = Target(f"PR {number}", pull.head, base, merge_base, is_pull_request=True)
    target.description, target.unread = pull.description, pull.unread
    target.findings = [_inherited(number, thread) for number, thread in enumerate(pull.comments, start=1)]
    target.before_applying = [f"gh pr checkout {number}"] if pull.head != checkout.commit("HEAD") else []
    return target


def _after(checkout: Checkout, run: str, name: str | None, base: str | None) -> Target:
    store = find_run(run, checkout.root)
    earlier, outcome = finished_view(store), store.outcome()
    record = store.record.for_ending(outcome.ending if outcome else 1)
    checkout_for(store, checkout.root)
    if outcome:
        Delivery(store, again=True).branch(outcome)
    review = ReviewResult.of(earlier)
    if record.workflow == REVIEW.name and not review:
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
    target.must_be_green = record.workflow not in (PLAN.name, REVIEW.name) or bool(review and review.must_be_green)
    ledger = PreviousRun(store).findings
    target.findings += _open_objections(EditResult.of(earlier), earlier.tree)
    known = {entry.identity for entry in ledger}
    for comment in (comment for comment in target.findings if comment.identity not in known):
        ledger.append(comment.model_copy(update={"id": f"F{len(ledger) + 1}"}))
    target.findings, target.judged_tree = ledger, earlier.tree
    target.description = target.description or (review.description if review else "")
    return target


def _open_objections(edit: EditResult | None, tree: TreeId) -> list[Entry]:
    """What an edit's reviewers held against it. A failed verify needs no entry, since the loop runs that itself."""
    last = edit.last_version if edit else None
    objections = last.model_copy(update={"verify": None}).objections if last and last.tree == tree else []
    return [Entry(id="", source="inherited", path=WHOLE_CHANGE, severity="major", claim=claim) for claim in objections]


def stated_intent(text: str | None, ticket: str | None) -> str:
    if text is not None and not text.strip():
        raise BurnishError("--intent is empty; say what the change is for")
    said = [within_limit(storable(text), "--intent")] if text else []
    return "\n\n".join(one.strip() for one in [*said, *([load_ticket(ticket)] if ticket is not None else [])])


def whole_intent(clone: Clone, target: Target, stated: str) -> str:
    inherited = _of_the_earlier_run(target)
    messages = [message for message in _commit_messages(clone, target.base, target.head) if message not in inherited]
    said = ["" if stated in inherited else stated, inherited, *(COMMIT_LABEL + one for one in messages)]
    return "\n\n".join(filter(None, said))


def _of_the_earlier_run(target: Target) -> str:
    if target.earlier:
        store = find_run(target.earlier.id)
        view = finished_view(store)
        if (review := ReviewResult.of(view)) and review.intent:
            with suppress(BurnishError):  # Its texts may have been freed.
                return store.get(review.intent)
        return task_of(store, view) or ""
    return ""


def _commit_messages(clone: Clone, base: str, head: str) -> list[str]:
    """Those of the change, oldest first. An earlier run's base is a tree, which may be that of no commit."""
    since = changes.commit_with(clone, TreeId(base), head) if clone.tree_of(base) == base else base
    entries = changes.log(clone, head, since=since, most=COMMIT_MESSAGES) if since else []
    return [entry.message.strip()[:COMMIT_MESSAGE_BYTES] for entry in reversed(entries)]


def _inherited(number: int, thread: "Thread") -> Entry:
    return Entry(
        id=f"F{number}",
        source="inherited",
        path=thread.path or WHOLE_CHANGE,
        line=thread.line,
        severity="minor",
        claim=one_line(thread.opening, 300) or "(no text)",
        failure=thread.whole,
    )
