"""Finding the Python environments that import the checkout's code in place."""

import ast
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from domain.errors import BurnishError
from domain.run import Origin


def editable_roots(origin: Origin) -> list[Path]:
    """The folders to put on PYTHONPATH, relative to the root. Refuses an install that this could not redirect."""
    prefixes = [origin.root / folder for folder in origin.dependencies]
    prefixes += [Path(entry).parent for entry in os.environ.get("PATH", "").split(os.pathsep) if entry]
    roots: list[Path] = []
    for site in dict.fromkeys(site for prefix in prefixes for site in prefix.glob("lib/python*/site-packages")):
        found = [path.resolve() for path in _import_roots(site) if path.resolve().is_relative_to(origin.root)]
        for name, project in _editable_projects(site):
            if project.is_relative_to(origin.root) and not any(path.is_relative_to(project) for path in found):
                raise BurnishError(
                    f"{name} is installed editable in {site} in a way that cannot be pointed at a workspace, so "
                    "without the sandbox its tests would run on unedited code; use the sandbox, or reinstall it with a "
                    'path file (for setuptools: "pip install -e . --config-settings editable_mode=compat")'
                )
        roots += [path.relative_to(origin.root) for path in found if not path.is_relative_to(site.resolve())]
    return list(dict.fromkeys(roots))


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


def _editable_projects(site: Path) -> Iterator[tuple[str, Path]]:
    for file in site.glob("*.dist-info/direct_url.json"):
        source = json.loads(file.read_bytes())
        if source.get("dir_info", {}).get("editable"):
            yield file.parent.name.split("-")[0], Path(unquote(urlsplit(source["url"]).path)).resolve()
