"""Finding out which dismissals hold for a tree."""

from contextlib import suppress
from functools import partial

from pydantic import BaseModel

from activities.durable import durable_in_thread
from activities.injected import current_store
from adapters.git.clone import Clone
from adapters.git.tree import Tree
from domain.errors import ToolError
from domain.review.dismissals import Dismissal
from domain.run import TreeId


class Recall(BaseModel):
    dismissals: list[Dismissal]
    tree: TreeId


@durable_in_thread("recall_dismissals")
def recall_dismissals(recall: Recall) -> list[Dismissal]:
    return standing_on(Tree(Clone(current_store().record.origin.git_dir), recall.tree), recall.dismissals)


def standing_on(tree: Tree, dismissals: list[Dismissal]) -> list[Dismissal]:
    return [one for one in dismissals if one.stands_on(partial(text_at, tree))]


def text_at(tree: Tree, path: str) -> str:
    """What cannot be read, such as a folder or a very large file, stands for itself by its id."""
    if not (entry := tree.entry(path, into_submodules=True)):
        return ""
    with suppress(ToolError):
        if entry.is_file:
            return tree.read(entry).decode(errors="backslashreplace")
    return entry.id
