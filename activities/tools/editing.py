"""The tools that map one checkpoint to the next."""

from pathlib import PurePosixPath

from burnish.activities.agent_scope import AgentScope, Tool
from burnish.activities.tools.reading import REVIEWING, RepoPath, file_entry
from burnish.activities.tools.running import RunCommand
from burnish.content.edits import replace_once, rewrite
from burnish.content.file_kinds import path_filter
from burnish.core.agent import AgentState
from burnish.errors import ToolError
from burnish.git.snapshot import required_filters
from burnish.git.tree import FILE, FOLDER, SUBMODULE, Tree, TreeEntry
from burnish.store.runs import EXCLUDES


class EditFile(Tool):
    """Replace one piece of a file. `old` must match exactly once. Line endings are handled for you."""

    tool = "edit_file"
    writes = True
    path: RepoPath
    old: str
    new: str

    def use(self, scope: AgentScope, state: AgentState) -> tuple[str, AgentState]:
        tree, path = _changeable(scope, state, self.path)
        entry = file_entry(tree, path)
        edited = tree.store(replace_once(tree.read(entry), self.old, self.new), entry.mode)
        return f"Edited {path}.", _with(state, tree, path, edited)


class WriteFile(Tool):
    """Create a file, or replace all of one. Prefer edit_file for a file that exists."""

    tool = "write_file"
    writes = True
    path: RepoPath
    content: str

    def use(self, scope: AgentScope, state: AgentState) -> tuple[str, AgentState]:
        tree, path = _changeable(scope, state, self.path)
        if tree.entry(path):
            entry = file_entry(tree, path)
            written = tree.store(rewrite(tree.read(entry), self.content), entry.mode)
        else:
            _require_room(scope, tree, path)
            written = tree.store(self.content.encode(), FILE)
        return f"Wrote {path}.", _with(state, tree, path, written)


class DeleteFile(Tool):
    """Delete one file or link."""

    tool = "delete_file"
    path: RepoPath

    def use(self, scope: AgentScope, state: AgentState) -> tuple[str, AgentState]:
        tree, path = _changeable(scope, state, self.path, follow_last=False)
        file_entry(tree, path)
        return f"Deleted {path}.", _with(state, tree, path, None)


def _changeable(scope: AgentScope, state: AgentState, asked: str, *, follow_last: bool = True) -> tuple[Tree, str]:
    tree, record = scope.tree(state), scope.store.record
    path = tree.resolve(asked, follow_last=follow_last)
    is_protected = path_filter(record.settings.protected)
    if is_protected(path) or is_protected(tree.resolve(asked, follow_last=False)):
        raise ToolError(f"{path} is protected and cannot be changed")
    if follow_last and path in record.origin.large_files:
        raise ToolError(f"{path} is stored in LFS, and its contents cannot be changed here")
    if follow_last and (name := required_filters(scope.store, tree, [path]).get(path)):
        raise ToolError(f"git stores {path} through the user's {name} filter, so it cannot be written here")
    for parent in map(str, PurePosixPath(path).parents[:-1]):
        if (entry := tree.entry(parent)) and entry.mode == SUBMODULE:
            raise ToolError(f"{parent} is a submodule, and its files cannot be changed here")
    return tree, path


def _require_room(scope: AgentScope, tree: Tree, path: str) -> None:
    for parent in map(str, PurePosixPath(path).parents[:-1]):
        if (entry := tree.entry(parent)) and entry.mode != FOLDER:
            raise ToolError(f"{parent} is a file, not a folder")
    if scope.store.record.origin.lends(path) or tree.ignores(path, scope.store.require(EXCLUDES)):
        raise ToolError(f"{path} is ignored by git, so it would be neither reviewed nor delivered")


def _with(state: AgentState, tree: Tree, path: str, entry: TreeEntry | None) -> AgentState:
    return state.but(tree=tree.with_entries({path: entry}))


WRITING = (*REVIEWING, EditFile, WriteFile, DeleteFile, RunCommand)
