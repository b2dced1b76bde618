"""What review-loop is to review, and what that change is for."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from burnish.content.ids import TreeId
from burnish.content.text import one_line, storable
from burnish.core.record import RunRecord
from burnish.documents import within_limit
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.github.pulls import Pull, Thread
from burnish.runs.lookup import find_run, open_checkout
from burnish.runs.results import restore_branch
from burnish.tickets import is_url, load_ticket
from burnish.workflows.review_loop.finding import INHERITED, Entry
from burnish.workflows.review_loop.submissions import WHOLE_CHANGE

_USUAL_DEFAULTS = ("main", "master", "develop", "trunk")


def default_branches(checkout: Checkout) -> list[str]:
    """The default branch's remote copies. The local one may be behind them, and counts only if there are none."""
    git, names = checkout.git, list(checkout.remotes()) or ["origin"]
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


@dataclass
class Target:
    name: str
    head: str
    base_name: str
    base: str
    """A commit, or the tree that an earlier run compared against."""
    branch: str | None = None
    """As `Origin` has it."""
    is_checkout: bool = False
    description: str = ""
    is_pull_request: bool = False
    must_be_green: bool = False
    before_applying: list[str] = field(default_factory=list)
    follows_fixes: bool = False
    assumptions: list[str] = field(default_factory=list)
    findings: list[Entry] = field(default_factory=list)
    posted: list[Entry] = field(default_factory=list)
    base_tip: str | None = None
    """Of a pull request's base branch."""
    unread: dict[str, str] = field(default_factory=dict)
    """What GitHub would not tell of a pull request."""
    judged_tree: TreeId | None = None
    """The tree that an earlier run's findings were last judged on."""
    earlier: RunRecord | None = None
    earlier_intent: str = ""


def is_pull_request(name: str) -> bool:
    return is_url(name) or name.removeprefix("#").isdecimal()


def find_target(folder: Path, name: str | None, base: str | None) -> Target:
    checkout = open_checkout(folder)
    checkout.require_no_conflicts()
    checkout.require_nothing_half_done()
    if name and name.startswith("burnish/") and not checkout.commit(name):
        with suppress(BurnishError):
            restore_branch(find_run(name, checkout.root))
    head = checkout.commit("HEAD")
    checkout.clone.sync(checkout.git)
    if name and is_pull_request(name):
        return _pull_request(checkout, name, base)
    tip = named_commit(checkout, name) if name else head
    if tip is None:
        raise BurnishError("this repository has no commits, so there is no base to review against; commit one first")
    target = Target(name or checkout.branch() or tip[:10], tip, *fork_point(checkout, (name or "HEAD", tip), base))
    target.is_checkout, target.branch = not name, checkout.branch()
    if name and name != "HEAD":
        is_branch = any(checkout.commit(f"refs/{kind}/{name}") for kind in ("heads", "remotes", "remotes/origin"))
        target.branch = name if is_branch else tip
        target.before_applying = [shlex.join(["git", "switch", name])] if tip != head else []
    return target


def fork_point(checkout: Checkout, head: tuple[str, str], base: str | None) -> tuple[str, str]:
    names = [base] if base else default_branches(checkout)
    return nearest_merge_base(checkout, head, [(one, named_commit(checkout, one)) for one in names])


def _pull_request(checkout: Checkout, name: str, base: str | None) -> Target:
    pull = Pull.named(checkout, name)
    pull.fetch(checkout, with_base=not base)
    number, head = pull.number, pull.facts.head.sha
    against = (base, named_commit(checkout, base)) if base else (pull.facts.base.ref, pull.facts.base.sha)
    target = Target(f"PR {number}", head, *nearest_merge_base(checkout, (f"pull request {number}", head), [against]))
    target.is_pull_request, target.branch, target.base_tip = True, pull.url, against[1]
    target.description, target.unread = pull.facts.description, pull.unread
    target.findings = [_entry(f"F{n}", thread) for n, thread in enumerate(pull.objections(), start=1)]
    target.posted = [_entry(thread.first.marks[1], thread) for thread in pull.own_threads]
    target.before_applying = [f"gh pr checkout {number}"] if head != checkout.commit("HEAD") else []
    return target


def _entry(name: str, thread: Thread) -> Entry:
    path, claim = thread.first.path or WHOLE_CHANGE, one_line(thread.first.text, 300) or "(no text)"
    failure = "" if thread.first.marks else thread.text
    return Entry(id=name, source=INHERITED, path=path, line=thread.line, severity="minor", claim=claim, failure=failure)


def stated_intent(text: str | None, ticket: str | None) -> str:
    if text is not None and not text.strip():
        raise BurnishError("--intent is empty; say what the change is for")
    said = [within_limit(storable(text), "--intent")] if text else []
    return "\n\n".join(one.strip() for one in [*said, *([load_ticket(ticket)] if ticket is not None else [])])
