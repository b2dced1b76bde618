"""The tools that read the history. It ends at the commit that the run started from."""

from activities.agent.scope import AgentScope
from activities.agent.tools.reading import file_entry, paged
from adapters.git import history
from adapters.git.command import GitError
from adapters.git.tree import Tree
from domain.agent.job import AgentState
from domain.agent.tools import Blame, ReadLog
from domain.errors import ToolError

_MOST_COMMITS = 200
_NO_HISTORY = "No commits."


def read_log(scope: AgentScope, state: AgentState, asked: ReadLog) -> str:
    tree, head = scope.tree(state), scope.store.record.origin.head
    try:
        entries = history.log(tree.clone, head, path=tree.resolve(asked.path), most=_MOST_COMMITS) if head else []
    except GitError as error:
        raise ToolError("the history is not at hand") from error
    lines = "\n\n".join(f"{entry.heading}\n{entry.message.strip()}" for entry in entries).splitlines()
    return paged(lines, asked, otherwise=_NO_HISTORY)


def blame(scope: AgentScope, state: AgentState, asked: Blame) -> str:
    brief, origin = scope.job.brief, scope.store.record.origin
    tree = Tree(scope.tree(state).clone, scope.work(state), origin.root)
    path = tree.resolve(asked.path)
    tree.read(file_entry(tree, path))  # Which refuses one that is too large.
    if scope.role.judges_by_rules and scope.steers(path):
        raise ToolError(f"{path} is one of the rules; use read_file, read_diff or log")
    if not origin.head:
        return _NO_HISTORY
    try:
        base = history.commit_with(tree.clone, brief.base or brief.tree, origin.head) or origin.head
        lines = list(history.blame(tree.clone, base, tree.id, path))
    except GitError as error:  # A partial clone has no old versions, and a submodule no history.
        raise ToolError(f"the history of {path} is not at hand") from error
    return paged(lines, asked, otherwise="The file is empty.", numbered=True)
