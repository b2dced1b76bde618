"""Finding the Python environments in which tests would import the project as it was before the edit."""

import ast
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from adapters.sandbox.workspace import Installed, OwnCopy
from domain.errors import BurnishError
from domain.run import Origin

_SITE = "lib/python*/site-packages"
RUNNERS = (".tox", ".nox")
_OWN_ARCHIVE = re.compile(r"(?P<project>.*)/(\.tox|dist|target/wheels)/")
_NO_MODULE = re.compile(r"|\.\.|__pycache__|__editable__.*|.*\.(dist-info|data|libs|pth)")


def editable_roots(origin: Origin) -> list[Path]:
    """The folders to put on PYTHONPATH, relative to the root. Refuses an install that this could not redirect."""
    roots: list[Path] = []
    for site in _site_folders(origin.root / folder for folder in origin.dependencies):
        found = [path.resolve() for path in _import_roots(site) if path.resolve().is_relative_to(origin.root)]
        for metadata, project, is_editable in _local_projects(site):
            if (
                is_editable
                and project.is_relative_to(origin.root)
                and not any(path.is_relative_to(project) for path in found)
            ):
                raise BurnishError(
                    f"{metadata.stem} is installed editable in {site} in a way that cannot be redirected, so "
                    "without the sandbox its tests would run on unedited code; use the sandbox, or reinstall it with a "
                    'path file (for setuptools: "pip install -e . --config-settings editable_mode=compat")'
                )
        roots += [path.relative_to(origin.root) for path in found if not path.is_relative_to(site.resolve())]
    return list(dict.fromkeys(roots))


def copied_modules(environments: Iterable[Path], checkouts: Sequence[Path]) -> dict[str, Path]:
    """Each top-level module that `pip install .` has copied, with its source's folder, relative to the root."""
    copies = (copy for site in _site_folders(environments) for copy in _copies_in(site, checkouts))
    return {copy.path.removesuffix(".py"): Path(copy.source).parent for copy in copies if copy.source}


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
