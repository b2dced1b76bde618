"""`burnish comment`: a review loop's confirmed findings as one review of a pull request.

All that is remembered of earlier postings is in the marks of their comments, so any clone or CI job can post next.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from burnish.activities.rendering import render
from burnish.content.file_kinds import is_test
from burnish.content.markdown import block, fence_for
from burnish.content.text import count, listing, printable
from burnish.core.progress import Status
from burnish.core.view import RunView
from burnish.environment import hide_keys_of, redact
from burnish.errors import BurnishError
from burnish.git.changes import changed_paths, commit_with, file_patches
from burnish.git.checkout import Checkout
from burnish.git.clone import Tree
from burnish.git.command import literal
from burnish.git.packs import fetch_checkpoints
from burnish.github.pulls import Pull, Thread, mark
from burnish.runs.describing import LONGEST_ON_GITHUB, published
from burnish.runs.lookup import checkout_for
from burnish.runs.publishing import pull_of
from burnish.runs.results import finished_view
from burnish.store.runs import RunStore
from burnish.web import HttpRefusal
from burnish.workflows.review_loop.activities import text_at
from burnish.workflows.review_loop.finding import BY_NOTE, BY_VERIFY, INHERITED, Entry, State
from burnish.workflows.review_loop.record import ReviewResult

_MOST_SUGGESTED_LINES = 30


class Commented(BaseModel):
    run: str
    dry_run: bool
    url: str
    commit: str
    summary: str = ""
    comments: list[dict[str, Any]] = []
    """The new ones, as GitHub takes them."""
    already_posted: int = 0
    resolved: list[str] = []
    warnings: list[str] = []


class Hunk(NamedTuple):
    old: range
    new: range


def _hunks(patch: str) -> list[Hunk]:
    def lines(start: str, length: str) -> range:
        first = int(start) + (length == "0")  # Git gives an empty side the number of the line before it.
        return range(first, first + int(length or 1))

    headings = re.findall(r"(?m)^@@ -(\d+),?(\d*) \+(\d+),?(\d*)", patch)
    return [Hunk(lines(*heading[:2]), lines(*heading[2:])) for heading in headings]


@dataclass
class PlacedFinding:
    """A finding, placed on the commit that is commented on."""

    entry: Entry
    line: int | None
    place: str
    thread: Thread | None = None


def _code(text: str, limit: int) -> str:
    return block((hidden := redact(text))[:limit] + "…" * (len(hidden) > limit))


def comment(store: RunStore, folder: Path, name: str | None = None, *, dry_run: bool = False) -> Commented:
    view, checkout = finished_view(store), checkout_for(store, folder)
    if not (review := ReviewResult.of(view)):
        raise BurnishError(f'{store.id} had no review loop, so it has no findings; run "burnish review-loop" first')
    if view.status not in (Status.PASSED, Status.FAILED):
        raise BurnishError(f'{store.id} is {view.status}, and reached no verdict; run "burnish continue {store.id}"')
    pull = Pull.named(checkout, name) if name else pull_of(store, checkout, or_its_branchs=True)
    if not pull:
        raise BurnishError(f'{store.id} has no open pull request; name one with --pr, or open one with "burnish pr"')
    hide_keys_of(store.record.settings)
    return Review(store, view, review, checkout, pull, dry_run).post()


class Review:
    def __init__(
        self, store: RunStore, view: RunView, review: ReviewResult, checkout: Checkout, pull: Pull, dry_run: bool
    ) -> None:
        record, outcome, clone = store.record, store.outcome(), checkout.clone
        self.store, self.view, self.review, self.pull, self.clone = store, view, review, pull, clone
        commits = [one for part in (*record.chain, outcome) if part for one in part.commits]
        trees = [record.origin.tree, *(one.tree for one in commits)]
        fetch_checkpoints(store, trees)
        clone.sync(checkout.git)
        # A job may not be able to fetch a head that has moved, and a force-push may have dropped the one that it read.
        commit, base = record.origin.head if record.origin.branch == pull.url else None, None
        with suppress(*([BurnishError] if commit else [])):
            pull.fetch(checkout)
            pushed = (commit_with(clone, tree, pull.facts.head.sha) for tree in reversed(trees) if tree != review.base)
            commit = next(filter(None, pushed), commit)
            base = commit and checkout.git_into_clone.maybe("merge-base", commit, pull.facts.base.sha)
        if not commit:
            raise BurnishError(f"pull request {pull.number} lacks the code that {store.id} reviewed; push that first")
        self.tree = Tree(clone, clone.tree_of(commit))
        self.later = trees[len(trees) - trees[::-1].index(self.tree.id) :]
        patches = file_patches(clone, clone.tree_of(base or review.base), self.tree.id, ())
        self.shown = {one.file.path: _hunks(one.patch) for one in patches if not one.file.is_notebook}
        self.remarks = [self._placed(entry) for entry in review.findings if entry.source not in (INHERITED, BY_NOTE)]
        self.done = Commented(run=store.id, dry_run=dry_run, url=pull.facts.html_url, commit=commit)

    def _changes(self, old: str, new: str, path: str) -> list[Hunk]:
        return _hunks(self.clone.git.text("diff-tree", "-r", "-U0", old, new, *literal(path)))

    def _placed(self, entry: Entry) -> PlacedFinding:
        """A later round numbered the lines of the code as its fixes had left it."""
        line = entry.line if entry.line and entry.line > 0 else None
        if line and entry.confirmed_on not in (None, self.tree.id) and self.clone.has(str(entry.confirmed_on)):
            hunks = self._changes(str(entry.confirmed_on), self.tree.id, entry.file)
            shift = sum(len(one.new) - len(one.old) for one in hunks if one.old.stop <= line)
            line = None if any(line in one.old for one in hunks) else line + shift
        return PlacedFinding(entry, line, entry.place_key(text_at(self.tree, entry.file), line))

    def _is_there(self, entry: Entry) -> bool:
        """Confirmed, with no fix or one that the commit lacks."""
        is_unfixed = entry.repair.after in self.later if entry.repair else entry.confirmed_on == self.tree.id
        return entry.status is State.OPEN or (entry.status is State.FIXED and is_unfixed)

    def _version_of(self, path: str | None) -> str:
        return found.id[:12] if (found := self.tree.entry(path or "")) else "none"

    def post(self) -> Commented:
        threads = self.pull.own_threads
        self._find_threads(threads)
        confirmed = [one for one in self.remarks if self._is_there(one.entry)]
        self.done.already_posted = sum(one.thread is not None for one in confirmed)
        gone = list(filter(self._is_gone, threads)) if self.done.commit == self.pull.facts.head.sha else []
        if not self.done.dry_run:
            self.pull.api.require_login()
        try:
            self._send(confirmed, on_lines=True)
        except HttpRefusal as error:
            # GitHub's diff may differ from ours: it leaves out very large files, for one.
            if error.status != 422 or not self.done.comments:
                raise
            self._send(confirmed, on_lines=False)
        for thread in gone:
            self._resolve(thread)
        return self.done

    def _find_threads(self, threads: list[Thread]) -> None:
        """By the finding's words or the matcher's word, or else by its line: each review words a fault afresh."""
        for remark in self.remarks:
            same = (one for one in threads if one.first.marks[1] in (remark.entry.key, remark.entry.posted_as))
            remark.thread = next(same, None)
        for remark in sorted(self.remarks, key=lambda one: not self._is_there(one.entry)):
            free = (one for one in threads if one not in [other.thread for other in self.remarks])
            remark.thread = remark.thread or next((one for one in free if one.first.marks[2] == remark.place), None)

    def _is_gone(self, thread: Thread) -> bool:
        """That reviewers did not raise it again shows nothing while its file is as it was."""
        entries = [one.entry for one in self.remarks if one.thread == thread]
        settled = (State.FIXED, State.REFUTED, State.DISMISSED)
        if thread.is_resolved or any(self._is_there(one) or one.status not in settled for one in entries):
            return False
        is_changed = thread.first.marks[3] != self._version_of(thread.first.path)
        return is_changed or any(one.status is not State.REFUTED for one in entries)

    def _text(self, remark: PlacedFinding, *, with_place: bool = True, in_full: bool = True) -> str:
        entry, is_verify = remark.entry, remark.entry.source == BY_VERIFY
        place = "" if is_verify or not with_place else f"{entry.file}:{remark.line}" if remark.line else entry.file
        facts = {"entry": entry, "place": place, "is_verify": is_verify, "in_full": in_full}
        return render(self.store, "reports/finding.md", facts | {"shown": published, "code": _code}).removesuffix("\n")

    def _fits(self, path: str, first: int, last: int) -> bool:
        return any(first in hunk.new and last in hunk.new for hunk in self.shown.get(path, []))

    def _on_its_line(self, remark: PlacedFinding) -> dict[str, Any] | None:
        entry, line = remark.entry, remark.line
        if not (line and self._fits(entry.file, line, line)):
            return None
        first, last, suggestion = self._suggestion(remark, line) or (line, line, "")
        marks = mark("finding", entry.key, remark.place, self._version_of(entry.file))
        body = marks + "\n" + self._text(remark, with_place=False) + suggestion
        start = {"start_line": first, "start_side": "RIGHT"} if first < last else {}
        return {"path": entry.file, **start, "line": last, "side": "RIGHT", "body": body}

    def _suggestion(self, remark: PlacedFinding, line: int) -> tuple[int, int, str] | None:
        """The run's edits that lie nearer to this finding than to another. Part of a fix would break the code."""
        fixed = [one for one in self.remarks if one.entry.repair and self._is_there(one.entry)]
        known = {
            name for one in fixed if one.entry.repair for name in (one.entry.file, *one.entry.repair.fix.test_files)
        }
        changed = changed_paths(self.clone, self.tree.id, self.view.tree)
        if remark not in fixed or not all(name in known or is_test(name) for name in changed):
            return None
        path = remark.entry.file
        lines = [one.line for one in fixed if one.entry.file == path and one.line]
        hunks = self._changes(self.tree.id, self.view.tree, path)
        own = [one for one in hunks if min(lines, key=lambda n: max(one.old.start - n, n - one.old.stop)) == line]
        if not own or any(line in one.old for one in hunks if one not in own):
            return None
        first, last = min(line, own[0].old.start), max(line, own[-1].old.stop - 1)
        start, end = first + own[0].new.start - own[0].old.start, last + own[-1].new.stop - own[-1].old.stop
        result = Tree(self.clone, self.view.tree)
        text = result.read(found).decode(errors="surrogateescape") if (found := result.entry(path)) else ""
        code = "".join(f"{one}\n" for one in re.split(r"\r?\n", text)[start - 1 : end])
        is_short = max(last - first, end - start) < _MOST_SUGGESTED_LINES and len(code) < 10_000
        if not (found and is_short and self._fits(path, first, last) and redact(printable(code)) == code):
            return None
        return first, last, f"\n\n{fence_for(code)}suggestion\n{code}{fence_for(code)}"

    def _summary(self, confirmed: list[PlacedFinding], in_body: list[PlacedFinding]) -> str:
        found = count(len(confirmed), "fault") if confirmed else "no fault"
        parts = [f"Burnish's models reviewed {self.done.commit[:10]}, and confirmed {found}."]
        if others := sum(one.source == INHERITED and self._is_there(one) for one in self.review.findings):
            parts.append(f"They also confirmed {count(others, 'comment')} that others made here.")
        if parked := [one.entry.file for one in self.remarks if one.entry.status is State.PARKED]:
            places = published(listing(list(dict.fromkeys(parked))), 1000)
            parts.append(f"They left {count(len(parked), 'matter')} of taste, scope or policy to you, in {places}.")
        for one in confirmed:
            if one.thread and one.thread.is_resolved:
                parts.append(f"One of them is in [a thread that was resolved]({one.thread.first.html_url}).")
            elif one.thread and one.thread.first.marks[1] not in (one.entry.key, one.entry.posted_as):
                parts.append(f"{self._text(one, in_full=False)} ([thread]({one.thread.first.html_url}))")
        for one in in_body:
            parts.append(self._text(one, in_full=sum(map(len, parts)) < LONGEST_ON_GITHUB / 2))
        return (mark("summary") + "\n" + "\n\n".join(parts))[:LONGEST_ON_GITHUB]

    def _send(self, confirmed: list[PlacedFinding], *, on_lines: bool) -> None:
        """The first review's body is the summary, so a first posting is one request, made whole or not at all."""
        done, reviews = self.done, f"/pulls/{self.pull.number}/reviews"
        new = [(one, self._on_its_line(one) if on_lines else None) for one in confirmed if not one.thread]
        done.comments = [placed for _, placed in new if placed]
        done.summary = body = self._summary(confirmed, [one for one, placed in new if not placed])
        if done.dry_run:
            return
        if self._replace_summary():
            body = mark("review") + f"\n{count(len(done.comments), 'new finding')} in {done.commit[:10]}."
        if done.comments or body == done.summary:
            placed = {"commit_id": done.commit, "comments": done.comments} if on_lines else {}
            self.pull.api.send("POST", reviews, {"event": "COMMENT", "body": body, **placed})

    def _replace_summary(self) -> bool:
        pull, summary = self.pull, self.done.summary
        for old in [one for one in reversed(pull.reviews()) if one.marks == ["summary"]]:
            try:
                if old.body != summary.strip():
                    pull.api.send("PUT", f"/pulls/{pull.number}/reviews/{old.id}", {"body": summary})
                return True
            except HttpRefusal as error:
                if error.status not in (403, 404, 422):  # Those say that it is another account's.
                    raise
        return False

    def _resolve(self, thread: Thread) -> None:
        """The new mark tells it from one that a person resolved. It also shows where the token cannot resolve."""
        first, api = thread.first, self.pull.api
        body = f"{mark('gone')}\n**No longer found in {self.done.commit[:10]}.**\n\n{first.text}"
        self.done.resolved.append(first.html_url)
        if self.done.dry_run:
            return
        try:
            api.mutate("resolveReviewThread", "threadId", thread.id)
        except BurnishError as error:
            self.done.warnings.append(f"{self.done.resolved.pop()} was not resolved, which takes write access: {error}")
        with suppress(HttpRefusal):
            api.send("PATCH", f"/pulls/comments/{first.id}", {"body": body})
