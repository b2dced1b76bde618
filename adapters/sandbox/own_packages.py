"""Installed copies of the repository's own packages, on which tests would pass whatever an edit does to the source."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from adapters.git.clone import Clone
from adapters.sandbox.node_installs import node_copies
from adapters.sandbox.python_installs import python_copies
from adapters.sandbox.workspace import Installed, OwnCopy, Workspace
from domain.run import Origin

# What the old copy had and the source lacks, such as dist/, becomes a link, which is live once the command builds it.
# The test of the real path keeps a link in an unsandboxed workspace from leading the deletion into the checkout.
_FUNCTIONS = """
top=$(pwd -P)
ours() { case $(cd "$(dirname "$1")" && pwd -P)/ in "$top"/*) ;; *) echo "cannot replace $1"; exit 126 ;; esac; }
discard() { if [ -e "$1" ]; then ours "$1"; rm -rf "$1" || exit 126; fi; }
follow() {
  if [ -f "$1" ]; then
    discard "$1"
    [ ! -f "$2" ] || cp "$2" "$1" || exit 126
  elif [ -d "$1" ] && [ ! -L "$1" ]; then
    ours "$1"
    [ -d "$2" ] || { discard "$1"; return; }
    for old in "$1"/* "$1"/.[!.]*; do
      name=${old##*/}
      [ -e "$old" ] || [ -L "$old" ] && [ "$name" != node_modules ] || continue
      rm -rf "$old" || exit 126
      [ -e "$2/$name" ] || [ "$name" = __pycache__ ] || ln -s "$top/$2/$name" "$old"
    done
    tar -C "$2" -cf - --exclude node_modules --exclude .git --exclude .venv . | tar -C "$1" -xof - || exit 126
  fi
}
"""


def copies_in_checkout(origin: Origin) -> list[OwnCopy]:
    return _copies(origin, [Installed(path, origin.root / path) for path in origin.dependencies], [origin.root])


def copies_in(workspace: Workspace) -> list[OwnCopy]:
    return _copies(workspace.origin, workspace.installed(), workspace.checkouts)


def following(copies: Sequence[OwnCopy]) -> list[str]:
    """Shell lines, for the workspace's root, that bring each copy up to date."""
    calls = [shlex.join(["follow", f"./{copy.path}", f"./{copy.source}"]) for copy in copies if copy.source is not None]
    return [_FUNCTIONS, *calls] if calls else []


def discarding(copies: Sequence[OwnCopy]) -> list[str]:
    """Likewise, to delete them."""
    return [_FUNCTIONS, *(shlex.join(["discard", f"./{copy.path}"]) for copy in copies)] if copies else []


def _copies(origin: Origin, installed: Sequence[Installed], checkouts: Sequence[Path]) -> list[OwnCopy]:
    found = [*node_copies(Clone(origin.git_dir), origin.tree, installed), *python_copies(installed, checkouts)]
    return list(dict.fromkeys(found))
