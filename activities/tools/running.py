"""The tool that runs a command, and taking from a scratch copy the files that a command needs."""

import re
from collections.abc import Sequence

from pydantic import Field
from temporalio import activity

from burnish.activities.agent_scope import AgentScope, Tool
from burnish.activities.durable import decided_install, is_cancelled
from burnish.content.file_kinds import is_test
from burnish.content.paths import is_within
from burnish.content.sizes import SCRATCH_BYTES, SCRATCH_FILES
from burnish.content.text import listing
from burnish.core.agent import AgentState, ScratchFile
from burnish.core.commands import Installation, Obstacle, sandbox_causes
from burnish.errors import BurnishError, ToolError
from burnish.git.changes import changed_paths
from burnish.git.command import GitError
from burnish.git.tree import FILE, FOLDER, Tree, TreeEntry
from burnish.sandbox.execution import execute, keep_changes
from burnish.sandbox.installs import install_for
from burnish.sandbox.setup import catch_up_on_setup, ensure_setup
from burnish.sandbox.workspace import Workspace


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
    state, tree = state.but(dependencies=install.key, workspace=None), scope.tree(state)
    if install.state is Installation.APPROVED:
        locks = {path: Tree(tree.clone, install.tree).entry(path) for path in install.locks}
        return state.but(tree=tree.with_entries(locks) if locks else tree.id), ""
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
        wanted = install_for(scope.store, scope.work(state))
        install = wanted if wanted and wanted.state is Installation.APPROVED else None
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
        notes = [
            *filter(None, [news]),
            output.rstrip("\n"),
            *(f"[{cause}]" for cause in sandbox_causes(None, hidden_paths)),
            f"[{ending}]",
        ]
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
        scratch, brief = scope.tree(state), scope.job.brief
        reviewed, base = (Tree(scratch.clone, tree) for tree in (brief.tree, brief.base or brief.tree))
        own = (
            path
            for path in changed_paths(scratch.clone, reviewed.id, scratch.id)
            if is_test(path) or not reviewed.entry(path)
        )
        on_base = state.but(tree=base.with_entries({path: scratch.entry(path) for path in own}), workspace=None)
        return super().use(scope, on_base)[0], state

    def prepare(self, workspace: Workspace, scope: AgentScope, state: AgentState) -> None:
        brief = scope.job.brief
        base = brief.base or brief.tree
        workspace.bring_to(state.tree, committed=False)
        workspace.show_only(base, base if self.on_base else brief.tree)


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
