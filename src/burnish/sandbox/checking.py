"""Running a command that counts as evidence: nothing that was derived from another tree's source is under it."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from burnish.content.file_kinds import seems_built
from burnish.content.ids import TreeId
from burnish.content.paths import is_within
from burnish.content.text import listing, storable
from burnish.core.commands import CommandResult, Preparation, approved, missed_files, tells_of_skips
from burnish.core.record import Origin, RunRecord
from burnish.core.settings import Settings
from burnish.environment import withheld_variables
from burnish.errors import BurnishError
from burnish.git.changes import changed_paths
from burnish.git.checkout import Checkout
from burnish.git.command import Git
from burnish.git.snapshot import freeze_git_facts, outside_the_tree
from burnish.sandbox.execution import NO_OPTIONS, ExecuteOptions, Finished, execute
from burnish.sandbox.installs import install_for, installed_for
from burnish.sandbox.own_packages import copies_in
from burnish.sandbox.setup import IsCancelled, ensure_setup, run_again
from burnish.sandbox.workspace import Workspace
from burnish.store.home import FolderStore, remove_folder, run_folder
from burnish.store.runs import RunStore

_MOST_PATHS = 200


def check_tree(store: RunStore, command: str, tree: TreeId, is_cancelled: IsCancelled = lambda: False) -> CommandResult:
    """In a fresh folder, so that the command cannot pass on files that no one reviews or receives."""
    with PreparedTree(store, tree, is_cancelled) as prepared:
        return prepared.check(command)


@contextmanager
def store_for_a_trial(checkout: Checkout, origin: Origin, settings: Settings) -> Iterator[RunStore]:
    """For commands that belong to no run. It is apart from the real runs, so that nothing lists it."""
    with tempfile.TemporaryDirectory() as folder:
        store = RunStore(f"trial-{secrets.token_hex(3)}", FolderStore(Path(folder)))
        freeze_git_facts(checkout, store)
        about = {"workflow": "Trial", "title": "Trial", "started": datetime.now(UTC)}
        store.save_record(RunRecord(id=store.id, origin=origin, settings=settings, **about))
        try:
            yield store
        finally:
            remove_folder(run_folder(store.id))


def result_of(
    store: RunStore, command: str, tree: TreeId, finished: Finished, stopped_in: Preparation | None
) -> CommandResult:
    is_in_doubt = finished.exit_code != 0 or tells_of_skips(finished.output)
    return CommandResult(
        command=command,
        tree=tree,
        exit_code=finished.exit_code,
        log=store.put(finished.output),
        tail=finished.output[-2000:].strip("\n"),
        workdir=store.record.settings.workdir,
        build=store.record.settings.build,
        stopped_in=stopped_in,
        obstacle=finished.obstacle,
        hidden_paths=_some(finished.hidden_paths),
        withheld_variables=withheld_variables(store.record.settings.pass_env, finished.output) if is_in_doubt else [],
    )


class PreparedTree:
    """A new workspace, with everything in it made from one tree."""

    def __init__(
        self,
        store: RunStore,
        tree: TreeId,
        is_cancelled: IsCancelled,
        *,
        as_edited: bool = False,
        like: TreeId | None = None,
    ) -> None:
        """It has the dependencies of the tree that it is `like`, if the user has had those installed."""
        self._store, self._tree, self._is_cancelled = store, tree, is_cancelled
        self._settings, self._origin = store.record.settings, store.record.origin
        wanted, origin = install_for(store, like or tree), self._origin
        install = approved(wanted)
        self._not_installed = wanted.manifests if wanted and not install else []
        self._products = ensure_setup(store, is_cancelled, install)
        self.workspace = Workspace(store, install=install)
        self._edited = changed_paths(self.workspace.clone, install.tree if install else installed_for(store), tree)
        self._to_remake = self._products.remade if self._edited else []
        # A base with setup's products would be no fair match for a change without them.
        keeps_all = tree == origin.tree_for_setup == origin.tree and not (as_edited or self._settings.build)
        self._withheld = [] if keeps_all else self._products.withheld
        self._old_copies: list[str] = []
        self.built: list[str] = []
        """What was there beside the tree when the command began."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.workspace.remove()

    def _prepare(self) -> Iterator[tuple[Preparation, Finished]]:
        """Step by step. The caller goes no further than one that fails."""
        workspace, products = self.workspace, self._products
        built = {*products.remade, *products.withheld} - {*self._to_remake, *self._withheld}
        workspace.bring_to(self._tree, committed=True, from_setup=[*products.metadata, *products.downloaded, *built])

        self._old_copies = [copy.path for copy in copies_in(workspace) if copy.is_outdated_by(self._edited)]
        if outside := list(filter(os.path.isabs, self._old_copies)):
            why = f"{listing(outside)} was installed before this change, outside the checkout, and cannot be replaced"
            yield Preparation.OLD_COPIES, Finished(1, why)
        if old := self._old_copies:
            yield Preparation.OLD_COPIES, execute(workspace, ":", self._is_cancelled, keep=True, discard=old)
        if self._to_remake:
            yield Preparation.SETUP, run_again(workspace, products.command, self._is_cancelled)
            workspace.bring_to(self._tree, committed=True)  # What setup does to tracked files is never kept.
        if build := self._settings.build:
            yield Preparation.BUILD, execute(workspace, build, self._is_cancelled, keep=True)

    def check(self, command: str, options: ExecuteOptions = NO_OPTIONS) -> CommandResult:
        changed: list[str] = []
        if failure := next((step for step in self._prepare() if step[1].exit_code != 0), None):
            stopped_in, finished = failure
        else:
            self.built = outside_the_tree(self.workspace.git) if self._to_remake or self._settings.build else []
            stopped_in, finished = None, execute(self.workspace, command, self._is_cancelled, options=options)
            changed = [path for path in self._changed() if not is_within(path, self.built)]
        result = result_of(self._store, command, self._tree, finished, stopped_in)
        result.changed = _some(changed)
        result.remade = _some(self._to_remake)
        result.downloaded = _some(self._products.downloaded)
        result.withheld = _some(self._withheld)
        result.copied_products = _some(filter(seems_built, self._origin.copied))
        result.old_copies = _some(self._old_copies)
        result.changed_manifests = _some(self._not_installed)
        result.installed_by = self.workspace.install.command if self.workspace.install else ""
        if not result.passed:
            result.missed_files = _some(missed_files(finished.output, self._only_in_checkout()))
        return result

    def _only_in_checkout(self) -> list[str]:
        with suppress(BurnishError):  # It may have moved, and this only explains a failure.
            others = outside_the_tree(Git(self._origin.root, as_user=True))
            return [path for path in others if not os.path.lexists(self.workspace.files / path)]
        return []

    def _changed(self) -> list[str]:
        try:
            return changed_paths(self.workspace.clone, self._tree, self.workspace.capture()[0])
        except BurnishError:  # What a check changes is thrown away, so its verdict stands.
            return ["(files that cannot be read)"]


def _some(paths: Iterable[str]) -> list[str]:
    return [storable(path) for path in list(paths)[:_MOST_PATHS]]
