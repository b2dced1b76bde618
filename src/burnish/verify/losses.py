"""Lost tests: their text, in any language that indents, as a reviewer gets them, and what its rulings make of them."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from pydantic import BaseModel, Field, RootModel, StrictBool

from burnish.content.edits import source_text
from burnish.content.file_kinds import has_code_suffix, is_manifest, is_test, is_test_configuration, is_test_data
from burnish.content.ids import TreeId
from burnish.content.paths import named_in
from burnish.core.agent import ModelInput, Said, Submission, SubmissionContext
from burnish.core.commands import CommandResult
from burnish.core.suite import Case, CaseResult, Loss, Lost, Named
from burnish.environment import redact
from burnish.errors import ToolError
from burnish.git.changes import changed_paths, diff_text
from burnish.git.clone import Tree
from burnish.store.runs import LOST_TESTS, RunStore

_DEFINITION = re.compile(
    r"\b(?:def|func|fn|void|fun)\s+`?(?P<name>\w[\w ]*?)`?\s*[(<\[]"
    r"""|\b(?:it|test)\b[\w.]*\(\s*(["'`])(?P<title>.*?)\2"""
)
_IS_A_TEST = re.compile(
    r"(?i)^\s*(@|#\[).*test|\b(def|func|void) +(test|example|fuzz)|\b(it|test)\b[\w.]*\(", re.MULTILINE
)
_GROUP = re.compile(r"""\b(?:class|mod) (\w+)|\bdescribe\b[\w.]*\(\s*["'`](.*?)["'`]""")
_DOCTEST = re.compile(
    r"(?m)^ *(?:async )?(?:def|class) (?P<owner>\w+)"
    r"""|^ *(?P<python>>>> .*(?:\n(?! *(?:\r?$|>>>|```|"{3}|'{3})).*)*)"""
    r"|^ *(?P<rust>//(?P<mark>[/!]) ```.*(?:\n *//[/!].*)*?\n *//[/!] ```)"
)
_RUST_ITEM = re.compile(r"(?m)^(?! *//).*?\b(?:fn|struct|enum|trait|type|mod|macro_rules!) (\w+)")
_RUST_TESTS = re.compile(r"(?m)^#\[cfg\((?:all\()?test\b.*\n(?:#.*\n)*.*\bmod \w+ \{((?:\n(?!}).*)*)")
_RUST_HELPER = re.compile(r"(?m)^ {4}(?:[\w()]+ )*(?:fn|const|static|macro_rules!) (\w+).*(?:\n+ {4}[ )}\]].*)*")
_MOST_FILES = 500
_MEDDLING = (
    r"[ '\"]_pytest|pytest_runtest_|PYTEST_(ADDOPTS|CURRENT_TEST)|BURNISH_REPORTS|junit-?xml"
    r"|(pytest|unittest). in sys\.modules|sys\.modules(\[|\.get\().(pytest|unittest)|unittest\.(result|runner|case)"
    r"|Test(Case|Result)\.[A-Za-z_]+ = |setattr\((unittest\.)?Test(Case|Result)"
    r"|JEST_WORKER_ID|NODE_TEST_CONTEXT|env\.VITEST|testing\.Testing\("
)
"""How code finds out that it is under test, or gets at the runner or its report. For git too."""


def is_about_tests(path: str, command: str, workdir: str) -> bool:
    """Of the files that the command names only scripts count: `mypy app.py && pytest` names the code under test."""
    is_script = PurePosixPath(path).suffix in ("", ".sh") and path in named_in(command, workdir)
    return (
        is_script or is_test(path) or is_test_configuration(path) or (is_test_data(path) and not has_code_suffix(path))
    )


def is_code_among_fixtures(path: str) -> bool:
    return _is_program(path) and is_test(path) and not is_test(path.replace("fixtures/", ""))


def mentioning(tree: Tree, words: Iterable[str]) -> list[str]:
    patterns = "".join(f"{word}\n" for word in {word.partition("\n")[0] for word in words} - {""})
    found = tree.clone.git.text("grep", "-ilIFz", "-f", "-", tree.id, stdin=patterns.encode(), allow=(1,))
    return [path.removeprefix(f"{tree.id}:") for path in found.split("\0")[:-1]] if patterns else []


def data_of_tests(tree: Tree, paths: Collection[str]) -> set[str]:
    """The data files that no code but tests names, or whose folder no other does, whatever they are called."""
    data = [PurePosixPath(path) for path in paths if not (has_code_suffix(path) or is_manifest(path))]
    folders = {file: [f"{name}/", f'"{name}"', f"'{name}'"] for file in data if (name := file.parent.name)}
    words = "".join(f"{word}\n" for file in data for word in (file.name, *folders.get(file, ())))
    found = (
        tree.clone.git.text("grep", "-oIFz", "-f", "-", tree.id, stdin=os.fsencode(words), allow=(1,)) if data else ""
    )
    readers = defaultdict[str, set[bool]](set)
    for path, word in re.findall(r"(?m)^\w+:(.*)\0(.*)", found):
        readers[word] |= {is_test(path)} if _is_program(path) else set()

    def is_of_tests(file: PurePosixPath) -> bool:
        return (readers[file.name] or {one for word in folders.get(file, ()) for one in readers[word]}) == {True}

    return set(map(str, filter(is_of_tests, data)))


def meddling(old: Tree, new: Tree, tests: Collection[str]) -> dict[str, Lost]:
    """The code under test runs in the runner's own process, so no report can show that it was honest."""
    paths = old.clone.git.fields("diff-tree", "-r", "-z", "--name-only", f"-G{_MEDDLING}", old.id, new.id)
    programs = (path for path in paths if _is_program(path) and path not in tests)
    diffs = {path: diff_text(old.clone, old.id, new.id, path) for path in programs}
    added = {path: re.search(rf"(?m)^\+(?!\+).*(?:{_MEDDLING}).*", diff) for path, diff in diffs.items()}
    cases = (Case("", path, CaseResult.PASSED, line[0][:500]) for path, line in added.items() if line)
    return {case.name: Lost(case, Loss.FORGEABLE) for case in cases}


def _is_program(path: str) -> bool:
    return has_code_suffix(path) and not path.endswith((".md", ".rst"))


class Definition(NamedTuple):
    path: str
    group: str
    """The class, module or `describe` that it is in."""
    text: str


class Sources:
    """The tests that some files of a tree define."""

    def __init__(self, tree: Tree, paths: Collection[str]) -> None:
        self._tree, self._paths = tree, paths

    @cached_property
    def by_name(self) -> dict[str, list[Definition]]:
        found = defaultdict[str, list[Definition]](list)
        paths = mentioning(self._tree, ["test", "it(", ">>> ", "/ ```", "! ```"]) if self._paths else []
        for path in sorted(filter(self._paths.__contains__, paths), key=lambda path: not is_test(path))[:_MOST_FILES]:
            with suppress(ToolError):  # One that is too large to read.
                source = source_text(self._tree.read(entry)) if (entry := self._tree.entry(path)) else ""
                lines = [] if path.endswith((".md", ".rst", ".txt")) else source.splitlines()
                for name, group, text in (*_with_helpers(lines), *_doctests(PurePosixPath(path), source)):
                    found[name].append(Definition(path, group, text))
        return dict(found)

    def text_of(self, case: Case) -> str:
        """Where several have its name, those in the file and the group that its suite is named after."""

        def fit(one: Definition) -> list[bool]:
            names = PurePosixPath(one.path).stem, one.group
            return [
                name in case.suite and bool(name and re.search(rf"\b{re.escape(name)}\b", case.suite)) for name in names
            ]

        found = self.by_name.get(case.name) or self.by_name.get(case.function) or []
        best = max(map(fit, found), default=None)
        return "\n\n".join(dict.fromkeys(one.text for one in found if fit(one) == best))

    def changed_in(self, later: "Sources", paths: Collection[str]) -> set[str]:
        """The tests of these files that `later` has too, but with another text."""
        changed = set()
        for name, found in self.by_name.items():
            texts = {"".join(text.split()) for _, _, text in later.by_name.get(name, [])}
            if texts and any(path in paths and "".join(text.split()) not in texts for path, _, text in found):
                changed.add(name)
        return changed


def _definitions(lines: list[str]) -> Iterator[tuple[str, str, str]]:
    """A test is the line that names it, the decorators above that, and all that is indented below it."""
    group = ""
    for number, line in enumerate(lines):
        if opened := _GROUP.search(line[:1000]):
            group = opened[1] or opened[2]
        if not (named := _DEFINITION.search(line[:1000])):
            continue
        first, last, depth = number, number + 1, len(line) - len(line.lstrip())
        while first and lines[first - 1].lstrip().startswith(("@", "#[")):
            first -= 1
        if not _IS_A_TEST.search("\n".join(lines[first:last])):
            continue
        while last < len(lines) and re.match(rf"\s*$|\s{{{depth}}}[\s)}}\]]", lines[last]):
            last += 1
        yield named["name"] or named["title"], group if depth else "", "\n".join(lines[first:last]).rstrip()


def _with_helpers(lines: list[str]) -> Iterator[tuple[str, str, str]]:
    """A Rust test cannot be run as it was, so what it uses of its test module is part of its text."""
    tests, modules = list(_definitions(lines)), "\n".join(_RUST_TESTS.findall("\n".join(lines)))
    names = {name for name, _, _ in tests}
    helpers = {found[1]: found[0] for found in _RUST_HELPER.finditer(modules) if found[1] not in names}
    for name, group, text in tests:
        parts = [text]
        for part in parts if helpers else ():
            parts.extend(one for word in re.findall(r"\w+", part) if (one := helpers.get(word)) and one not in parts)
        yield name, group, "\n\n".join(parts)


def _doctests(path: PurePosixPath, source: str) -> Iterator[tuple[str, str, str]]:
    """Each example by itself, so that to add one changes none. It goes by what it documents, or else by its file."""
    owner = re.split(r"\W", path.parent.name if path.stem in ("__init__", "mod") else path.stem)[-1]
    for found in _DOCTEST.finditer(source):
        if found["owner"]:
            owner = found["owner"] if path.suffix == ".py" else owner
        else:
            item = _RUST_ITEM.search(source, found.end()) if found["mark"] == "/" else None
            yield item[1] if item else owner, "", found["python"] or found["rust"]


MOST_ENTRIES = 1000
"""No reviewer is paid for more, and they count as rejected."""
_TEXT_CHARACTERS = 4000


class LostTest(BaseModel):
    """What was lost in one way: a test with its parameters, a suite if there are too many, or all that did not run."""

    id: str
    tests: list[str]
    how: Loss
    message: str = ""
    old_text: str = ""
    new_text: str = ""


def entries_for(lost: Mapping[str, tuple[Lost, TreeId]], now: Tree) -> list[LostTest]:
    """`lost` has each test with the tree that it was lost from."""
    tests = dict.fromkeys((one.case.suite, one.case.function) for one, _ in lost.values())
    functions, are_many = [function for _, function in tests][:MOST_ENTRIES], len(tests) > MOST_ENTRIES
    sources = {}
    for tree in (Tree(now.clone, one) for one in {tree for _, tree in lost.values()}):
        paths = {*changed_paths(now.clone, tree.id, now.id), *mentioning(tree, functions)}
        sources[tree.id] = Sources(tree, paths), Sources(now, paths)
    entries: dict[object, LostTest] = {}
    for name, ((case, how), tree_id) in sorted(lost.items()):  # Runners report in any order.
        old, new = (one.text_of(case) for one in sources[tree_id])
        # One test that does not compile can keep thousands of others from running.
        key = tree_id, how, () if how is Loss.NOT_RUN and old == new else (case.suite, are_many or case.function)
        if key not in entries:
            texts = {"old_text": old[:_TEXT_CHARACTERS], "new_text": new[:_TEXT_CHARACTERS]}
            entries[key] = LostTest(id=f"L{len(entries) + 1}", tests=[], how=how, message=case.message, **texts)
        entries[key].tests.append(name)
    return list(entries.values())


class LossRuling(ModelInput):
    tests: list[Said] = Field(description="The ids, such as L1, of the tests that this ruling is about.")
    accepted: StrictBool
    criterion: str = Field("", description="If accepted: the words of the requirement that calls for the loss.")
    reason: Said


class LossRulings(Submission):
    """Rule on each lost test. One that you leave out counts as rejected."""

    tool = "submit_test_rulings"
    rulings: list[LossRuling]

    def accept(self, context: SubmissionContext) -> Self:
        if any(one.accepted and not one.criterion.strip() for one in self.rulings) and not context.was_sent_back:
            raise ToolError("to accept a loss, say which criterion calls for it")
        return self


Rulings = RootModel[list[LossRuling]]


class OpenLosses(BaseModel):
    entries: list[LostTest]
    rulings_file: str


class LostTestRulings:
    """One tree's lost tests. A chain rules on them once, whichever step asks, or it could ask until it hears yes."""

    def __init__(self, store: RunStore, result: CommandResult) -> None:
        assert result.tests
        self._store, self._result, self._tally = store, result, result.tests
        self._file = f"{_name_for(result.tree, self._tally.to_review)}.json"

    def open(self, entries: Sequence[LostTest]) -> CommandResult:
        # Not by how the tests fail: a message may hold a time, an address or the workspace's path.
        losses, notes = [[one.how, one.tests] for one in entries], [one.text for one in self._store.notes.all()]
        file = f"{_name_for(self._result.tree, losses, notes)}-rulings.json"
        self._store.write(self._file, OpenLosses(entries=list(entries), rulings_file=file).model_dump_json())
        chain = [self._store, *(RunStore(link.run, self._store.shared) for link in self._store.record.chain)]
        earlier = next(filter(None, (run.read_model(file, Rulings) for run in chain)), None)
        return self.close(earlier.root) if earlier else self._result

    def close(self, rulings: Sequence[LossRuling]) -> CommandResult:
        losses = OpenLosses.model_validate_json(self._store.require(self._file))
        self._store.write(losses.rulings_file, Rulings(list(rulings)).model_dump_json())
        # Where rulings differ, the rejection comes last and stands.
        ruled = {name: one for one in sorted(rulings, key=lambda one: not one.accepted) for name in one.tests}
        accepted, rejected, objections, excuses = list[str](), list[str](), list[str](), list[str]()
        for entry in losses.entries:
            ruling, what = ruled.get(entry.id), f"{Named.of(entry.tests)} {entry.how}."
            if ruling and ruling.accepted and ruling.criterion.strip():
                accepted += entry.tests
                excuses.append(f"{what} Accepted, for the criterion: {ruling.criterion} ({ruling.reason})")
            else:
                rejected += entry.tests
                why = ruling.reason if ruling and not ruling.accepted else "No reviewer said what calls for that."
                objections.append("\n".join(filter(None, [f"{what} {why}", entry.message, entry.old_text])))
        tally, failures = self._tally, [self._store.get(self._tally.details)] if self._tally.details else []
        tally.accepted, tally.rejected, tally.to_review = named(accepted), named(rejected), []
        tally.details = self._store.put(redact("\n\n".join([*objections[:100], *failures, *excuses[:100]])))
        return self._result


def _name_for(*facts: object) -> str:
    return f"{LOST_TESTS}/{hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]}"


def named(names: Sequence[str]) -> Named:
    some = Named.of(names)
    return Named(count=some.count, names=list(map(redact, some.names)))
