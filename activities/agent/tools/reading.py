"""The tools that read a checkpoint."""

from collections.abc import Iterable

from activities.agent.scope import AgentScope
from activities.agent.tools.dependencies import InstalledFolder, installed_folder
from activities.agent.tools.grep import matching_lines
from adapters.git.changes import diff_text
from adapters.git.command import literal
from adapters.git.tree import FOLDER, SUBMODULE, Tree, TreeEntry
from domain.agent.job import AgentState
from domain.agent.tools import ListFiles, Paged, ReadDiff, ReadFile, Search
from domain.content.paging import page
from domain.content.replacing import source_text
from domain.content.text import storable
from domain.errors import ToolError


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
    if frozen := scope.job.brief.library.get(asked.path.removeprefix("./")):
        return numbered_page(scope.store.get(frozen), asked)
    tree, path, installed = _locate(scope, state, asked.path)
    content = installed.read(path) if installed else tree.read(file_entry(tree, path))
    text = source_text(content)
    if text[:8000].count("\0") > 8:
        raise ToolError(f"{path} is a binary file of {len(content):,} bytes")
    return numbered_page(text, asked)


def list_files(scope: AgentScope, state: AgentState, asked: ListFiles) -> str:
    tree, path, installed = _locate(scope, state, asked.path)
    if installed:
        return paged(installed.names(path), asked, otherwise="No files.")
    entry = _existing(tree, path)
    names = [f"{path}/{name}".removeprefix("/") for name in tree.files(entry)] if entry.mode == FOLDER else [path]
    return paged(names, asked, otherwise="No files.")


def search(scope: AgentScope, state: AgentState, asked: Search) -> str:
    tree, path, installed = _locate(scope, state, asked.path)
    if installed:
        return paged(installed.search(asked.pattern, path), asked, otherwise="No matches.")
    if _existing(tree, path) != tree.entry(path):
        raise ToolError(f"{path} is in a submodule, which can be read but not searched")
    lines = matching_lines(tree.clone.git, asked.pattern, tree.id, *literal(path))
    return paged((line.removeprefix(f"{tree.id}:") for line in lines), asked, otherwise="No matches.")


def read_diff(scope: AgentScope, state: AgentState, asked: ReadDiff) -> str:
    tree, brief = scope.tree(state), scope.job.brief
    diff = diff_text(tree.clone, brief.base or brief.tree, tree.id, tree.resolve(asked.path, follow_last=False))
    return paged(diff.split("\n")[:-1], asked, otherwise="No changes.")


def _locate(scope: AgentScope, state: AgentState, asked: str) -> tuple[Tree, str, InstalledFolder | None]:
    tree = scope.tree(state)
    path = tree.resolve(asked)
    return tree, path, installed_folder(scope.store.record.origin, path) if scope.role.reads_dependencies else None


def _existing(tree: Tree, path: str) -> TreeEntry:
    entry = tree.entry(path, into_submodules=True)
    if entry is None:
        raise ToolError(
            f"{path} does not exist here (ignored files cannot be read, nor submodules that the change did not move)"
        )
    if entry.mode == SUBMODULE:
        raise ToolError(f"{path} is a submodule, at commit {entry.id}")
    return entry
