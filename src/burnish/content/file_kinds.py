"""Telling what a file is, mostly by its name. The patterns are in file_kinds.toml."""

import tomllib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from burnish.errors import BurnishError

_KINDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_PATTERNS = {kind: tuple(patterns.split()) for kind, patterns in _KINDS.items()}
CACHES, GENERATED = _PATTERNS["caches"], _PATTERNS["generated"]
DEPENDENCY_FOLDERS = (".venv", "node_modules", ".tox", ".nox")
_FOR_THE_WEB = (".js", ".mjs", ".cjs", ".css")


@lru_cache(maxsize=64)
def path_filter(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except ValueError as error:
        raise BurnishError(f"{error}; write paths as in .gitignore") from error


def _is_among(kind: str) -> Callable[[str], bool]:
    """Most commands never use it, so it is not compiled until one does."""
    patterns = _PATTERNS[kind]
    return lambda path: path_filter(patterns)(path)


has_code_suffix = _is_among("code")
has_built_name = _is_among("built")
is_build_file = _is_among("build_files")
is_install_product = _is_among("install_products")
is_manifest = _is_among("manifests")
is_test = _is_among("tests")
is_test_configuration = _is_among("test_configuration")
is_test_data = _is_among("test_data")
is_vendored = _is_among("vendored")
_is_secret_name = _is_among("secrets")


def is_secret(path: str) -> bool:
    path = path.lower()
    in_a_vault = {"secrets", "credentials"} & set(path.split("/")[:-1]) and not has_code_suffix(path)
    return bool(in_a_vault) or _is_secret_name(path)


def is_text(path: str, first_bytes: bytes) -> bool:
    """For a file that git calls binary: neither UTF-16 nor a stray NUL may keep source from review."""
    if has_code_suffix(path.lower()) or first_bytes.startswith((b"#!", BOM_UTF16_LE, BOM_UTF16_BE)):
        return True
    readable = sum(byte in b"\t\r\n" or 32 <= byte < 127 for byte in first_bytes)
    return readable > 0.9 * len(first_bytes)


def seems_built(path: str) -> bool:
    return has_built_name(path) and not is_vendored(path)


def is_program(first_bytes: bytes) -> bool:
    return first_bytes.startswith((b"\x7fELF", b"\xcf\xfa\xed\xfe"))


def seems_translated(sources: Iterable[str]) -> Callable[[str], bool]:
    """What `index.ts` would become, or in a Node project any script: there, downloads go into node_modules."""
    files = list(map(PurePosixPath, sources))
    stems, is_node = {file.stem for file in files}, any(file.name == "package.json" for file in files)

    def seems(path: str) -> bool:
        file = PurePosixPath(path)
        if file.stem in stems:
            return file.suffix in (*_FOR_THE_WEB, ".c", ".cpp")
        return is_node and file.suffix in _FOR_THE_WEB

    return seems


def covering(chosen: Collection[str], every: Iterable[str], tops: Collection[str]) -> list[str]:
    """The fewest paths, none of them above `tops`, that hold the chosen files and none of the others."""
    mixed = {str(folder) for path in every if path not in chosen for folder in PurePosixPath(path).parents}
    mixed |= {str(folder) for top in tops for folder in PurePosixPath(top).parents}

    def widest(path: str) -> str:
        return next((str(folder) for folder in PurePosixPath(path).parents[::-1] if str(folder) not in mixed), path)

    return sorted(set(map(widest, chosen)))
