"""The files of rules and settings, frozen for a run. A change under review cannot rewrite the rules that judge it."""

import posixpath
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from burnish.content import rulebook
from burnish.content.file_kinds import is_secret
from burnish.content.ids import Ref, TreeId
from burnish.content.paths import confine
from burnish.content.rulebook import EVERYWHERE, RULEBOOK, Rule, Rulebook, Scope
from burnish.content.sizes import RULE_FILES, RULES_BYTES, megabytes
from burnish.content.text import listing, storable
from burnish.documents import decode_document, read_document
from burnish.errors import BurnishError, ToolError
from burnish.git.changes import changed_paths
from burnish.git.checkout import Checkout
from burnish.git.clone import FOLDER, Tree
from burnish.store.runs import RunStore


class RuleFiles:
    """The checkout's version of each file, or the base's where the commits under review alter it."""

    def __init__(self, checkout: Checkout, base: str | None = None, head: str | None = None) -> None:
        self.checkout, self._root = checkout, checkout.root
        self.base = Tree(checkout.clone, checkout.clone.tree_of(base), checkout.root) if base else None
        self._altered = set(changed_paths(checkout.clone, base, head)) if base and head else set()
        self.consulted: set[str] = set()
        """Each path that was asked for, and where it led."""

    def read(self, path: str) -> str | None:
        if self.consult(path):
            return _read_in(self.base, path)
        file = self._on_disk(path)
        # A link may lead to shared instructions elsewhere, and must not lead to a private file under a harmless name.
        plausible = not is_secret(file.name) and (file.suffix == ".md" or file.name == Path(path).name)
        return read_document(file, "file", may_be_empty=True) if plausible and file.is_file() else None

    def names_below(self, folder: str) -> list[str]:
        self.consult(folder)
        on_disk = self._root / folder
        names = {str(path.relative_to(on_disk)) for path in on_disk.rglob("*") if not path.is_dir()}
        return sorted(names | _names_in(self.base, folder))

    def leads_elsewhere(self, path: str) -> bool:
        file = self._root / path
        return (file.is_symlink() or file.exists()) and self._on_disk(path) != file

    def consult(self, path: str) -> bool:
        """Note that the path steers the run, and say if the change alters it, a link on the way, or its target."""
        steps: list[str] = []
        ends = [path]

        def link_target(step: str) -> str | None:
            steps.append(step)
            if not (self._root / step).is_symlink():
                return None
            ends.append(step)
            return str((self._root / step).readlink())

        with suppress(ToolError, OSError):
            ends.append(confine(path, link_target, root=str(self._root)))
        with suppress(ToolError):
            ends += [self.base.resolve(path)] if self.base else []
        if (target := self._on_disk(path)).is_relative_to(self._root):  # A link can leave the checkout and come back.
            ends.append(str(target.relative_to(self._root)))
        self.consulted.update(ends)
        return not self._altered.isdisjoint([*steps, *ends])

    def _on_disk(self, path: str) -> Path:
        with suppress(RuntimeError, OSError, ValueError):  # A loop of links, or a name that no file can have.
            return (self._root / path).resolve()
        return self._root


class TrackedFiles:
    """For a path that a repository names. It is followed within the snapshot or the base, never on the disk."""

    def __init__(self, files: RuleFiles, snapshot: TreeId) -> None:
        self._files = files
        self._snapshot = Tree(files.checkout.clone, snapshot, files.checkout.root)

    def read(self, path: str) -> str | None:
        text = None if self._files.consult(path) else _read_in(self._snapshot, path)
        return _read_in(self._files.base, path) if text is None else text

    def has(self, path: str) -> bool:
        return (self._files.base or self._snapshot).entry(path) is not None

    def names_below(self, folder: str) -> list[str]:
        if folder:
            self._files.consult(folder)
        return sorted(_names_in(self._snapshot, folder) | _names_in(self._files.base, folder))


def _read_in(tree: Tree | None, path: str) -> str | None:
    with suppress(ToolError):
        if tree and (entry := tree.entry(tree.resolve(path))) and entry.is_file:
            return decode_document(tree.read(entry), path)
    return None


def _names_in(tree: Tree | None, folder: str) -> set[str]:
    with suppress(ToolError):
        if tree and (entry := tree.entry(tree.resolve(folder))) and entry.mode == FOLDER:
            return set(tree.files(entry))
    return set()


NOT_TRACKED = "not a file of the repository"
_IMPORT_DEPTH = 5
_MAY_LINK_ELSEWHERE = ("CODE_REVIEW.md", "BACKWARD_COMPATIBILITY.md", *rulebook.INSTRUCTION_FILES)


class _Found(NamedTuple):
    path: str
    text: str
    scope: Scope
    for_reviews: bool
    depth: int = 0


class RunRules:
    def __init__(self, files: RuleFiles, snapshot: TreeId, store: RunStore) -> None:
        self._files, self._store = files, store
        self.tracked = TrackedFiles(files, snapshot)
        self.unread: dict[str, str] = {}
        """What was named or found and not read, and why."""
        self._given: dict[str, Ref] = {}

    def holding_for(self, paths: Collection[str] = (), *, reviewing: bool = False) -> dict[str, Ref]:
        rules = self._book.general(reviewing=reviewing) | self._book.local(paths)
        self._given |= rules
        return rules

    def save(self) -> list[tuple[str, str]]:
        """Once all that steers the run has been read. Returns what to tell the user."""
        book = Rulebook(rules=self._book.rules, steering=sorted(map(storable, self._files.consulted)))
        self._store.write(RULEBOOK, book.model_dump_json())
        told = [listing(list(self._given), 20)] if self._given else []
        if others := [path for path in book.others() if path not in self._given]:
            told.append(f"where they apply: {listing(others, 5)}")
        unread = listing([f"{name} ({why})" for name, why in self.unread.items()])
        return [(label, text) for label, text in (("Rules", "; ".join(told)), ("Not read", unread)) if text]

    @cached_property
    def _book(self) -> Rulebook:
        rules: list[Rule] = []
        size = 0
        for found in self._with_imports():
            size += len(found.text)
            if size > RULES_BYTES or len(rules) == RULE_FILES:
                limit = f"rules are limited to {RULE_FILES:,} files and {megabytes(RULES_BYTES)}"
                self.unread[f"{found.path} and the rules after it"] = limit
                break
            text = self._store.put(found.text)
            rules.append(Rule(path=storable(found.path), text=text, scope=found.scope, for_reviews=found.for_reviews))
        return Rulebook(rules=rules)

    def _with_imports(self) -> Iterator[_Found]:
        seen: set[tuple[str, Scope, bool]] = set()
        for rule in self._found():
            waiting = deque([rule])
            while waiting:
                found = waiting.popleft()
                yield found
                for name in rulebook.imports(found.text)[:RULE_FILES] if found.depth < _IMPORT_DEPTH else []:
                    path = posixpath.normpath(posixpath.join(posixpath.dirname(found.path), name))
                    if (key := (path, found.scope, found.for_reviews)) in seen or path == rule.path:
                        continue
                    seen.add(key)
                    if text := self._imported(name, path):
                        waiting.append(found._replace(path=path, text=text, depth=found.depth + 1))

    def _found(self) -> Iterator[_Found]:
        """Those at the root come first, so that the limit never costs one of them."""
        at_the_root = [*rulebook.REVIEW_FILES, *rulebook.INSTRUCTION_FILES, *rulebook.TOOL_FILES]
        on_disk = (f"{folder}/{name}" for folder in rulebook.RULE_FOLDERS for name in self._files.names_below(folder))
        others = sorted(set(filter(rulebook.is_rule_file, [*self.tracked.names_below(""), *on_disk])))
        for path in dict.fromkeys([*at_the_root, *others]):
            text = self._files.read(path) if path in _MAY_LINK_ELSEWHERE else self._own(path)
            if text and text.strip():
                scope = EVERYWHERE if path in at_the_root else rulebook.scope_of(path, text)
                yield _Found(path, text, scope, for_reviews=path in rulebook.REVIEW_FILES)

    def _own(self, path: str) -> str | None:
        """People often have git ignore .claude and .cursor, so a file that is really there counts too."""
        try:
            text = self.tracked.read(path)
            if text is None and self._files.leads_elsewhere(path):
                self.unread[path] = NOT_TRACKED
            elif text is None:
                text = self._files.read(path)
        except BurnishError as error:
            self.unread[path], text = str(error), None
        return text

    def _imported(self, name: str, path: str) -> str | None:
        try:
            text = self.tracked.read(path)
        except BurnishError as error:
            self.unread[f"@{name}"] = str(error)
            return None
        if text is None and rulebook.looks_like_a_file(name):
            self.unread[f"@{name}"] = NOT_TRACKED
        return text
