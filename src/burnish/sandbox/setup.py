"""Running the setup command, and finding out which of the files that it leaves may be used with another tree."""

import filecmp
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from itertools import filterfalse
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from burnish.content.file_kinds import (
    CACHES,
    covering,
    has_built_name,
    is_install_product,
    is_program,
    is_vendored,
    path_filter,
    seems_translated,
)
from burnish.content.text import one_line
from burnish.core.commands import Install, sandbox_causes
from burnish.core.settings import Settings
from burnish.environment import withheld_variables
from burnish.errors import BurnishError
from burnish.git.snapshot import is_dependency_folder, outside_the_tree
from burnish.sandbox.execution import ExecuteOptions, Finished, execute
from burnish.sandbox.own_packages import no_longer_declared
from burnish.sandbox.workspace import SetupLayer, Workspace, first_bytes, setup_marker
from burnish.store.home import is_plain_file, write_once
from burnish.store.runs import RunStore

# Package managers then use their caches, or fail at once instead of retrying for minutes.
_OFFLINE = {
    "npm_config_offline": "true",
    "YARN_ENABLE_OFFLINE_MODE": "1",
    "PIP_RETRIES": "0",
    "UV_OFFLINE": "1",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
}

_WAS_SET_UP = "was-set-up"

IsCancelled = Callable[[], bool]


class SetupProducts(BaseModel):
    """What setup left outside the dependency folders, by what becomes of it in a check."""

    command: str = ""
    metadata: list[str] = []
    """What installing a Python project writes into it. Like the dependencies, it stays."""
    downloaded: list[str] = []
    remade: list[str] = []
    withheld: list[str] = []


class SetupFailed(BurnishError):
    def __init__(self, finished: Finished, settings: Settings) -> None:
        ending = "timed out" if finished.exit_code is None else f"exited with {finished.exit_code}"
        withheld = withheld_variables(settings.pass_env, finished.output)
        causes = "".join(f" ({cause})" for cause in sandbox_causes(finished.obstacle, finished.hidden_paths, withheld))
        super().__init__(f"the setup command {ending}: {one_line(finished.output[-700:])}{causes}")
        self.finished = finished


def ensure_setup(store: RunStore, is_cancelled: IsCancelled, install: Install | None = None) -> SetupProducts:
    """Make sure that setup, or that install, has been done on this machine."""
    if not (command := install.command if install else store.record.settings.setup):
        return SetupProducts()
    marker = setup_marker(store, install)
    sorted_marker = marker.with_name("setup-products.json")
    with ExitStack() as stack:
        if store.record.shipment:
            store.write_once(_WAS_SET_UP, "yes")
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.parent.touch()  # One that has not been asked for in days is swept away.
            stack.enter_context(FileLock(marker.with_name("lock")))
        if not marker.exists():
            write_once(marker, _run(Workspace(store, is_for_setup=True, install=install), command, is_cancelled))
        if not sorted_marker.exists():
            layer = SetupLayer.model_validate_json(marker.read_bytes())
            sorter = _ProductSorter(Workspace(store, layer.workspace, install=install), command, layer, is_cancelled)
            write_once(sorted_marker, sorter.products().model_dump_json())
    return SetupProducts.model_validate_json(sorted_marker.read_bytes())


def catch_up_on_setup(store: RunStore, is_cancelled: IsCancelled, install: Install | None) -> None:
    """Do on this machine what another of a bucket's workers has done for the run."""
    if install or (store.record.shipment and store.record.settings.setup and store.read(_WAS_SET_UP)):
        ensure_setup(store, is_cancelled, install)


def run_again(workspace: Workspace, command: str, is_cancelled: IsCancelled) -> Finished:
    """Over the installed dependencies, and with no more network than any code that a model wrote."""
    return execute(
        workspace, command, is_cancelled, keep=True, installs=True, options=ExecuteOptions(variables=_OFFLINE)
    )


def _run(workspace: Workspace, command: str, is_cancelled: IsCancelled) -> str:
    workspace.bring_to(workspace.tree_for_setup, committed=True)
    stale = list(no_longer_declared(workspace.dependencies(), workspace.install.dropped if workspace.install else []))
    finished = execute(workspace, command, is_cancelled, keep=True, installs=True, discard=stale)
    if finished.exit_code != 0:
        raise SetupFailed(finished, workspace.store.record.settings)
    made = outside_the_tree(workspace.git)
    folders = [path for path in made if is_dependency_folder(workspace.files / path)]
    files = [
        path for path in made if path not in folders and (is_install_product(path) or not path_filter(CACHES)(path))
    ]
    # An empty one was only a mount point, and what setup wrote there is in its overlay layer.
    filled = [path for path in folders if any((workspace.files / path).iterdir())]
    return SetupLayer(workspace=workspace.name, dependencies=filled, files=files).model_dump_json()


class _ProductSorter:
    """What setup makes again offline, on its own tree, is derived from the source. For the rest, names decide."""

    def __init__(self, first: Workspace, command: str, layer: SetupLayer, is_cancelled: IsCancelled) -> None:
        self._first, self._store, self._command, self._is_cancelled = first, first.store, command, is_cancelled
        self._metadata = list(filter(is_install_product, layer.files))
        self._tops = [path for path in layer.files if path not in self._metadata]
        leaves = (path for top in self._tops for path in _leaves(self._first.files, top))
        self._files = {path for path in leaves if not self._first.origin.lends(path)}

    def products(self) -> SetupProducts:
        downloaded, remade = self._files - self._built(), set[str]()
        # A `build` stands in for what looks built. Anything else may be derived from the source all the same.
        unsettled = set(filterfalse(is_vendored, downloaded)) if self._store.record.settings.build else self._files
        if unsettled:
            works, made = self._rehearse(())
            downloaded = {path for path in downloaded if path not in made or (is_vendored(path) and not works)}
            if downloaded:  # It may skip a download that is there.
                works, made = self._rehearse(downloaded)
            remade = made - downloaded if works else set()
        return SetupProducts(
            command=self._command,
            metadata=self._metadata,
            downloaded=self._paths(downloaded),
            remade=self._paths(remade),
            withheld=self._paths(self._files - downloaded - remade),
        )

    def _built(self) -> set[str]:
        own = set(filterfalse(is_vendored, self._files))
        is_translated = seems_translated(self._first.git.fields("ls-files", "-z"))
        built = {path for path in own if has_built_name(path) or is_translated(path)}
        if self._store.record.settings.build:  # Or a program that setup downloads could never be used.
            return built
        return built | {path for path in own - built if is_program(first_bytes(self._first.files / path))}

    def _rehearse(self, given: Collection[str]) -> tuple[bool, set[str]]:
        """Whether setup works offline and spares the given files, and which files are there as after its first run."""
        workspace = Workspace(self._store, install=self._first.install)
        try:
            files = [*self._metadata, *self._paths(given)]
            workspace.bring_to(workspace.tree_for_setup, committed=True, from_setup=files)
            works = run_again(workspace, self._command, self._is_cancelled).exit_code == 0
            pairs = {path: (self._first.files / path, workspace.files / path) for path in self._files}
            made = {path for path, (first, again) in pairs.items() if _is_made_again(first, again, exactly=not works)}
            return works and made.issuperset(given), made
        finally:
            workspace.remove()

    def _paths(self, files: Collection[str]) -> list[str]:
        return covering(files, self._files, self._tops)


def _leaves(root: Path, path: str) -> Iterator[str]:
    """Files, links and empty folders."""
    entry = root / path
    below = [child.name for child in entry.iterdir()] if not entry.is_symlink() and entry.is_dir() else []
    for name in below:
        yield from _leaves(root, f"{path}/{name}")
    if not below:
        yield path


def _is_made_again(first: Path, again: Path, *, exactly: bool) -> bool:
    """A product may hold the time of its making. A download that fails leaves an empty file, or none."""
    if not (is_plain_file(first) and is_plain_file(again)):
        return again.is_symlink() or again.exists()
    return (not exactly and again.stat().st_size > 0) or filecmp.cmp(first, again, shallow=False)
