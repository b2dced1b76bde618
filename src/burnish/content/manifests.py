"""What a manifest or a lock file says of dependencies, apart from all else that it holds, such as scripts."""

import ast
import json
import re
import tomllib
from collections.abc import Iterator
from configparser import Error, RawConfigParser
from pathlib import PurePosixPath
from typing import Any

from burnish.content.file_kinds import GENERATED, is_manifest, path_filter

# By its name: the dotted keys of a file's dependencies, or else a pattern for each. In any other, each line is one.
_SECTIONS = {
    "package.json": r"\w*[dD]ependencies|(pnpm\.)?overrides|resolutions",
    "package-lock.json": r"packages|dependencies",
    "npm-shrinkwrap.json": r"packages|dependencies",
    "composer.json": r"require(-dev)?",
    "pyproject.toml": r".*dependenc(ies|y-groups)|build-system\.requires|tool\.(uv\.(sources|index)|tox.*\.deps)",
    "Cargo.toml": r".*dependencies|patch",
    "Cargo.lock": r"package",
    "uv.lock": r"package",
    "Pipfile": r"(dev-)?packages",
    "setup.cfg": r".*_requires?",
    "tox.ini": r".*\.deps",
    "tox.toml": r"(.*\.)?deps",
}
_PATTERNS = {
    "pom.xml": r"(?s:<dependency>.*?</dependency>)|(?s:<parent>.*?</parent>)|<[\w.-]+\.version>.*<",
    "build.gradle": r""".*(?:["'][\w.-]+:[\w.-]+|\blibs\.|\bgroup:).*""",
    "go.mod": r"\S+ v\d\S*(?: => .*)?|\S+ => .*",
    "noxfile.py": r"\.install\((?s:.*?)\)",
    "Gemfile": r"\bgem .*",
    "mix.exs": r"\{:.*\}",
    ".csproj": r"<PackageReference.*",
}


def is_lock_file(path: str) -> bool:
    return is_manifest(path) and path_filter(GENERATED)(path)


def declared_in(path: str, text: str) -> set[str]:
    """Where Python or Node reads them, each begins with its package's name."""
    file = PurePosixPath(path.removesuffix(".kts"))
    try:
        if section := _SECTIONS.get(file.name):
            found = list(_sections(_parsed(file.name, text), section)) if text.strip() else []
        elif file.name == "setup.py":
            found = list(_required_by(text))
        else:
            found = re.findall(_PATTERNS.get(file.name) or _PATTERNS.get(file.suffix) or ".+", text)
    except (ValueError, SyntaxError, Error, RecursionError):
        found = text.splitlines()
    return {" ".join(re.sub(r"(^|\s)#.*", "", entry).split()) for entry in found} - {""}


def package_of(entry: str) -> str:
    """Python takes these signs for one another."""
    return re.sub(r"[-_.]+", "-", re.split(r"(?<=.)[^\w./-]", entry)[0]).lower()


def _parsed(name: str, text: str) -> Any:
    if not name.endswith((".cfg", ".ini")):
        return json.loads(text) if name.endswith(".json") else tomllib.loads(text)
    (parser := RawConfigParser(strict=False)).read_string(text)
    return {section: {key: value.splitlines() for key, value in keys.items()} for section, keys in parser.items()}


def _sections(table: Any, section: str, above: str = "") -> Iterator[str]:
    for key, value in table.items() if isinstance(table, dict) else ():
        is_section = re.fullmatch(section, above + key)
        yield from _entries(value) if is_section else _sections(value, section, f"{above}{key}.")


def _entries(section: Any) -> Iterator[str]:
    """A lock file lists the project itself too, whose version is no dependency."""
    if isinstance(section, dict):
        for name, value in section.items():
            is_group = isinstance(value, list) and all(isinstance(one, str) or "include-group" in one for one in value)
            yield from _entries(value) if is_group else [f"{name} {_plain(value)}"] if name else []
    for item in section if isinstance(section, list) else ():
        is_own = (
            isinstance(item, dict) and "version" in item and not re.search("registry|git|url", str(item.get("source")))
        )
        yield from [] if is_own else [_plain(item)]


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)


def _required_by(script: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(script)):
        if isinstance(node, ast.keyword | ast.Assign):
            name = node.arg if isinstance(node, ast.keyword) else ast.unparse(node.targets[0])
            if re.search(r"(?i)(?<!python_)requir|deps|dependenc", name or ""):
                yield from (str(one.value) for one in ast.walk(node.value) if isinstance(one, ast.Constant))
