"""Loaded as `sitecustomize` by the Pythons that a command starts, to keep them from importing unedited code.

An environment that no one told us of (Poetry's, conda's, another worktree's) may have a checkout installed in place.
This runs in the user's interpreter, so it imports nothing of Burnish's.
"""

import importlib.machinery
import importlib.util
import json
import os
import re
import sys
from typing import Any

_TOLD = json.loads(os.environ.get("BURNISH_REDIRECT", '{"workspace": "", "checkouts": [], "lent": [], "copies": []}'))
_LEFT_ALONE = tuple(
    os.path.join(os.path.realpath(path), "") for path in [sys.prefix, *_TOLD["lent"], _TOLD["workspace"]]
)


def _redirected(path: str) -> str:
    real = os.path.join(os.path.realpath(path), "")
    for checkout in sorted(_TOLD["checkouts"], key=len, reverse=True):
        if real.startswith(checkout + os.sep) and not real.startswith(_LEFT_ALONE):
            return os.path.normpath(str(_TOLD["workspace"]) + real[len(checkout) :])
    return path


def _undeclared_files() -> "set[str]":
    """An install cannot take a dropped package out of an environment that is not the run's own."""
    from importlib.metadata import distributions

    def is_needed(name: str) -> bool:
        others = (one for one in distributions() if "dir_info" not in (one.read_text("direct_url.json") or ""))
        needs = (entry for one in others if one.read_text("METADATA") for entry in one.requires or ())
        return any(re.match(rf"(?i){name.replace('-', '[-_.]+')}(?![\w.-]|.*;.*extra)", entry) for entry in needs)

    found = (one for name in _TOLD["undeclared"] for one in distributions(name=name) if not is_needed(name))
    outside = (one for one in found if not os.path.realpath(str(one.locate_file(""))).startswith(_LEFT_ALONE[1:]))
    return {str(file.locate()) for one in outside for file in one.files or ()}


_UNDECLARED = _undeclared_files() if _TOLD.get("undeclared") else ()


class _FromWorkspace:
    """For what sys.path does not decide: import hooks that name files directly, and modules that the edit deleted."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> "importlib.machinery.ModuleSpec | None":
        others = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if not (spec and spec.has_location and spec.origin):
            return spec
        if spec.origin in _UNDECLARED:
            raise ModuleNotFoundError(f"No module named {name!r} among the declared dependencies", name=name)
        edited = _redirected(spec.origin)
        if (name in _TOLD["copies"] and "site-packages" in edited) or (
            edited != spec.origin and not os.path.exists(edited)
        ):
            raise ModuleNotFoundError(f"No module named {name!r} in the workspace, only in unedited code", name=name)
        return spec if edited == spec.origin else importlib.util.spec_from_file_location(name, edited)


sys.path[:] = [_redirected(entry) for entry in sys.path]
sys.meta_path.insert(0, _FromWorkspace())

# nox has no variable for reusing its environments, and may be started by any path or as a module.
_program = [os.path.basename(word) for word in getattr(sys, "orig_argv", ["", *getattr(sys, "argv", [])])[1:3]]
if _TOLD.get("reuses_nox") and (_program[:1] == ["nox"] or _program == ["-m", "nox"]):
    sys.argv.insert(1, "-R")

# The environment's own sitecustomize, which this one has taken the place of.
_own = importlib.machinery.PathFinder.find_spec(
    "sitecustomize", [one for one in sys.path if one != os.path.dirname(__file__)]
)
if _own and _own.loader:
    _own.loader.exec_module(importlib.util.module_from_spec(_own))
