"""Lost tests as a reviewer gets them, and what its rulings make of a verify result."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Self

from pydantic import BaseModel, Field, RootModel, StrictBool

from burnish.content.ids import Ref, TreeId
from burnish.core.agent import Circumstances, ModelInput, Said, Submission
from burnish.core.commands import CommandResult
from burnish.core.suite import Loss, Lost, Named
from burnish.environment import redact
from burnish.errors import ToolError
from burnish.git.tree import Tree
from burnish.store.runs import LOST_TESTS, RunStore
from burnish.verify.sources import Sources, mentioning

MOST_ENTRIES = 1000
"""No reviewer is paid for more, and they count as rejected."""
_TEXT_CHARACTERS = 4000


class Entry(BaseModel):
    """One test, with all of its parameters that were lost in one way."""

    id: str
    tests: list[str]
    how: Loss
    message: str = ""
    old_text: str = ""
    new_text: str = ""


def entries_for(lost: Mapping[str, tuple[Lost, TreeId]], now: Tree) -> list[Entry]:
    """`lost` has each test with the tree that it was lost from."""
    groups = defaultdict[tuple[str, str, Loss, TreeId], list[str]](list)
    for name, ((case, how), tree) in lost.items():
        groups[case.suite, case.function, how, tree].append(name)
    functions = [function for _, function, _, _ in groups][:MOST_ENTRIES]
    trees = [now, *(Tree(now.clone, tree) for tree in {key[3] for key in groups})] if lost else []
    sources = {tree.id: Sources(tree, set(mentioning(tree, functions))) for tree in trees}
    entries = []
    for number, ((_, _, how, tree), names) in enumerate(groups.items(), start=1):
        case = lost[names[0]][0].case
        old, new = (sources[one].text_of(case)[:_TEXT_CHARACTERS] for one in (tree, now.id))
        entries.append(Entry(id=f"L{number}", tests=names, how=how, message=case.message, old_text=old, new_text=new))
    return entries


class LossRuling(ModelInput):
    tests: list[Said] = Field(description="The ids, such as L1, of the tests that this ruling is about.")
    accepted: StrictBool
    criterion: str = Field("", description="If accepted: the words of the requirement that calls for the loss.")
    reason: Said


class LossRulings(Submission):
    """Rule on each lost test. One that you leave out counts as rejected."""

    tool = "submit_test_rulings"
    rulings: list[LossRuling]

    def accept(self, circumstances: Circumstances) -> Self:
        if any(one.accepted and not one.criterion.strip() for one in self.rulings) and not circumstances.was_sent_back:
            raise ToolError("to accept a loss, say which criterion calls for it")
        return self


Entries, Rulings = RootModel[list[Entry]], RootModel[list[LossRuling]]


class Docket:
    """One tree's lost tests. A chain rules on them once for one purpose, or it could ask until it hears yes."""

    def __init__(self, store: RunStore, result: CommandResult, purpose: Ref | None) -> None:
        assert result.tests
        self._store, self._result, self._tally = store, result, result.tests
        about = " ".join([result.tree, purpose or "", *self._tally.to_review])
        self._name = f"{LOST_TESTS}/{hashlib.sha256(about.encode()).hexdigest()[:32]}"

    def open(self, entries: Sequence[Entry]) -> CommandResult:
        self._store.write(f"{self._name}.json", Entries(list(entries)).model_dump_json())
        chain = [self._store, *(RunStore(link.run, self._store.shared) for link in self._store.record.chain)]
        earlier = next(filter(None, (run.read_model(f"{self._name}-rulings.json", Rulings) for run in chain)), None)
        return self.close(earlier.root) if earlier else self._result

    def close(self, rulings: Sequence[LossRuling]) -> CommandResult:
        self._store.write(f"{self._name}-rulings.json", Rulings(list(rulings)).model_dump_json())
        # Where rulings differ, the rejection comes last and stands.
        ruled = {name: one for one in sorted(rulings, key=lambda one: not one.accepted) for name in one.tests}
        accepted, rejected, objections, excuses = list[str](), list[str](), list[str](), list[str]()
        for entry in Entries.model_validate_json(self._store.require(f"{self._name}.json")).root:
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


def named(names: Sequence[str]) -> Named:
    some = Named.of(names)
    return Named(count=some.count, names=list(map(redact, some.names)))
