"""Files that git must pass through a program of the user's before it stores them, as with git-crypt and LFS.

A worker has neither those programs nor their keys, so a run does not write such files.
"""

import os
from collections.abc import Sequence

from adapters.git.checkout import Checkout
from adapters.git.command import nul_separated
from adapters.git.tree import Tree
from adapters.storage.runs import RunStore

_ATTRIBUTES, _REQUIRED = "git-attributes", "git-filters"
# A clone in which these are not set up must not be given plain contents either.
_ALWAYS_REQUIRED = ("lfs", "git-crypt", "crypt")


def freeze_filters(checkout: Checkout, store: RunStore) -> None:
    store.write(_ATTRIBUTES, checkout.attributes())
    store.write(_REQUIRED, "\n".join(checkout.git.switched_on("filter", "required")))


def required_filters(store: RunStore, tree: Tree, paths: Sequence[str]) -> dict[str, str]:
    """The filter of each path that needs one, by the rules of this tree or those that the run started with."""
    personal = store.read(_ATTRIBUTES) or b""
    first = Tree(tree.clone, store.record.origin.tree)
    rules = {frozenset(one.rule_files(".gitattributes", paths).items()): one for one in (first, tree)}
    found: dict[str, str] = {}
    for files, one in rules.items():
        if paths and (files or personal.strip()):
            required = {*_ALWAYS_REQUIRED, *(store.read(_REQUIRED) or b"").decode().split("\n")}
            with one.rules_alone(".gitattributes", paths, "core.attributesFile", personal) as (git, setting):
                answer = git(*setting, "check-attr", "-z", "--stdin", "filter", stdin=nul_separated(paths))
            fields = os.fsdecode(answer).split("\0")[:-1]
            for path, name in zip(fields[::3], fields[2::3], strict=True):
                if name in required or name.startswith("git-crypt-"):
                    found[path] = name
    return found
