"""The tools that read a checkpoint, and the history up to the commit that the run started from."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import Field

from burnish.activities.agent_scope import AgentScope, Tool
from burnish.content.diffs import numbered
from burnish.content.edits import source_text
from burnish.content.file_kinds import is_secret
from burnish.content.paths import LONGEST_GLOB, is_within, without_braces
from burnish.content.sizes import FILE_BYTES, PAGE_BYTES
from burnish.content.text import listing, storable
from burnish.core.agent import AgentState
from burnish.errors import ToolError
from burnish.git import changes
from burnish.git.changes import changed_paths, diff_text
from burnish.git.clone import FOLDER, SUBMODULE, Tree, TreeEntry
from burnish.git.command import Git, GitError, literal

_MOST_COMMITS = 200
_NO_HISTORY = "No commits."
_EXCERPT_BYTES = 300


RepoPath = Annotated[str, Field(description="Relative to the repository's root.")]


class Paged(Tool):
    offset: int = Field(1, ge=0, le=10**9, description="The first line to show, counted from 1.")
    limit: int | None = Field(None, ge=1, description="The most lines to show.")
    column: int = Field(1, ge=1, description="Where to start within the first line, if that is very long.")

    def page(self, lines: Iterable[str], *, otherwise: str, numbered: bool = False) -> str:
        """The lines that were asked for, and how to go on if they do not all fit."""
        shown: list[str] = []
        room, first = PAGE_BYTES, max(self.offset, 1)
        for number, whole_line in enumerate(islice(map(storable, lines), first - 1, None), start=first):
            line = whole_line if shown else whole_line[self.column - 1 :]
            label = f"{number}\t" if numbered else ""
            size = len(label) + len(line.encode()) + 1
            if shown and (size > room or len(shown) == self.limit):
                return "\n".join([*shown, f"[There is more: go on with offset={number}.]"])
            if size > room:
                piece = line.encode()[:room].decode(errors="ignore")
                rest = f"offset={number}, column={self.column + len(piece)}"
                return f"{label}{piece}\n[The line is longer: go on with {rest}.]"
            shown.append(label + line)
            room -= size
        return "\n".join(shown) or (otherwise if first == 1 else f"There is no line {first}.")

    def numbered_page(self, text: str) -> str:
        lines = text.removesuffix("\n").split("\n") if text else []
        return self.page(lines, otherwise="The file is empty.", numbered=True)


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
        tree, rules = (scope.tree(scope.base), []) if self.at_base else _with_old_rules(scope, state)
        path = tree.resolve(self.path)
        note = _about_old_rules(rules, path)
        for name in (self.path.removeprefix("./"), path):
            # An engine or a rule can count without being in any tree, as one does that git ignores.
            if frozen := scope.job.brief.library.get(name) or (not tree.entry(name) and scope.rulebook.texts.get(name)):
                return note + self.numbered_page(scope.store.get(frozen))
        if note and not tree.entry(path):
            return note + "The change adds this file."
        file = _installed(scope, path)
        if file and (not file.is_file() or is_secret(file.name) or file.stat().st_size > FILE_BYTES):
            raise ToolError(f"{path} is not a file that can be read")
        content = file.read_bytes() if file else tree.read(file_entry(tree, path))
        text = source_text(content)
        if text[:8000].count("\0") > 8:
            raise ToolError(f"{path} is a binary file of {len(content):,} bytes")
        return note + self.numbered_page(text)


class ListFiles(Paged):
    """List the files below a folder."""

    tool = "list_files"
    path: RepoPath = ""

    def use(self, scope: AgentScope, state: AgentState) -> str:
        tree = scope.tree(state.tree)
        names = [path := tree.resolve(self.path)]
        if installed := _installed(scope, path):
            if installed.is_dir():  # One level only: all that is below node_modules would fill hundreds of pages.
                names = sorted(f"{path}/{one.name}{'/' if one.is_dir() else ''}" for one in installed.iterdir())
        elif (entry := _existing(tree, path)).mode == FOLDER:
            names = [f"{path}/{name}".removeprefix("/") for name in tree.files(entry)]
        return self.page(names, otherwise="No files.")


class Search(Paged):
    """Find the lines that match a Perl-style regular expression, in a file or below a folder."""

    tool = "search"
    pattern: str = Field(min_length=1, max_length=10_000, pattern=r"^[^\x00]*$")
    path: RepoPath = ""
    glob: str = Field("", max_length=LONGEST_GLOB, pattern=r"^[^\x00]*$", description="Only such files: *.{js,ts}.")
    context: int = Field(0, ge=0, le=50, description="How many lines to show before and after each match.")

    def use(self, scope: AgentScope, state: AgentState) -> str:
        tree, rules = _with_old_rules(scope, state)
        path = tree.resolve(self.path)
        if installed := _installed(scope, path):
            return self.page(self._in_installed(installed, path), otherwise="No matches.")
        note, entry = _about_old_rules(rules, path), tree.entry(path)
        if not note and _existing(tree, path) != entry:
            raise ToolError(f"{path} is in a submodule, which can be read but not searched")
        lines = self._grep(tree.clone.git, tree.id, path, is_file=bool(entry and entry.is_file))
        return note + self.page(map("".join, lines), otherwise="No matches.")

    def _in_installed(self, target: Path, path: str) -> Iterator[str]:
        folder, name, shown = (target, "", path) if target.is_dir() else (target.parent, target.name, Path(path).parent)
        git = Git(folder).using(GIT_CEILING_DIRECTORIES=folder.parent)
        found = self._grep(git, "--no-index", name, is_file=bool(name))
        return (f"{shown}/{file}{rest}" for file, rest in found if not is_secret(file))

    def _grep(self, git: Git, source: str, path: str, *, is_file: bool) -> Iterator[tuple[str, str]]:
        """Each line's file, and the rest as grep writes it: `:7:a match`, `-8-its context`."""
        options = ("-I", "-z", "--line-number", "--column", "--perl-regexp", f"--context={self.context}")
        files = literal(path) if is_file or not self.glob else _matching(path, self.glob)
        with git.process("grep", *options, "-e", self.pattern, source, *files) as process:
            assert process.stdout and process.stderr
            for row in process.stdout:
                # Other rows part two groups, or are the start of a file name that has a line break in it.
                match row.rstrip(b"\r\n").split(b"\0", 3):
                    case [file, number, column, line] if column.isdigit():
                        shown = b":" + number + b":" + _excerpt(line, int(column))
                    case [file, number, line, *_]:
                        shown = b"-" + number + b"-" + _excerpt(line, 1)
                    case _:
                        continue
                yield file.decode(errors="replace").removeprefix(f"{source}:"), shown.decode(errors="replace")
            if process.wait() > 1:
                raise ToolError(f"the search failed: {process.stderr.read(500).decode(errors='replace')}")


def _matching(path: str, glob: str) -> list[str]:
    folder = re.sub(r"[][*?\\]", r"\\\g<0>", f"{path}/" if path else "")
    below = glob.removeprefix("./").removeprefix(f"{path}/")
    return ["--", *(f":(glob){folder}**/{choice}" for choice in without_braces(below))]


def _excerpt(line: bytes, column: int) -> bytes:
    if len(line) <= _EXCERPT_BYTES:
        return line
    start = max(column - _EXCERPT_BYTES // 3, 0)
    return b"[near column %d] " % column + line[start : start + _EXCERPT_BYTES]


class ReadDiff(Paged):
    """Read the change as a unified diff with the new version's line numbers: all of it, or one file's or folder's."""

    tool = "read_diff"
    path: RepoPath = ""

    def use(self, scope: AgentScope, state: AgentState) -> str:
        path = scope.tree(state.tree).resolve(self.path, follow_last=False)
        diff = diff_text(scope.clone, scope.base, scope.work(state), path)
        return self.page(numbered(diff).split("\n")[:-1], otherwise="No changes.")


class ReadLog(Paged):
    """Read the latest commit messages, newest first: all of them, or those that touched a file or folder."""

    tool = "log"
    path: RepoPath = ""

    def use(self, scope: AgentScope, state: AgentState) -> str:
        tree, head = scope.tree(state.tree), scope.store.record.origin.head
        try:
            entries = changes.log(tree.clone, head, path=tree.resolve(self.path), most=_MOST_COMMITS) if head else []
        except GitError as error:
            raise ToolError("the history is not at hand") from error
        lines = "\n\n".join(f"{entry.heading}\n{entry.message.strip()}" for entry in entries).splitlines()
        return self.page(lines, otherwise=_NO_HISTORY)


class Blame(Paged):
    """Read a file with the commit that last changed each line. Ask for a few lines, with offset and limit."""

    tool = "blame"
    path: RepoPath

    def use(self, scope: AgentScope, state: AgentState) -> str:
        tree, origin = scope.tree(scope.work(state)), scope.store.record.origin
        path = tree.resolve(self.path)
        tree.read(file_entry(tree, path))  # Which refuses one that is too large.
        if scope.role.judges_by_rules and scope.steers(path):
            raise ToolError(f"{path} is one of the rules; use read_file, read_diff or log")
        if not origin.head:
            return _NO_HISTORY
        try:
            base = changes.commit_with(tree.clone, scope.base, origin.head) or origin.head
            lines = list(changes.blame(tree.clone, base, tree.id, path))
        except GitError as error:  # A partial clone has no old versions, and a submodule no history.
            raise ToolError(f"the history of {path} is not at hand") from error
        return self.page(lines, otherwise="The file is empty.", numbered=True)


def _with_old_rules(scope: AgentScope, state: AgentState) -> tuple[Tree, list[str]]:
    """The files as an agent's tools show them, and the rules among them that are as they were before the change."""
    tree, base = scope.tree(state.tree), scope.tree(scope.base)
    changed = changed_paths(tree.clone, base.id, scope.job.brief.tree) if scope.role.judges_by_rules else []
    rules = list(filter(scope.steers, changed))
    return scope.tree(tree.with_entries({path: base.entry(path) for path in rules})) if rules else tree, rules


def _about_old_rules(rules: list[str], path: str) -> str:
    shown = [rule for rule in rules if not path or is_within(rule, [path])]
    why = "as before the change, which cannot set its own rules; read_diff shows what it does there"
    return f"[Shown {why}: {listing(shown)}]\n" if shown else ""


def _installed(scope: AgentScope, path: str) -> Path | None:
    """Its place among the checkout's installed dependencies, which are in no checkpoint."""
    origin = scope.store.record.origin
    if not (scope.role.reads_dependencies and is_within(path, origin.dependencies)):
        return None
    real = (origin.root / path).resolve()
    if not any(real.is_relative_to((origin.root / folder).resolve()) for folder in origin.dependencies):
        raise ToolError(f"{path} is a link that leaves the installed dependencies")
    if not real.exists():
        raise ToolError(f"{path} does not exist")
    return real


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
