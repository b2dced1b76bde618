"""The tools that map one checkpoint to the next, by an edit or by a command, and what a reproduction may keep."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from pydantic import Field
from temporalio import activity

from burnish.activities.agent_scope import AgentScope, Tool
from burnish.activities.durable import decided_install, is_cancelled
from burnish.activities.tools.reading import REVIEWING, RepoPath, file_entry
from burnish.content.edits import replace_once, rewrite
from burnish.content.file_kinds import is_test, path_filter
from burnish.content.paths import is_within
from burnish.content.sizes import SCRATCH_BYTES, SCRATCH_FILES
from burnish.content.text import listing
from burnish.core.agent import AgentState, ScratchFile
from burnish.core.commands import Installation, Obstacle, approved, sandbox_causes
from burnish.errors import BurnishError, ToolError
from burnish.git.changes import changed_paths
from burnish.git.clone import FILE, FOLDER, SUBMODULE, Tree, TreeEntry
from burnish.git.command import GitError
from burnish.git.snapshot import required_filters
from burnish.sandbox.execution import execute, keep_changes
from burnish.sandbox.installs import install_for
from burnish.sandbox.setup import catch_up_on_setup, ensure_setup
from burnish.sandbox.workspace import Workspace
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
        return f"Edited {path}.", state.but(tree=tree.with_entries({path: edited}))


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
        return f"Wrote {path}.", state.but(tree=tree.with_entries({path: written}))


class DeleteFile(Tool):
    """Delete one file or link."""

    tool = "delete_file"
    path: RepoPath

    def use(self, scope: AgentScope, state: AgentState) -> tuple[str, AgentState]:
        tree, path = _changeable(scope, state, self.path, follow_last=False)
        file_entry(tree, path)
        return f"Deleted {path}.", state.but(tree=tree.with_entries({path: None}))


def _changeable(scope: AgentScope, state: AgentState, asked: str, *, follow_last: bool = True) -> tuple[Tree, str]:
    tree, record = scope.tree(state.tree), scope.store.record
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


def has_other_dependencies(scope: AgentScope, state: AgentState) -> bool:
    """Than those of which the agent knows whether they are installed."""
    install = install_for(scope.store, state.tree) if scope.role.writes else None
    return (install.key if install else "") != state.dependencies


def follow_dependencies(scope: AgentScope, state: AgentState) -> tuple[AgentState, str]:
    """Once the user has decided on them, and with what the agent must be told if they are not installed."""
    if not has_other_dependencies(scope, state):
        return state, ""
    if not (install := decided_install(scope.store, state.tree)):
        return state.but(dependencies="", workspace=None), ""
    state = state.but(dependencies=install.key, workspace=None)
    if install.state is Installation.APPROVED:
        locks = {path: scope.tree(install.tree).entry(path) for path in install.locks}
        return state.but(tree=scope.tree(state.tree).with_entries(locks) if locks else state.tree), ""
    advice = "Mend that" if install.state is Installation.FAILED else "Do without, and undo that change"
    return state, (
        f"[The changed dependencies in {listing(install.manifests)} were not installed: {install.remark}. "
        f"{advice}; if you cannot, say so when you submit.]"
    )


class RunCommand(Tool):
    """Run a shell command, by default at the repository's root, with no terminal and no input; expect no network.

    Files that it changes are kept, except ignored files, installed dependencies, submodules and LFS files. Processes
    end when it does. Git is read-only and your work is saved for you: `git diff HEAD` shows it. To get a new
    package, declare it in the project's manifest: the user is asked to have it installed before your next command.
    """

    tool = "run"
    command: str = Field(min_length=1, max_length=100_000, pattern=r"^[^\x00]*$")

    def use(self, scope: AgentScope, state: AgentState) -> tuple[str, AgentState]:
        settings = scope.store.record.settings
        state, news = follow_dependencies(scope, state)
        install = approved(install_for(scope.store, scope.work(state)))
        catch_up_on_setup(scope.store, is_cancelled, install)
        # The worker of an earlier attempt may only be frozen, and will go on in its folder when it wakes.
        is_retry = activity.in_activity() and activity.info().attempt > 1
        workspace = Workspace(scope.store, None if is_retry else state.workspace, install=install)
        try:
            self.prepare(workspace, scope, state)
        except GitError:
            if workspace.name != state.workspace:
                raise
            return RunCommand.use(self, scope, state.but(workspace=None))  # The last command left the folder unusable.
        exit_code, output, obstacle, hidden_paths = execute(workspace, self.command, is_cancelled)
        ending = f"timed out after {settings.command_timeout:g} s" if exit_code is None else f"exit code {exit_code}"
        remarks = [*sandbox_causes(None, hidden_paths), ending]
        notes = [*filter(None, [news]), output.rstrip("\n"), *(f"[{remark}]" for remark in remarks)]
        if obstacle is Obstacle.LIMIT:
            workspace.remove()
            return "\n".join([*notes, "[Its changes were dropped.]"]), state.but(workspace=None)
        try:
            tree, remarks = keep_changes(workspace, state.tree)
        except BurnishError as error:
            notes.append(f"[Its changes could not be saved and were dropped: {error}]")
            return "\n".join(notes), state.but(workspace=None)

        return "\n".join(notes + remarks).lstrip("\n"), state.but(tree=tree, workspace=workspace.name)

    def prepare(self, workspace: Workspace, scope: AgentScope, state: AgentState) -> None:
        workspace.bring_to(state.tree, committed=False)


class RunInScratch(RunCommand):
    """Run a shell command in your scratch copy, by default at its root, with no terminal, input or network.

    Files that it changes stay there for your later commands, and reach no one else. Processes end when it does. Git is
    read-only there, and has two commits: the base and the change.
    """

    needs_sandbox = True
    on_base: bool = Field(False, description="Run it on the code from before the change, with your new files added.")

    def use(self, scope: AgentScope, state: AgentState) -> tuple[str, AgentState]:
        if not scope.can_run:
            raise ToolError("there is no sandbox here, so you can only read")
        try:  # A review that only reports leaves setup until something is to be run, and goes on if it fails.
            ensure_setup(scope.store, is_cancelled)
        except BurnishError as error:
            raise ToolError(f"{error}; so you can only read") from error
        if not self.on_base:
            return super().use(scope, state)
        scratch, reviewed, base = map(scope.tree, (state.tree, scope.job.brief.tree, scope.base))
        changed = changed_paths(scope.clone, reviewed.id, scratch.id)
        own = (path for path in changed if is_test(path) or not reviewed.entry(path))
        on_base = state.but(tree=base.with_entries({path: scratch.entry(path) for path in own}), workspace=None)
        return super().use(scope, on_base)[0], state

    def prepare(self, workspace: Workspace, scope: AgentScope, state: AgentState) -> None:
        super().prepare(workspace, scope, state)
        workspace.show_only(scope.base, scope.base if self.on_base else scope.job.brief.tree)


WRITING = (*REVIEWING, EditFile, WriteFile, DeleteFile, RunCommand)


_SCRIPT = re.compile(
    r"\b(?:python[\d.]*|pytest|node|bash|sh|ruby|perl) +(?:-\w+ +){0,9}([\w./-]+\.(?:py|[mc]?js|ts|sh|rb|pl))\b"
)


def files_for(command: str, named: Sequence[str], reviewed: Tree, scratch: Tree) -> list[ScratchFile]:
    """Only new files and tests: they are laid over other trees, where the code under review must stay that tree's."""
    changed = changed_paths(scratch.clone, reviewed.id, scratch.id)
    entries: dict[str, TreeEntry] = {}
    for name in map(scratch.resolve, named):
        if (entry := scratch.entry(name)) is None:
            raise ToolError(f"{name} is not in your scratch copy; one that git ignores is not kept")
        below = [path for path in changed if not name or is_within(path, [name])]
        for path in below if entry.mode == FOLDER else [name]:
            is_code = reviewed.entry(path) is not None and not is_test(path)
            if is_code and path in changed:
                raise ToolError(f"you changed {path}, and a reproduction must fail on the code as it is")
            if not is_code and (found := scratch.entry(path)):
                entries[path] = found
    _require_all_that_it_names(command, reviewed, [path for path in changed if path not in entries], list(entries))
    if len(entries) > SCRATCH_FILES:
        raise ToolError(f"a reproduction can have at most {SCRATCH_FILES} files")
    files = [_as_text(scratch, path, entry) for path, entry in entries.items()]
    if sum(len(file.text) for file in files) > SCRATCH_BYTES:
        raise ToolError(f"a reproduction's files can have at most {SCRATCH_BYTES:,} characters")
    return files


def _require_all_that_it_names(command: str, reviewed: Tree, left_behind: list[str], taken: list[str]) -> None:
    """A command fails for want of its own script whether or not there is a fault."""
    words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", command)}
    words |= {f"{word.replace('.', '/')}.py" for word in words}
    for path in left_behind:
        if {path, path.rpartition("/")[2]} & words and not reviewed.entry(path) and not _writes(command, path):
            raise ToolError(f"the command needs {path}, which is not among its files")
    present = {path.rpartition("/")[2] for path in [*reviewed.files(TreeEntry(FOLDER, reviewed.id)), *taken]}
    for script in _SCRIPT.findall(command):
        is_installed = "node_modules/" in script or ".venv/" in script
        if script.rpartition("/")[2] not in present and not is_installed and not _writes(command, script):
            raise ToolError(f"the command needs {script}, which is not among its files")


def _writes(command: str, path: str) -> bool:
    return re.search(rf">\s*(\./)?{re.escape(path)}", command) is not None


def _as_text(scratch: Tree, path: str, entry: TreeEntry) -> ScratchFile:
    try:
        if entry.is_file:
            return ScratchFile(path=path, text=scratch.read(entry).decode(), is_executable=entry.mode != FILE)
    except UnicodeDecodeError as error:
        raise ToolError(f"{path} is not text in UTF-8; have the command make it") from error
    raise ToolError(f"{path} is a link; have the command make it")
