"""Which files are tests, and the text of each test, in any language that indents."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath

from burnish.content.edits import source_text
from burnish.content.file_kinds import is_test, is_test_configuration
from burnish.content.paths import named_in
from burnish.core.suite import Case
from burnish.errors import ToolError
from burnish.git.tree import Tree

_DEFINITION = re.compile(
    r"\b(?:def|func|fn|void|fun)\s+`?(?P<name>\w[\w ]*?)`?\s*[(<\[]"
    r"""|\b(?:it|test)\b[\w.]*\(\s*(["'`])(?P<title>.*?)\2"""
)
_IS_A_TEST = re.compile(
    r"(?i)^\s*(@|#\[).*test|\b(def|func|void) +(test|example|fuzz)|\b(it|test)\b[\w.]*\(", re.MULTILINE
)
_MOST_FILES = 500


def is_about_tests(path: str, command: str, workdir: str) -> bool:
    """Of the files that the command names only scripts count: `mypy app.py && pytest` names the code under test."""
    is_script = PurePosixPath(path).suffix in ("", ".sh") and path in named_in(command, workdir)
    return is_script or is_test(path) or is_test_configuration(path)


def mentioning(tree: Tree, words: Iterable[str]) -> list[str]:
    patterns = "".join(f"{word}\n" for word in {word.partition("\n")[0] for word in words} - {""})
    found = tree.clone.git.text("grep", "-ilIFz", "-f", "-", tree.id, stdin=patterns.encode(), allow=(1,))
    return [path.removeprefix(f"{tree.id}:") for path in found.split("\0")[:-1]] if patterns else []


class Sources:
    """The tests that some files of a tree define."""

    def __init__(self, tree: Tree, paths: Collection[str]) -> None:
        self._tree, self._paths = tree, paths

    @cached_property
    def by_name(self) -> dict[str, list[tuple[str, str]]]:
        """Each definition's path and text."""
        found = defaultdict[str, list[tuple[str, str]]](list)
        paths = [path for path in mentioning(self._tree, ["test", "it("]) if path in self._paths] if self._paths else []
        for path in sorted(paths, key=lambda path: not is_test(path))[:_MOST_FILES]:
            with suppress(ToolError):  # One that is too large to read.
                if (entry := self._tree.entry(path)) and not path.endswith((".md", ".rst", ".txt")):
                    for name, text in _definitions(source_text(self._tree.read(entry)).splitlines()):
                        found[name].append((path, text))
        return dict(found)

    def text_of(self, case: Case) -> str:
        """Where several have its name, those in the file that its suite is named after."""
        found = self.by_name.get(case.name) or self.by_name.get(case.function) or []
        own = [text for path, text in found if re.search(rf"\b{re.escape(PurePosixPath(path).stem)}\b", case.suite)]
        return "\n\n".join(dict.fromkeys(own or [text for _, text in found]))

    def changed_in(self, later: "Sources", paths: Collection[str]) -> set[str]:
        """The tests of these files that `later` has too, but with another text."""
        changed = set()
        for name, found in self.by_name.items():
            texts = {"".join(text.split()) for _, text in later.by_name.get(name, [])}
            if texts and any(path in paths and "".join(text.split()) not in texts for path, text in found):
                changed.add(name)
        return changed


def _definitions(lines: list[str]) -> Iterator[tuple[str, str]]:
    """A test is the line that names it, the decorators above that, and all that is indented below it."""
    for number, line in enumerate(lines):
        if not (named := _DEFINITION.search(line[:1000])):
            continue
        first, last, depth = number, number + 1, len(line) - len(line.lstrip())
        while first and lines[first - 1].lstrip().startswith(("@", "#[")):
            first -= 1
        if not _IS_A_TEST.search("\n".join(lines[first:last])):
            continue
        while last < len(lines) and re.match(rf"\s*$|\s{{{depth}}}[\s)}}\]]", lines[last]):
            last += 1
        yield named["name"] or named["title"], "\n".join(lines[first:last]).rstrip()
