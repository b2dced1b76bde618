"""The tools that read a checkpoint, and the history up to the commit that the run started from."""

from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple

from pydantic import Field

from burnish.activities.agent_scope import AgentScope, Tool
from burnish.activities.tools.searching import InstalledFolder, Query, installed_folder, matching_lines
from burnish.content.diffs import numbered
from burnish.content.edits import source_text
from burnish.content.ids import Ref
from burnish.content.paths import LONGEST_GLOB, is_within
from burnish.content.sizes import page
from burnish.content.text import listing, storable
from burnish.core.agent import AgentState
from burnish.errors import ToolError
from burnish.git import changes
from burnish.git.changes import changed_paths, diff_text
from burnish.git.command import GitError
from burnish.git.tree import FOLDER, SUBMODULE, Tree, TreeEntry

_MOST_COMMITS = 200
_NO_HISTORY = "No commits."


RepoPath = Annotated[str, Field(description="Relative to the repository's root.")]


class Paged(Tool):
    offset: int = Field(1, ge=0, le=10**9, description="The first line to show, counted from 1.")
    limit: int | None = Field(None, ge=1, description="The most lines to show.")
    column: int = Field(1, ge=1, description="Where to start within the first line, if that is very long.")


class View(NamedTuple):
    """The files as an agent's tools show them."""

    tree: Tree
    rules_put_back: Sequence[str] = ()

    def note(self, path: str) -> str:
        shown = [rule for rule in self.rules_put_back if not path or is_within(rule, [path])]
        why = "as before the change, which cannot set its own rules; read_diff shows what it does there"
        return f"[Shown {why}: {listing(shown)}]\n" if shown else ""


def paged(lines: Iterable[str], asked: Paged, *, otherwise: str, numbered: bool = False) -> str:
    shown = page(map(storable, lines), max(asked.offset, 1), asked.limit, asked.column, numbered=numbered)
    return shown or (otherwise if asked.offset <= 1 else f"There is no line {asked.offset}.")


def numbered_page(text: str, asked: Paged) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    return paged(lines, asked, otherwise="The file is empty.", numbered=True)


def file_entry(tree: Tree, path: str) -> TreeEntry:
    entry = _existing(tree, path)
    if entry.mode == FOLDER:
        raise ToolError(f"{path or 'the root'} is a folder; use list_files")
    return entry


class ReadFile(Paged):
    """Read a file, a page at a time. Each line starts with its number and a tab, which are not part of the file."""

    tool = "read_file"
    path: RepoPath
    at_base: bool = Field(False, description="Read it as it was before the change.")

    def use(self, scope: AgentScope, state: AgentState) -> str:
        view = _view(scope, state)
        if self.at_base:
            view = View(
                Tree(view.tree.clone, scope.job.brief.base or scope.job.brief.tree, scope.store.record.origin.root)
            )
        path, installed = _locate(scope, view.tree, self.path)
        note = view.note(path)
        if frozen := _frozen(scope, view, self.path.removeprefix("./")) or _frozen(scope, view, path):
            return note + numbered_page(scope.store.get(frozen), self)
        if note and not view.tree.entry(path):
            return note + "The change adds this file."
        content = installed.read(path) if installed else view.tree.read(file_entry(view.tree, path))
        text = source_text(content)
        if text[:8000].count("\0") > 8:
            raise ToolError(f"{path} is a binary file of {len(content):,} bytes")
        return note + numbered_page(text, self)


class ListFiles(Paged):
    """List the files below a folder."""

    tool = "list_files"
    path: RepoPath = ""

    def use(self, scope: AgentScope, state: AgentState) -> str:
        tree = scope.tree(state)
        path, installed = _locate(scope, tree, self.path)
        if installed:
            return paged(installed.names(path), self, otherwise="No files.")
        entry = _existing(tree, path)
        names = [f"{path}/{name}".removeprefix("/") for name in tree.files(entry)] if entry.mode == FOLDER else [path]
        return paged(names, self, otherwise="No files.")


class Search(Paged):
    """Find the lines that match a Perl-style regular expression, in a file or below a folder."""

    tool = "search"
    pattern: str = Field(min_length=1, max_length=10_000, pattern=r"^[^\x00]*$")
    path: RepoPath = ""
    glob: str = Field("", max_length=LONGEST_GLOB, pattern=r"^[^\x00]*$", description="Only such files: *.{js,ts}.")
    context: int = Field(0, ge=0, le=50, description="How many lines to show before and after each match.")

    def use(self, scope: AgentScope, state: AgentState) -> str:
        view = _view(scope, state)
        path, installed = _locate(scope, view.tree, self.path)
        if installed:
            return paged(
                installed.search(Query(self.pattern, self.glob, self.context), path), self, otherwise="No matches."
            )
        note = view.note(path)
        if not note and _existing(view.tree, path) != view.tree.entry(path):
            raise ToolError(f"{path} is in a submodule, which can be read but not searched")
        glob = "" if (entry := view.tree.entry(path)) and entry.is_file else self.glob
        lines = matching_lines(view.tree.clone.git, Query(self.pattern, glob, self.context), view.tree.id, path)
        return note + paged(map("".join, lines), self, otherwise="No matches.")


class ReadDiff(Paged):
    """Read the change as a unified diff with the new version's line numbers: all of it, or one file's or folder's."""

    tool = "read_diff"
    path: RepoPath = ""

    def use(self, scope: AgentScope, state: AgentState) -> str:
        tree, brief = scope.tree(state), scope.job.brief
        path = tree.resolve(self.path, follow_last=False)
        diff = diff_text(tree.clone, brief.base or brief.tree, scope.work(state), path)
        return paged(numbered(diff).split("\n")[:-1], self, otherwise="No changes.")


class ReadLog(Paged):
    """Read the latest commit messages, newest first: all of them, or those that touched a file or folder."""

    tool = "log"
    path: RepoPath = ""

    def use(self, scope: AgentScope, state: AgentState) -> str:
        tree, head = scope.tree(state), scope.store.record.origin.head
        try:
            entries = changes.log(tree.clone, head, path=tree.resolve(self.path), most=_MOST_COMMITS) if head else []
        except GitError as error:
            raise ToolError("the history is not at hand") from error
        lines = "\n\n".join(f"{entry.heading}\n{entry.message.strip()}" for entry in entries).splitlines()
        return paged(lines, self, otherwise=_NO_HISTORY)


class Blame(Paged):
    """Read a file with the commit that last changed each line. Ask for a few lines, with offset and limit."""

    tool = "blame"
    path: RepoPath

    def use(self, scope: AgentScope, state: AgentState) -> str:
        brief, origin = scope.job.brief, scope.store.record.origin
        tree = Tree(scope.tree(state).clone, scope.work(state), origin.root)
        path = tree.resolve(self.path)
        tree.read(file_entry(tree, path))  # Which refuses one that is too large.
        if scope.role.judges_by_rules and scope.steers(path):
            raise ToolError(f"{path} is one of the rules; use read_file, read_diff or log")
        if not origin.head:
            return _NO_HISTORY
        try:
            base = changes.commit_with(tree.clone, brief.base or brief.tree, origin.head) or origin.head
            lines = list(changes.blame(tree.clone, base, tree.id, path))
        except GitError as error:  # A partial clone has no old versions, and a submodule no history.
            raise ToolError(f"the history of {path} is not at hand") from error
        return paged(lines, self, otherwise="The file is empty.", numbered=True)


def _view(scope: AgentScope, state: AgentState) -> View:
    tree, brief = scope.tree(state), scope.job.brief
    if not (scope.role.judges_by_rules and brief.base):
        return View(tree)
    base = Tree(tree.clone, brief.base)
    changed = changed_paths(tree.clone, base.id, brief.tree)
    rules = list(filter(scope.steers, changed))
    put_back = tree.with_entries({path: base.entry(path) for path in rules}) if rules else tree.id
    return View(Tree(tree.clone, put_back, scope.store.record.origin.root), rules)


def _frozen(scope: AgentScope, view: View, path: str) -> Ref | None:
    """An engine or a rule can count without being in any tree, as one does that git ignores."""
    return scope.job.brief.library.get(path) or (None if view.tree.entry(path) else scope.rulebook.texts.get(path))


def _locate(scope: AgentScope, tree: Tree, asked: str) -> tuple[str, InstalledFolder | None]:
    path = tree.resolve(asked)
    return path, installed_folder(scope.store.record.origin, path) if scope.role.reads_dependencies else None


def _existing(tree: Tree, path: str) -> TreeEntry:
    entry = tree.entry(path, into_submodules=True)
    if entry is None:
        raise ToolError(
            f"{path} does not exist here (ignored files cannot be read, nor submodules that the change did not move)"
        )
    if entry.mode == SUBMODULE:
        raise ToolError(f"{path} is a submodule, at commit {entry.id}")
    return entry


READING = (ReadFile, ListFiles, Search)
REVIEWING = (*READING, ReadDiff)
INVESTIGATING = (*REVIEWING, ReadLog, Blame)
