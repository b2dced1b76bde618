"""Installed copies of the repository's own packages, on which tests would pass whatever an edit does to the source."""

import ast
import json
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import distributions
from pathlib import Path
from posixpath import dirname, join, normpath
from urllib.parse import unquote, urlsplit

from pydantic import AliasPath, BaseModel, Field, ValidationError

from burnish.content.file_kinds import covering
from burnish.content.ids import TreeId
from burnish.content.projects import package_of
from burnish.core.record import Origin
from burnish.errors import BurnishError
from burnish.git.clone import Clone
from burnish.git.command import Git
from burnish.sandbox.workspace import Installed, OwnCopy, Workspace
from burnish.store.home import home_path

# Read now, because an upgrade can replace the files under a live worker.
_HOOK = Path(__file__).with_name("sitecustomize_redirect.py").read_bytes()
_FUNCTIONS = Path(__file__).with_suffix(".sh").read_text("utf-8")


class _Manifest(BaseModel):
    name: str = ""
    dependencies: dict[str, str] = {}
    development: dict[str, str] = Field({}, alias="devDependencies")
    optional: dict[str, str] = Field({}, alias="optionalDependencies")
    published: str = Field("", validation_alias=AliasPath("publishConfig", "directory"))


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
                published = normpath(join(package, manifests[package].published))
                source = local[name][1] if name in local else published
                yield OwnCopy(f"{path}/.pnpm/{store.name}/node_modules/{name}", package, source)


def _is_copy(folder: Path) -> bool:
    return not folder.is_symlink() and folder.is_dir()


@lru_cache(maxsize=16)
def _manifests(git_dir: Path, tree: TreeId) -> dict[str, _Manifest]:
    """By folder, the shallowest first. One process reads them all, as a workspace may have hundreds."""
    git = Git.in_git_folder(git_dir)
    texts: dict[str, bytes] = defaultdict(bytes)
    for row in git("grep", "-z", "-I", "-e", "", tree, "--", ":(glob)**/package.json", allow=(1,)).split(b"\n"):
        name, _, line = row.partition(b"\0")
        texts[os.fsdecode(name).removeprefix(f"{tree}:")] += line
    manifests = {}
    for path in sorted(texts, key=lambda path: path.count("/")):
        with suppress(ValueError, ValidationError):  # Fixtures are often broken on purpose.
            manifests[dirname(path) or "."] = _Manifest.model_validate(json.loads(texts[path]))
    return manifests


_SITE = "lib/python*/site-packages"
RUNNERS = (".tox", ".nox")
_OWN_ARCHIVE = re.compile(r"(?P<project>.*)/(\.tox|dist|target/wheels)/")
_NO_MODULE = re.compile(r"|\.\.|__pycache__|__editable__.*|.*\.(dist-info|data|libs|pth)")


def editable_roots(origin: Origin, *, is_mounted: bool = False) -> list[Path]:
    """The folders to put on PYTHONPATH, relative to the root. Refuses an install that this could not redirect."""
    roots: list[Path] = []
    checkouts = sorted([origin.root, *origin.other_worktrees], reverse=True)
    for site in _site_folders(origin.root / folder for folder in origin.dependencies):
        found = [path.resolve() for path in _import_roots(site)]
        for metadata, project, is_editable in () if is_mounted else _local_projects(site):
            is_found = any(path.is_relative_to(project) for path in found)
            if is_editable and project.is_relative_to(origin.root) and not is_found:
                raise BurnishError(
                    f"{metadata.stem} is installed editable in {site} in a way that cannot be redirected, so "
                    "without bubblewrap its tests would not run on the edited code; reinstall it with a "
                    'path file (for setuptools: "pip install -e . --config-settings editable_mode=compat")'
                )
        for path in (path for path in found if not path.is_relative_to(site.resolve())):
            checkout = next(filter(path.is_relative_to, checkouts), None)
            if checkout and not (is_mounted and checkout == origin.root):
                roots.append(path.relative_to(checkout))
    return list(dict.fromkeys(roots))


def python_copies(installed: Sequence[Installed], checkouts: Sequence[Path]) -> Iterator[OwnCopy]:
    """Those that no redirected import settles: compiled ones, and all under tox and nox, which clear variables."""
    for path, contents in installed:
        for site in contents.glob(f"*/{_SITE}" if Path(path).name in RUNNERS else _SITE):
            for copy in _copies_in(site, checkouts):
                if copy.source is None or Path(path).name in RUNNERS:
                    yield copy._replace(path=f"{path}/{site.relative_to(contents)}/{copy.path}")
    for site in _site_folders(()):
        if not any(site.is_relative_to(checkout) for checkout in checkouts):
            compiled = (copy for copy in _copies_in(site, checkouts) if copy.source is None)
            yield from (copy._replace(path=str(site / copy.path)) for copy in compiled)


def tox_would_download(installed: Sequence[Installed]) -> bool:
    """Unless tox is set to build wheels, pip builds the project, and fetches the tools for that each time."""
    folders = [contents for path, contents in installed if Path(path).name == ".tox"]
    origins = (file for folder in folders for file in folder.glob(f"*/{_SITE}/*.dist-info/direct_url.json"))
    urls = (json.loads(file.read_bytes())["url"] for file in origins)
    return any(url.startswith("file:") and not url.endswith(".whl") for url in urls)


def _copies_in(site: Path, checkouts: Sequence[Path]) -> Iterator[OwnCopy]:
    """With paths that start at the site folder."""
    for metadata, project, is_editable in _local_projects(site):
        root = next((root for root in checkouts if project.is_relative_to(root)), None)
        if root is None or not (metadata / "RECORD").is_file():
            continue
        files = [line.split(",")[0] for line in (metadata / "RECORD").read_text().splitlines()]
        package = project.relative_to(root)
        if is_editable:
            yield from (OwnCopy(file, str(package), None) for file in files if file.endswith(".so"))
            continue
        for name in sorted({file.split("/")[0] for file in files}):
            if not _NO_MODULE.fullmatch(name):
                sources = (package / layout / name for layout in ("src", "lib", "python", "."))
                yield OwnCopy(name, str(package), next((str(one) for one in sources if (root / one).exists()), None))


def _site_folders(environments: Iterable[Path]) -> list[Path]:
    on_path = [Path(entry).parent for entry in os.environ.get("PATH", "").split(os.pathsep) if entry]
    prefixes = (*environments, *on_path)
    return list(dict.fromkeys(site for prefix in prefixes for site in prefix.glob(_SITE)))


def _import_roots(site: Path) -> Iterator[Path]:
    for file in site.glob("*.pth"):
        lines = file.read_text(errors="replace").splitlines()
        # A strict setuptools install points at a farm of links to the original files.
        yield from (site / line for line in lines if line and not re.match(r"#|import\s|.*/__editable__\.", line))
    for finder in site.glob("__editable___*_finder.py"):
        if mapping := re.search(r"(?m)^MAPPING.*?= (\{.*\})$", finder.read_text(errors="replace")):
            places = {name: Path(place) for name, place in ast.literal_eval(mapping[1]).items()}
            if all(place.stem == name for name, place in places.items()):
                yield from (place.parent for place in places.values())


def _local_projects(site: Path) -> Iterator[tuple[Path, Path, bool]]:
    """Of each project that was installed from a local folder: its metadata, that folder, and whether editably."""
    for file in site.glob("*.dist-info/direct_url.json"):
        source = json.loads(file.read_bytes())
        place = unquote(urlsplit(source["url"]).path)
        if "dir_info" in source:
            yield file.parent, Path(place).resolve(), bool(source["dir_info"].get("editable"))
        elif archive := _OWN_ARCHIVE.match(place):
            yield file.parent, Path(archive["project"]).resolve(), False


def copies_in_checkout(origin: Origin) -> list[OwnCopy]:
    return _copies(origin, [Installed(path, origin.root / path) for path in origin.dependencies], [origin.root])


def copies_in(workspace: Workspace) -> list[OwnCopy]:
    return _copies(workspace.origin, workspace.installed(), workspace.checkouts)


def updating(copies: Sequence[OwnCopy], discard: Sequence[str]) -> list[str]:
    """Shell lines, for the workspace's root, that delete those paths and bring each copy up to date."""
    calls = [["discard", f"./{path}"] for path in discard]
    calls += [["follow", f"./{copy.path}", f"./{copy.source}"] for copy in copies if copy.source is not None]
    return [_FUNCTIONS, *map(shlex.join, calls)] if calls else []


def no_longer_declared(folders: Mapping[str, Path], dropped: Sequence[str]) -> Iterator[str]:
    """The installed files of these dependencies, and of what only they need. pip would leave them all."""
    names = set(map(package_of, dropped)) - {"pip"}
    for path, folder in folders.items() if names else ():
        modules = (str(one.relative_to(folder)) for pattern in ("*", "@*/*") for one in folder.glob(pattern))
        yield from (f"{path}/{name}" for name in modules if folder.name == "node_modules" and package_of(name) in names)
        for site in (*folder.glob(_SITE), *folder.glob(f"*/{_SITE}")):
            found = {package_of(one.name or ""): one for one in distributions(path=[str(site)])}
            needs = {
                name: {package_of(entry) for entry in one.requires or () if "extra" not in entry.partition(";")[2]}
                for name, one in found.items()
            }
            gone = more = names & found.keys()
            while more:
                kept = set().union(*(needs[name] for name in found.keys() - gone))
                more = set().union(*(needs[name] for name in gone)) & (found.keys() - gone - kept - {"pip"})
                gone = gone | more
            files = {
                str(file): name for name, one in found.items() for file in one.files or () if file.parts[0] != ".."
            }
            stale = covering({file for file, name in files.items() if name in gone}, files, ["."])
            yield from (f"{path}/{site.relative_to(folder)}/{one}" for one in stale if one != ".")


def _copies(origin: Origin, installed: Sequence[Installed], checkouts: Sequence[Path]) -> list[OwnCopy]:
    found = [*node_copies(Clone(origin.git_dir), origin.tree, installed), *python_copies(installed, checkouts)]
    return list(dict.fromkeys(found))


def python_variables(workspace: Workspace, python_path: str, *, is_mounted: bool, offline: bool) -> dict[str, str]:
    """Under bubblewrap the workspace is at the checkout's path, which settles the usual editable install by itself."""
    origin, dependencies = workspace.origin, list(workspace.dependencies().values())
    layers = workspace.setup_folder.glob("layers/*") if workspace.setup_folder else ()
    sites = [] if workspace.is_for_setup else _site_folders([*dependencies, *layers])
    found = (copy for site in sites for copy in _copies_in(site, workspace.checkouts))
    copies = {copy.path.removesuffix(".py"): Path(copy.source).parent for copy in found if copy.source}
    # Offline, tox and nox cannot install the project, and use their copy of it, which follows the edit.
    reuses_nox = offline and any(Path(path).name == ".nox" for path in workspace.dependencies())
    variables = {"TOX_SKIP_PKG_INSTALL": "1"} if offline and tox_would_download(workspace.installed()) else {}
    undeclared = workspace.install.undeclared if workspace.install else []
    if is_mounted and not (copies or origin.other_worktrees or reuses_nox or undeclared):
        return variables
    here = origin.root if is_mounted else workspace.files
    sources = [*copies.values(), *editable_roots(origin, is_mounted=is_mounted)]
    told = {
        "workspace": here,
        "checkouts": [*origin.other_worktrees, *([] if is_mounted else [origin.root])],
        "lent": [home_path(), *dependencies],
        "copies": list(copies),
        "reuses_nox": reuses_nox,
        "undeclared": undeclared,
    }
    workspace.python_hook.mkdir(exist_ok=True)
    (workspace.python_hook / "sitecustomize.py").write_bytes(_HOOK)
    folders = [str(workspace.python_hook), python_path, *(str(here / source) for source in dict.fromkeys(sources))]
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    return variables | {"BURNISH_REDIRECT": json.dumps(told, default=str)}
