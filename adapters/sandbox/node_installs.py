"""Finding where a package manager has copied one of the repository's Node packages, instead of linking it."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from posixpath import dirname, join, normpath

from pydantic import BaseModel, Field, ValidationError

from adapters.git.clone import Clone
from adapters.git.command import Git
from adapters.sandbox.workspace import Installed, OwnCopy
from domain.run import TreeId


class _Publishing(BaseModel):
    directory: str = ""


class _Manifest(BaseModel):
    name: str = ""
    dependencies: dict[str, str] = {}
    development: dict[str, str] = Field({}, alias="devDependencies")
    optional: dict[str, str] = Field({}, alias="optionalDependencies")
    publishing: _Publishing = Field(_Publishing(), alias="publishConfig")


def node_copies(clone: Clone, tree: TreeId, installed: Sequence[Installed]) -> Iterator[OwnCopy]:
    folders = [one for one in installed if Path(one.path).name == "node_modules"]
    if not folders:
        return
    manifests = _manifests(clone.folder, tree)
    named = defaultdict(list)
    for package, manifest in manifests.items():
        named[manifest.name].append(package)

    # A dependency on "file:" and a folder is a copy of that folder. One on an archive has no source to follow.
    local: dict[str, tuple[str, str | None]] = {}
    for package, manifest in manifests.items():
        for name, version in (manifest.dependencies | manifest.development | manifest.optional).items():
            place = normpath(join(package, version.removeprefix("file:")))
            if version.startswith(("file:", "./", "../")) and place in manifests:
                local[name] = place, place
            elif version.endswith((".tgz", ".tar.gz")) and "://" not in version and name in named:
                local[name] = named[name][0], None

    for path, contents in folders:
        for name, (package, source) in local.items():
            if _is_copy(contents / name):
                yield OwnCopy(f"{path}/{name}", package, source)
        for store in contents.glob(".pnpm/*file+*"):
            for name in (name for name in named if name and _is_copy(store / "node_modules" / name)):
                package = max(named[name], key=lambda one: f"file+{one.replace('/', '+')}" in store.name)
                published = normpath(join(package, manifests[package].publishing.directory))
                source = local[name][1] if name in local else published
                yield OwnCopy(f"{path}/.pnpm/{store.name}/node_modules/{name}", package, source)


def _is_copy(folder: Path) -> bool:
    return not folder.is_symlink() and folder.is_dir()


@lru_cache(maxsize=16)
def _manifests(git_dir: Path, tree: TreeId) -> dict[str, _Manifest]:
    """By folder, the shallowest first. One process reads them all, as a workspace may have hundreds."""
    git = Git(git_dir).using(GIT_DIR=git_dir)
    texts: dict[str, bytes] = defaultdict(bytes)
    for row in git("grep", "-z", "-I", "-e", "", tree, "--", ":(glob)**/package.json", allow=(1,)).split(b"\n"):
        name, _, line = row.partition(b"\0")
        texts[os.fsdecode(name).removeprefix(f"{tree}:")] += line
    manifests = {}
    for path in sorted(texts, key=lambda path: path.count("/")):
        with suppress(ValueError, ValidationError):  # Fixtures are often broken on purpose.
            manifests[dirname(path) or "."] = _Manifest.model_validate(json.loads(texts[path]))
    return manifests
