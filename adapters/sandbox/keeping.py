"""Making what a command changed the next checkpoint."""

from collections.abc import Collection

from adapters.git.changes import changed_paths
from adapters.git.filters import required_filters
from adapters.git.tree import Tree
from adapters.sandbox.workspace import Workspace
from domain.content.file_kinds import path_filter
from domain.content.paths import is_within
from domain.content.text import listing
from domain.run import TreeId


def keep_changes(workspace: Workspace, start: TreeId, never: Collection[str] = ()) -> tuple[TreeId, list[str]]:
    """The new tree, and remarks on what went into it. Raises a BurnishError if the folder cannot be read."""
    captured, left_out = workspace.capture()
    before, after = Tree(workspace.clone, start), Tree(workspace.clone, captured)
    changed = changed_paths(workspace.clone, before.id, after.id)
    protected = list(filter(path_filter(workspace.store.record.settings.protected), changed))
    written = [path for path in changed if path not in protected and (entry := after.entry(path)) and entry.is_file]
    filtered = required_filters(workspace.store, after, written)
    left_out += [f"{path} (git stores it through the user's {name} filter)" for path, name in filtered.items()]
    # A file that was moved to such a place goes back, or it would be in neither.
    moved = {entry.id for path in filtered if (entry := after.entry(path))}
    sources = [path for path in changed if moved and (entry := before.entry(path)) and entry.id in moved]
    undone = [*protected, *filtered, *(path for path in sources if not after.entry(path))]
    undone += [path for path in changed if is_within(path, never)]
    tree = after.with_entries({path: before.entry(path) for path in undone}) if undone else captured
    kept = sorted(set(changed) - set(undone))
    remarks = {"Changed": kept, "Protected, so put back": protected, "Not kept": left_out}
    return tree, [f"[{label}: {listing(paths, 30)}]" for label, paths in remarks.items() if paths]
