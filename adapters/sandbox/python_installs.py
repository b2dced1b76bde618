"""Finding the Python environments in which tests would import the project as it was before the edit."""

import ast
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from urllib.parse import unquote, urlsplit

from domain.errors import BurnishError
from domain.run import Origin


def editable_roots(origin: Origin) -> list[Path]:
    """The folders to put on PYTHONPATH, relative to the root. Refuses an install that this could not redirect."""
    roots: list[Path] = []
    for site in _site_folders(origin.root / folder for folder in origin.dependencies):
        found = [path.resolve() for path in _import_roots(site) if path.resolve().is_relative_to(origin.root)]
        for metadata, project in _local_projects(site, editable=True):
            if project.is_relative_to(origin.root) and not any(path.is_relative_to(project) for path in found):
                raise BurnishError(
                    f"{metadata.stem} is installed editable in {site} in a way that cannot be redirected, so "
                    "without the sandbox its tests would run on unedited code; use the sandbox, or reinstall it with a "
                    'path file (for setuptools: "pip install -e . --config-settings editable_mode=compat")'
                )
        roots += [path.relative_to(origin.root) for path in found if not path.is_relative_to(site.resolve())]
    return list(dict.fromkeys(roots))


def copied_modules(environments: Iterable[Path], checkouts: Sequence[Path]) -> dict[str, Path]:
    """Each top-level module that `pip install .` has copied, with its source's folder, relative to the root."""
    modules = {}
    for site in _site_folders(environments):
        for metadata, project in _local_projects(site, editable=False):
            root = next((root for root in checkouts if project.is_relative_to(root)), None)
            installed = {line.split(",")[0].split("/")[0] for line in (metadata / "RECORD").read_text().splitlines()}
            for name, layout in product(installed - {"", "..", "__pycache__"}, (".", "python", "lib", "src")):
                if root and (project / layout / name).exists():
                    modules[name.removesuffix(".py")] = (project / layout).relative_to(root)
    return modules


def _site_folders(environments: Iterable[Path]) -> list[Path]:
    on_path = [Path(entry).parent for entry in os.environ.get("PATH", "").split(os.pathsep) if entry]
    prefixes = (*environments, *on_path)
    return list(dict.fromkeys(site for prefix in prefixes for site in prefix.glob("lib/python*/site-packages")))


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


def _local_projects(site: Path, *, editable: bool) -> Iterator[tuple[Path, Path]]:
    """The metadata and the source folder of each project that was installed from a folder."""
    for file in site.glob("*.dist-info/direct_url.json"):
        source = json.loads(file.read_bytes())
        if "dir_info" in source and bool(source["dir_info"].get("editable")) == editable:
            yield file.parent, Path(unquote(urlsplit(source["url"]).path)).resolve()
