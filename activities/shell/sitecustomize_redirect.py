"""Loaded as `sitecustomize` by every Python that a command starts without the sandbox.

An environment that no one told us of (Poetry's, conda's) may have the checkout installed in place, and would then test
the code as it was before the edit. It runs in the user's interpreter, so it uses only what any Python 3 has.
"""

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

_CHECKOUT, _WORKSPACE, *_LENT = os.environ["BURNISH_REDIRECT"].split("\n")
_LEFT_ALONE = tuple(os.path.join(os.path.realpath(path), "") for path in [*_LENT, _WORKSPACE, sys.prefix])


def _redirected(path: str) -> str:
    real = os.path.join(os.path.realpath(path), "")
    if real.startswith(_CHECKOUT + os.sep) and not real.startswith(_LEFT_ALONE):
        return os.path.normpath(_WORKSPACE + real[len(_CHECKOUT) :])
    return path


class _FromWorkspace:
    """Editable installs that use an import hook name their files directly, and not through sys.path."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> "importlib.machinery.ModuleSpec | None":
        others = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if not (spec and spec.has_location and spec.origin) or _redirected(spec.origin) == spec.origin:
            return spec
        if not os.path.exists(_redirected(spec.origin)):
            raise ModuleNotFoundError(f"No module named {name!r} in the workspace, only in the checkout", name=name)
        return importlib.util.spec_from_file_location(name, _redirected(spec.origin))


sys.path[:] = [_redirected(entry) for entry in sys.path]
sys.meta_path.insert(0, _FromWorkspace())

# The environment's own sitecustomize, which this one has taken the place of.
_own = importlib.machinery.PathFinder.find_spec(
    "sitecustomize", [one for one in sys.path if one != os.path.dirname(__file__)]
)
if _own and _own.loader:
    _own.loader.exec_module(importlib.util.module_from_spec(_own))
