"""The tools that read a checkpoint."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from activities.agent.scope import AgentScope
from activities.agent.tools.dependencies import InstalledFolder, installed_folder
from activities.agent.tools.grep import matching_lines
from adapters.git.changes import changed_paths, diff_text
from adapters.git.tree import FOLDER, SUBMODULE, Tree, TreeEntry
from domain.agent.job import AgentState
from domain.agent.tools import ListFiles, Paged, ReadDiff, ReadFile, Search
from domain.content import diff_layout
from domain.content.paging import page
from domain.content.paths import is_within
from domain.content.replacing import source_text
from domain.content.text import listing, storable
from domain.errors import ToolError
from domain.run import Ref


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


def read_file(scope: AgentScope, state: AgentState, asked: ReadFile) -> str:
    view = _view(scope, state)
    if asked.at_base:
        view = View(Tree(view.tree.clone, scope.job.brief.base or scope.job.brief.tree, scope.store.record.origin.root))
    path, installed = _locate(scope, view.tree, asked.path)
    note = view.note(path)
    if frozen := _frozen(scope, view, asked.path.removeprefix("./")) or _frozen(scope, view, path):
        return note + numbered_page(scope.store.get(frozen), asked)
    if note and not view.tree.entry(path):
        return note + "The change adds this file."
    content = installed.read(path) if installed else view.tree.read(file_entry(view.tree, path))
    text = source_text(content)
    if text[:8000].count("\0") > 8:
        raise ToolError(f"{path} is a binary file of {len(content):,} bytes")
    return note + numbered_page(text, asked)


def list_files(scope: AgentScope, state: AgentState, asked: ListFiles) -> str:
    tree = scope.tree(state)
    path, installed = _locate(scope, tree, asked.path)
    if installed:
        return paged(installed.names(path), asked, otherwise="No files.")
    entry = _existing(tree, path)
    names = [f"{path}/{name}".removeprefix("/") for name in tree.files(entry)] if entry.mode == FOLDER else [path]
    return paged(names, asked, otherwise="No files.")


def search(scope: AgentScope, state: AgentState, asked: Search) -> str:
    view = _view(scope, state)
    path, installed = _locate(scope, view.tree, asked.path)
    if installed:
        return paged(installed.search(asked, path), asked, otherwise="No matches.")
    note = view.note(path)
    if not note and _existing(view.tree, path) != view.tree.entry(path):
        raise ToolError(f"{path} is in a submodule, which can be read but not searched")
    if (entry := view.tree.entry(path)) and entry.is_file:
        asked = asked.model_copy(update={"glob": ""})
    lines = matching_lines(view.tree.clone.git, asked, view.tree.id, path)
    return note + paged(map("".join, lines), asked, otherwise="No matches.")


def read_diff(scope: AgentScope, state: AgentState, asked: ReadDiff) -> str:
    tree, brief = scope.tree(state), scope.job.brief
    path = tree.resolve(asked.path, follow_last=False)
    diff = diff_text(tree.clone, brief.base or brief.tree, scope.work(state), path)
    return paged(diff_layout.numbered(diff).split("\n")[:-1], asked, otherwise="No changes.")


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
