"""A tree that declares other dependencies than those installed: what to ask the user, and installing them."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from os.path import relpath
from pathlib import PurePosixPath

from burnish.content.edits import source_text
from burnish.content.file_kinds import is_manifest, is_vendored, path_filter
from burnish.content.ids import TreeId
from burnish.content.projects import Project, declared_in, install_command, is_lock_file, package_of
from burnish.content.text import one_line, printable, storable
from burnish.core.commands import Install, Installation, approved, grouped
from burnish.errors import BurnishError, ToolError
from burnish.git.changes import changed_paths, diff_text
from burnish.git.clone import FILE, FOLDER, Clone, Tree, TreeEntry
from burnish.git.packs import fetch_checkpoints, keep_checkpoints
from burnish.git.snapshot import unfit
from burnish.sandbox.setup import IsCancelled, SetupFailed, ensure_setup
from burnish.sandbox.workspace import Workspace
from burnish.store.runs import RunStore

_MOST_DROPPED = 200
_DIFF_CHARACTERS = 6000
_THAWED = {
    r"\bnpm ci\b": "npm install",
    r"\bpnpm install\b": "pnpm install --no-frozen-lockfile",
    r" --(frozen-lockfile|immutable|locked|frozen)(?![\w-])": "",
    r"\bpoetry install\b": "poetry lock && poetry install",
}
"""An agent cannot bring a lock file up to date offline, and these refuse one that is out of date."""


def installed_for(store: RunStore) -> TreeId:
    origin = store.record.origin
    return origin.tree_for_setup if store.record.settings.setup else origin.checkout_tree or origin.tree


def install_for(store: RunStore, tree: TreeId) -> Install | None:
    """None if it declares what is installed. Trees that declare the same share one, and so the user's answer."""
    clone, start = Clone(store.record.origin.git_dir), installed_for(store)
    changed = changed_paths(clone, start, tree) if tree != start else []
    paths = [path for path in changed if is_manifest(path) and not is_vendored(path)]
    old, new = ({path: declared_in(path, _text(Tree(clone, one), path)) for path in paths} for one in (start, tree))
    if not (paths := sorted((path for path in paths if old[path] != new[path]), key=is_lock_file)):
        return None
    key = sha256(repr([(path, sorted(new[path])) for path in paths]).encode()).hexdigest()[:16]
    if decided := store.read_model(f"installs/{key}.json", Install):
        fetch_checkpoints(store, [decided.tree])
        return decided
    gone = {path: sorted(old[path].difference(*new.values())) for path in paths}
    dropped = [
        one for path, lost in gone.items() for one in ([f"part of {path}"] if lost and is_lock_file(path) else lost)
    ]
    dropped = [one_line(entry, 100) for entry in dropped[:_MOST_DROPPED]]
    return Install(key=key, tree=tree, manifests=list(map(storable, paths)), dropped=dropped)


def proposed(store: RunStore, install: Install) -> Install:
    """With what the user is shown."""
    clone, settings = Clone(store.record.origin.git_dir), store.record.settings
    diff = "".join(diff_text(clone, installed_for(store), install.tree, path) for path in install.manifests)
    diff = printable(re.sub(r"(?m)^(diff --git|index) .*\n", "", diff)).rstrip()
    if (more := len(diff) - _DIFF_CHARACTERS) > 0:
        diff = f'{diff[:_DIFF_CHARACTERS]}\n[{more:,} more characters: see "burnish diff {store.id}"]'
    command = settings.setup or " && ".join(_inits(Tree(clone, install.tree), install.manifests, settings.workdir))
    command = thawed = re.sub(r"\bgo mod download(?= *($|[&;]))", "go mod download all", command)  # It adds to go.sum.
    for frozen, instead in _THAWED.items():
        thawed = re.sub(frozen, instead, thawed)
    command = command if thawed == command else f"{grouped(command)} || {grouped(thawed)}"
    return install.model_copy(update={"command": command, "diff": diff})


def _inits(tree: Tree, manifests: Sequence[str], workdir: str) -> Iterator[str]:
    """For the project of each manifest."""

    def names(folder: PurePosixPath) -> list[str]:
        entry = tree.entry(str(folder) if folder.name else "")
        return [path for path in tree.files(entry) if "/" not in path] if entry and entry.mode == FOLDER else []

    def command_in(folder: PurePosixPath) -> str:
        above = [name for up in folder.parents for name in names(up)]
        with suppress(BurnishError):
            if command := install_command(Project(names(folder), above, lambda name: _text(tree, str(folder / name)))):
                way = relpath(f"/{folder}", f"/{workdir}")
                return command if way == "." else f"(cd ./{shlex.quote(way)} && {command})"
        return ""

    found = (next(filter(None, map(command_in, PurePosixPath(path).parents)), "") for path in manifests)
    yield from filter(None, dict.fromkeys(found))


def _text(tree: Tree, path: str) -> str:
    with suppress(ToolError):
        if (entry := tree.entry(tree.resolve(path))) and entry.is_file:
            return source_text(tree.read(entry))
    return ""


def carry_out(store: RunStore, install: Install, is_cancelled: IsCancelled) -> Install:
    """The user's answer. With an install come the lock files that it rewrites, for which no one need ask again."""
    if install.state is Installation.APPROVED:
        try:
            ensure_setup(store, is_cancelled, install)
            install = _with_lock_files(store, install)
            install.undeclared = _undeclared(Tree(Clone(store.record.origin.git_dir), install.tree), install.dropped)
        except SetupFailed as failure:
            install = install.model_copy(update={"state": Installation.FAILED, "remark": str(failure)})
    keep_checkpoints(store, [install.tree], after=[store.record.origin.tree])
    locked = install_for(store, install.tree) or install
    store.write(f"installs/{locked.key}.json", install.model_dump_json(exclude={"locks"}))  # That tree has them.
    store.write(f"installs/{install.key}.json", install.model_dump_json())
    return install


def _undeclared(tree: Tree, dropped: Sequence[str]) -> list[str]:
    paths = (path for path in tree.files(TreeEntry(FOLDER, tree.id)) if is_manifest(path) and not is_vendored(path))
    declared = (entry for path in paths if not is_lock_file(path) for entry in declared_in(path, _text(tree, path)))
    return sorted(set(map(package_of, dropped)).difference(map(package_of, declared), ["pip"])) if dropped else []


def install_as_in(run: RunStore, trial: RunStore, tree: TreeId) -> Install | None:
    """For a later check of a run's work, what the user let that run install."""
    install = install_for(trial, tree)
    answered = approved(run.read_model(f"installs/{install.key}.json", Install)) if install else None
    return carry_out(trial, answered, bool) if answered else install


def _with_lock_files(store: RunStore, install: Install) -> Install:
    layer = Workspace(store, install=install).layer
    workspace = Workspace(store, layer.workspace if layer else None, install=install)
    tree, is_protected = Tree(workspace.clone, install.tree), path_filter(store.record.settings.protected)
    written = workspace.git.fields("ls-files", "-z", "--modified")
    written += workspace.git.fields("ls-files", "-z", "--others", "--exclude-standard", "*go.sum")
    files = {path: workspace.files / path for path in written if is_lock_file(path) and not is_protected(path)}
    locks = {
        path: tree.store(file.read_bytes(), FILE)
        for path, file in files.items()
        if file.resolve() == file and file.is_file() and not unfit(workspace.files, path)
    }
    return install.model_copy(update={"tree": tree.with_entries(locks) if locks else tree.id, "locks": list(locks)})
