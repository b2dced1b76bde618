"""A run's pull request: opening it, bringing it up to date, and what teammates ask for on it."""

import os
import subprocess
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from burnish.activities.rendering import quoted
from burnish.content.text import count
from burnish.core.progress import Next, Status
from burnish.core.record import LONGEST_NOTE
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.delivery import private_work, starting_commit
from burnish.github.api import Api, GitHubProject
from burnish.github.pulls import Pull, PullFacts, Thread, main_project, mark, parsed, projects_of, remote_of
from burnish.runs.describing import pull_request_parts
from burnish.runs.lookup import checkout_for
from burnish.runs.results import finished_view, restore_branch
from burnish.runs.start.continuing import continue_run
from burnish.runs.start.launch import Started
from burnish.runs.start.previous_run import PreviousRun
from burnish.runs.start.target import default_branches
from burnish.store.runs import RunStore
from burnish.tickets import is_url
from burnish.workflows.registry import REVIEW

_NOTED = "pull-request"


class Published(BaseModel):
    run: str
    dry_run: bool
    url: str | None = None
    number: int | None = None
    is_new: bool
    remote: str
    branch: str
    base: str
    draft: bool
    commits: list[str]
    title: str
    body: str
    warnings: list[str] = []


def pull_of(store: RunStore, checkout: Checkout, *, or_its_branchs: bool = False) -> Pull | None:
    """The one that its chain opened or reviewed. A crash may have kept it from noting a later one that it opened."""
    start = store.record.origin.branch or ""
    noted = (run.read(_NOTED) for run in (store, *(RunStore(link.run) for link in reversed(store.record.chain))))
    name = next(filter(None, noted), b"").decode() or (start if is_url(start) else None)
    if (known := Pull.named(checkout, name) if name else None) and not known.is_closed:
        return known
    project, (_, fork) = main_project(checkout), _push_remote(checkout)
    for branch in [*_own_branches(store), *([start] if start and or_its_branchs and not is_url(start) else [])]:
        if pull := Pull.from_branch(project, f"{fork.owner}:{branch}"):
            return pull
    followed = RunStore(start.removeprefix("burnish/")) if start.startswith("burnish/") else None
    return known or (pull_of(followed, checkout) if followed and followed.exists else None)


def _own_branches(store: RunStore) -> list[str]:
    return [store.record.branch, *(f"burnish/{link.run}" for link in reversed(store.record.chain))]


def _push_remote(checkout: Checkout) -> tuple[str, GitHubProject]:
    projects = projects_of(checkout)
    names = [checkout.git.maybe("config", "remote.pushDefault"), "origin", *projects]
    return next((name, projects[name]) for name in names if name and name in projects)


def publish(store: RunStore, folder: Path, *, base: str | None, with_uncommitted: bool, dry_run: bool) -> Published:
    view, checkout = finished_view(store), checkout_for(store, folder)
    title, about, checks = pull_request_parts(store, view)
    body = about + "\n" + mark("text", _digest(about, checks)) + checks
    if checkout.clone.tree_of(tip := _present_tip(store, checkout)) != view.tree:
        raise BurnishError(f'{view.branch} has changed since it was checked; run "{Next.CONTINUE.of(store.id)}" first')
    if pull := pull_of(store, checkout, or_its_branchs=view.workflow == REVIEW.name):
        pull.fetch(checkout, with_base=False)
    if pull and not pull.is_closed:
        remote, branch = _remote_to_add_to(pull, checkout, tip, store.id), pull.facts.head.ref
        base, public = pull.facts.base.ref, pull.facts.head.sha
    elif pull and _is_in(checkout, tip, pull.facts.head.sha):
        raise _closed(pull, store.id)
    else:
        pull, (remote, _), branch = None, _push_remote(checkout), view.branch or store.record.branch
        base, public = _base_for(store, checkout, base)
    commits = checkout.git_into_clone.text("log", "--reverse", "--format=%h %s", f"{public}..{tip}", "--").splitlines()
    if not (pull or commits):
        raise BurnishError(f"{store.id} has nothing that {base} lacks, so there is nothing to publish")
    may_go = with_uncommitted or _is_in(checkout, starting_commit(store.record), public)
    if not may_go and (private := private_work(store.record, checkout, public)):
        raise BurnishError(
            f"{store.id} started from {' and '.join(private)}, and this would publish it; "
            f'pass --include-uncommitted, or take the change alone with "burnish apply {store.id} --commit"'
        )
    where = {"remote": remote, "branch": branch, "base": base, "commits": commits, "title": title, "body": body}
    done = Published(run=store.id, dry_run=dry_run, is_new=not pull, draft=view.status is not Status.PASSED, **where)
    if pull:
        done.url, done.number = pull.facts.html_url, pull.number
    if dry_run:
        return done
    (api := pull.api if pull else Api(main_project(checkout))).require_login()
    if pull:
        _update(pull, checkout, tip, done, is_own=branch in _own_branches(store))
    store.write(_NOTED, pull.url if pull else _open(api, checkout, tip, done))
    return done


def _closed(pull: Pull, run: str) -> BurnishError:
    return BurnishError(
        f'pull request {pull.number} is closed; reopen it, or add to the work with "{Next.CONTINUE.of(run)} TEXT", '
        "which gets a new one"
    )


def _digest(*parts: str) -> str:
    return sha256("".join("".join(parts).split()).encode()).hexdigest()[:12]


def _is_unedited(body: str) -> bool:
    about, _, rest = body.partition("<!-- burnish text ")
    digest, _, checks = rest.partition(" -->")
    return digest == _digest(about, checks)


def _present_tip(store: RunStore, checkout: Checkout) -> str:
    """The user may have squashed, reworded or signed the branch."""
    restore_branch(store)
    branch = outcome.branch if (outcome := store.outcome()) else None
    if not (branch and (tip := checkout.commit(f"refs/heads/{branch}"))):
        raise BurnishError(f'{store.id} has no branch; see "burnish status {store.id}"')
    checkout.clone.sync(checkout.git)
    return tip


def _is_in(checkout: Checkout, commit: str, history: str) -> bool:
    return checkout.git_into_clone.maybe("merge-base", commit, history) == commit


def _base_for(store: RunStore, checkout: Checkout, named: str | None) -> tuple[str, str]:
    """The branch, and its last known commit. A review's own branch is part of the change, and so is no base."""
    remote, record = next(iter(projects_of(checkout))), store.record
    own = record.settings.base if record.workflow == REVIEW.name else record.origin.branch
    for name in filter(None, [named] if named else [own, default_branches(checkout)[0]]):
        name = name.partition("/")[2] if checkout.commit(f"refs/remotes/{name}") else name
        if commit := checkout.commit(f"refs/remotes/{remote}/{name}"):
            return name, commit
    raise BurnishError(f'{remote} is not known to have {named or "a default branch"}; run "git fetch", or pass --base')


def _remote_to_add_to(pull: Pull, checkout: Checkout, tip: str, run: str) -> str:
    head, name = pull.facts.head, f"pull request {pull.number}"
    by_hand = f'take the change with "{Next.APPLY.of(run)} --commit", and push it yourself'
    remote = remote_of(checkout, head.repo.full_name if head.repo else pull.api.project.name)
    if not remote or (head.repo and head.ref == head.repo.default_branch):
        where = f"the default branch {head.ref}" if remote else "a fork that is no remote of yours"
        raise BurnishError(f"{name} comes from {where}; {by_hand}")
    if not _is_in(checkout, head.sha, tip):
        raise BurnishError(
            f'{name} has commits that {run} lacks, and nothing is overwritten; "{Next.CONTINUE.of(run)} --comments" '
            "goes on from them"
        )
    return remote


def _push(checkout: Checkout, tip: str, done: Published) -> None:
    """With the user's own git, credentials and hooks, but for the hook that would review it again."""
    command = ["git", "push", "--quiet", "--no-follow-tags", "--", done.remote, f"{tip}:refs/heads/{done.branch}"]
    skipping = os.environ | {"SKIP": f"{os.environ.get('SKIP', '')},burnish"}
    if subprocess.run(command, cwd=checkout.root, env=skipping, stdout=2).returncode:
        raise BurnishError(f"git did not push to {done.remote}, for the reason above; nothing was published")


def _open(api: Api, checkout: Checkout, tip: str, done: Published) -> str:
    _push(checkout, tip, done)
    fork = _push_remote(checkout)[1]
    head = done.branch if fork == api.project else f"{fork.owner}:{done.branch}"
    asked = done.model_dump(include={"title", "body", "base", "draft"}) | {"head": head}
    try:
        answer = api.send("POST", "/pulls", asked)
    except BurnishError as error:
        raise BurnishError(f"{done.branch} is pushed, but {error}; running this again repeats nothing") from error
    facts = parsed(PullFacts, answer)
    done.url, done.number = facts.html_url, facts.number
    return api.project.pull_url(facts.number)


def _update(pull: Pull, checkout: Checkout, tip: str, done: Published, *, is_own: bool) -> None:
    """Work that did not pass is never on a pull request that can be merged, even for a moment."""
    facts = pull.facts
    done.draft &= is_own or bool(done.commits)  # A review that adds nothing has no say in that.
    if done.draft and not facts.draft:
        pull.api.mutate("convertPullRequestToDraft", "pullRequestId", facts.node_id)
    if done.commits:
        _push(checkout, tip, done)
    is_news = bool(done.commits)
    if is_own and facts.body != done.body.strip():
        if _is_unedited(facts.body):
            is_news = True
            pull.api.send("PATCH", f"/pulls/{pull.number}", {"body": done.body})
        else:
            done.warnings.append(f'Its text was edited, so it is left; "burnish report {done.run} --format pr" is new.')
    if facts.draft and not done.draft and is_own and is_news:
        pull.api.mutate("markPullRequestReadyForReview", "pullRequestId", facts.node_id)
    else:
        done.draft |= facts.draft


def continue_with_comments(earlier: PreviousRun, text: str | None, flags: Mapping[str, Any]) -> Started:
    store, checkout = earlier.store, earlier.checkout
    if not (pull := pull_of(store, checkout, or_its_branchs=True)):
        raise BurnishError(f'{store.id} has no pull request; "burnish pr {store.id}" opens one')
    if pull.is_closed:
        raise _closed(pull, store.id)
    pull.fetch(checkout, with_base=False)
    asked, warnings = _asked_on(pull, given="".join(note.text for note in store.notes.all()))
    gist = None
    if asked:
        gist = "\n\n".join(filter(None, [f"Address the comments on pull request {pull.number}", text]))
        text = "\n\n".join([gist, "Do what they ask of the code, and nothing else.", *asked])
    elif not text and _is_in(checkout, pull.facts.head.sha, _present_tip(store, checkout)):
        raise BurnishError("; ".join([f"pull request {pull.number} has nothing new for {store.id}", *warnings]))
    started = continue_run(earlier, text, flags, pull=(pull.url, pull.facts.head.sha), gist=gist)
    started.store.write(_NOTED, pull.url)
    started.facts.extend([("Comments", count(len(asked), "thread")), *(("Warning", one) for one in warnings)])
    return started


def _asked_on(pull: Pull, given: str) -> tuple[list[str], list[str]]:
    """The threads that are new, and what was left out. Anyone may comment, so only teammates' words become a task."""
    threads = [one for one in pull.threads if not one.is_resolved]
    threads += [Thread([one]) for one in pull.reviews() if one.state == "CHANGES_REQUESTED" and one.body]
    for what, why in pull.unread.items():
        raise BurnishError(f"GitHub does not tell {what} ({why})")
    others = {one.author for thread in threads for one in thread.comments if not (one.is_a_teammates or one.marks)}
    asked: list[str] = []
    warnings = [f"{name} is not a member or collaborator, and is ignored" for name in sorted(others)]
    for thread in threads:
        theirs = [one for one in thread.comments if one.is_a_teammates]
        finding = [thread.first] if thread.first.marks else []
        # Its line moves with each push, and another thread may have the same words.
        said = f"{Thread([*finding, *theirs]).text[-LONGEST_NOTE // 2 :]}\n(id {thread.first.id})" if theirs else ""
        if not said or said in given:
            continue
        if sum(map(len, asked)) + len(said) > LONGEST_NOTE * 0.8:
            return asked, [*warnings, "not all of the threads fit one task; pass --comments again afterwards"]
        asked.append(quoted(f"{thread.first.path}:{thread.line or 1}\n{said}" if thread.first.path else said, "thread"))
    return asked, warnings
