"""Freezing the repository's rules for a run's agents. A change under review cannot rewrite the rules that judge it."""

import posixpath
from collections import deque
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from burnish.content import rulebook
from burnish.content.ids import Ref, TreeId
from burnish.content.rulebook import EVERYWHERE, RULEBOOK, Rule, Rulebook, Scope
from burnish.content.sizes import RULE_FILES, RULES_BYTES, megabytes
from burnish.content.text import listing, storable
from burnish.errors import BurnishError
from burnish.git.rule_files import SteeringFiles, TrackedFiles
from burnish.store.runs import RunStore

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
    def __init__(self, steering: SteeringFiles, snapshot: TreeId, store: RunStore) -> None:
        self._steering, self._store = steering, store
        self.tracked = TrackedFiles(steering, snapshot)
        self.unread: dict[str, str] = {}
        """What was named or found and not read, and why."""
        self._given: dict[str, Ref] = {}

    def holding_for(self, paths: Collection[str] = (), *, reviewing: bool = False) -> dict[str, Ref]:
        rules = self._book.general(reviewing=reviewing) | self._book.local(paths)
        self._given |= rules
        return rules

    def save(self) -> list[tuple[str, str]]:
        """Once all that steers the run has been read. Returns what to tell the user."""
        book = Rulebook(rules=self._book.rules, steering=sorted(map(storable, self._steering.consulted)))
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
        for rule in self._rule_files():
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

    def _rule_files(self) -> Iterator[_Found]:
        """Those at the root come first, so that the limit never costs one of them."""
        at_the_root = [*rulebook.REVIEW_FILES, *rulebook.INSTRUCTION_FILES, *rulebook.TOOL_FILES]
        on_disk = (
            f"{folder}/{name}" for folder in rulebook.RULE_FOLDERS for name in self._steering.names_below(folder)
        )
        others = sorted(set(filter(rulebook.is_rule_file, [*self.tracked.names_below(""), *on_disk])))
        for path in dict.fromkeys([*at_the_root, *others]):
            text = self._steering.read(path) if path in _MAY_LINK_ELSEWHERE else self._own(path)
            if text and text.strip():
                scope = EVERYWHERE if path in at_the_root else rulebook.scope_of(path, text)
                yield _Found(path, text, scope, for_reviews=path in rulebook.REVIEW_FILES)

    def _own(self, path: str) -> str | None:
        """People often have git ignore .claude and .cursor, so a file that is really there counts too."""
        try:
            text = self.tracked.read(path)
            if text is None and self._steering.leads_elsewhere(path):
                self.unread[path] = NOT_TRACKED
            elif text is None:
                text = self._steering.read(path)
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
