"""One run's part of the store. docs/architecture.md lists what is in it."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from burnish.content.ids import Ref, TreeId
from burnish.content.text import one_line, storable
from burnish.core.progress import Outcome, Progress
from burnish.core.record import Place, RunRecord
from burnish.core.settings import Settings
from burnish.core.spend import Charge, DailyLimits, Limits, Pause, day_of
from burnish.core.view import AgentStatus
from burnish.errors import BurnishError, explain
from burnish.store.base import Backlog, Damaged, Store
from burnish.store.home import (
    FORMAT,
    is_started_here,
    open_store,
    replace_file,
    run_folder,
    runs_started_here,
    stand_in_folder,
)
from burnish.store.journals import NoteJournal, Spending, reader_of

Model = TypeVar("Model", bound=BaseModel)
Mark = Literal["closed", "cancelled", "forced", "freed"]
"""closed: Temporal was seen to be done with the run, and need never be asked again.
cancelled: tells a busy agent sooner than Temporal can. Only Temporal's own cancellation ends anything.
forced: by "cancel --force". freed: by "burnish clean"."""

REPORT = "report.md"
REQUEST = "request.json"
START = "start"
EXCLUDES = "excludes"
REFS = "refs"
SPEND = "spend.jsonl"
CHECKPOINTS = "checkpoints"
RESULTS = "results"
LOST_TESTS = "lost-tests"

_MOVED = "moved.json"
_DAILY_LIMITS = "daily-limits.json"
_REF = re.compile(r"\b[0-9a-f]{32}\b")


class UnreadableRun(BurnishError):
    pass


class RunStore:
    def __init__(self, run: str, store: Store | None = None, *, is_for_worker: bool = False) -> None:
        self.id = run
        self._is_for_worker = is_for_worker
        self._backlog: Backlog | None = None
        if store:
            self.shared = store

    @cached_property
    def shared(self) -> Store:
        """The whole store, for what several runs use."""
        return open_store(self.id)

    @classmethod
    def of_workflow(cls, workflow_id: str, store: Store | None = None) -> "RunStore":
        """The id of a stage or an agent is its run's id, a slash and its own name."""
        return cls(workflow_id.partition("/")[0], store, is_for_worker=True)

    @classmethod
    def all(cls) -> list["RunStore"]:
        """Those that were started with this home folder."""
        return list(map(cls, runs_started_here()))

    @classmethod
    def named(cls, part: str) -> list["RunStore"]:
        """Those with this in their id, whoever started them. A whole id of one's own needs no search."""
        if part in (own := runs_started_here()):
            return [cls(part)]
        store = open_store()
        others = [name for name in store.list("runs") if part in name and name not in own]
        mine = [cls(name) for name in own if part in name]
        return mine + [run for name in others if (run := cls(name, store)).exists]

    # Anything, by a name below the run's own.

    def read(self, name: str) -> bytes | None:
        return self.shared.get(self.key(name))

    def read_model(self, name: str, model: type[Model]) -> Model | None:
        data = self.read(name)
        return None if data is None else model.model_validate_json(data)

    def require(self, name: str) -> bytes:
        if (data := self.read(name)) is None:
            raise BurnishError(f'{self.address(name)} is gone: it was deleted, or freed by "burnish clean"')
        return data

    def _unchanging(self, name: str, is_intact: Callable[[bytes], bool] = lambda _: True) -> bytes:
        if (known := self.shared.memory.get(self.key(name))) is not None:
            return known
        self._store_texts()
        if not is_intact(data := self.require(name)):
            raise Damaged(self.address(name))
        self.shared.memory.put(self.key(name), data)
        return data

    def write(self, name: str, data: str | bytes, *, durable: bool = True) -> None:
        data = data.encode() if isinstance(data, str) else data
        if self._backlog and not durable:
            self._backlog.add_news(self.key(name), data)
        else:
            self._store_texts()
            self.shared.put(self.key(name), data, durable=durable)

    def write_once(self, name: str, text: str) -> str:
        self._store_texts()
        return self.shared.put_if_absent(self.key(name), text.encode()).decode()

    def names(self, below: str) -> list[str]:
        return self.shared.list(self.key(below))

    def delete(self, name: str = "") -> None:
        self.shared.delete(self.key(name))

    def address(self, name: str) -> str:
        return self.shared.address(self.key(name))

    def key(self, name: str) -> str:
        return f"runs/{self.id}/{name}".removesuffix("/")

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            cause = explain(error) if isinstance(error, ValidationError) else str(error)
            raise UnreadableRun(
                f"{self.address(name)} cannot be read ({one_line(cause, 100)}); mend it, or delete the run's folder"
            ) from error

    # Writing without waiting for a bucket's answer.

    def write_behind(self) -> None:
        """From now on a text is stored by the next durable write, and everything by `catch_up`."""
        self._backlog = self.shared.backlog()

    def catch_up(self) -> None:
        if self._backlog:
            self._backlog.finish()

    def _store_texts(self) -> None:
        if self._backlog:
            self._backlog.store_texts()

    # Texts, by their hash.

    def put(self, text: str) -> Ref:
        data = storable(text).encode()
        key = self.key(f"blobs/{(ref := _hash(data))}")
        (self._backlog.add_text if self._backlog else self.shared.put)(key, data)
        self.shared.memory.put(key, data)
        return ref

    def get(self, ref: Ref) -> str:
        return self._unchanging(f"blobs/{ref}", lambda data: _hash(data) == ref).decode()

    def copy_texts(self, named_in: str, *, to: "RunStore") -> None:
        for ref in set(_REF.findall(named_in)).intersection(self.names("blobs")):
            to.put(self.get(Ref(ref)))

    # What the run started from, and how it ended.

    @property
    def exists(self) -> bool:
        return "run.json" in self.names("")

    @property
    def is_someone_elses(self) -> bool:
        """A teammate can look at a run, but its own worker has the starter's key and machine."""
        return not is_started_here(self.id)

    @cached_property
    def record(self) -> RunRecord:
        with self._reading("run.json"):
            record = RunRecord.model_validate(json.loads(self._unchanging("run.json")))
        if record.shipment and (self._is_for_worker or self.is_someone_elses):
            root = stand_in_folder(record.shipment.repository) / record.origin.root.name
            return record.moved_to(Place(root, root / ".git", 0))
        if (note := run_folder(self.id) / _MOVED).exists():
            root, git_dir, inode = json.loads(note.read_bytes())
            return record.moved_to(Place(Path(root), Path(git_dir), inode))
        return record

    def note_move(self, place: Place) -> None:
        replace_file(run_folder(self.id) / _MOVED, json.dumps(place, default=str))
        self.record = self.record.moved_to(place)

    def save_record(self, record: RunRecord) -> None:
        # The standard library's JSON can carry file names that are not UTF-8, and pydantic's cannot.
        self.write("run.json", json.dumps(record.model_dump() | {"format": FORMAT}, indent=2, default=str))

    def outcome(self) -> Outcome | None:
        with self._reading("outcome.json"):
            return self.read_model("outcome.json", Outcome)

    def save_outcome(self, outcome: Outcome) -> None:
        self.write("outcome.json", outcome.model_dump_json(indent=2))

    def make_room_for(self, outcome: Outcome) -> int:
        """Keep an earlier execution's ending in endings/N, and give this one's number. Each number is for one tree."""
        first = 1
        if earlier := self.outcome():
            first = earlier.ending + (earlier.execution != outcome.execution)
        if earlier and first > earlier.ending:
            for name in (REPORT, "outcome.json"):
                self.write_once(f"endings/{earlier.ending}/{name}", (self.read(name) or b"").decode())
        return next(n for n in count(first) if self.write_once(f"endings/{n}/tree", outcome.tree) == outcome.tree)

    def has_mark(self, mark: Mark) -> bool:
        return self.read(mark) is not None

    def mark(self, mark: Mark) -> None:
        self.write(mark, "", durable=mark in ("forced", "freed"))

    @property
    def is_closed(self) -> bool:
        return self.has_mark("closed")

    def reopen(self) -> None:
        """After a reset in Temporal."""
        for mark in ("closed", "cancelled", "forced"):
            self.delete(mark)
        self.notes.unseal()

    def free(self) -> int:
        """How many bytes that freed. What `continue` needs stays: its texts, and the rulings on lost tests."""
        named = b" ".join(self.read(name) or b"" for name in (REQUEST, "outcome.json")).decode()
        kept = set(_REF.findall(named))
        size = self._size("agents", "blobs", CHECKPOINTS, LOST_TESTS)
        self.mark("freed")
        self.delete("agents")
        self.delete(CHECKPOINTS)
        unneeded = [f"blobs/{ref}" for ref in self.names("blobs") if ref not in kept]
        unneeded += [f"{LOST_TESTS}/{name}" for name in self.names(LOST_TESTS) if not name.endswith("-rulings.json")]
        self.shared.delete_each(list(map(self.key, unneeded)))
        return size - self._size("blobs", LOST_TESTS)

    def require_unfreed(self) -> None:
        """Or a reset in Temporal would pay for the freed replies again."""
        if self.has_mark("freed"):
            raise BurnishError(f'the messages of {self.id} were freed by "burnish clean"')

    def _size(self, *names: str) -> int:
        return sum(size for name in names for size in self.shared.sizes(self.key(name)).values())

    @property
    def notes(self) -> NoteJournal:
        return NoteJournal(self.shared, self.key("notes"))

    # What it spends.

    def charge(self, charge: Charge) -> None:
        # So that a day's spending is found without reading every run.
        if charge.when and self.shared.memory.get(mark := f"days/{day_of(charge.when)}/{self.id}") is None:
            self.shared.put(mark, b"")
            self.shared.memory.put(mark, b"")
        self.shared.journal(self.key(SPEND)).append(charge.model_dump_json().encode())

    def spending(self) -> Spending:
        return reader_of(self.shared.journal(self.key(SPEND))).read()

    def limits(self) -> Limits | None:
        """The limits that the user has set since the start."""
        return self.read_model("limits.json", Limits)

    def save_limits(self, limits: Limits) -> None:
        self.write("limits.json", limits.model_dump_json())

    def save_daily_limits(self, settings: Settings) -> None:
        self.write(_DAILY_LIMITS, DailyLimits(**dict(settings)).model_dump_json())

    @cached_property
    def _daily_limits(self) -> DailyLimits:
        """They change only while the run is paused, so an activity reads them once."""
        return self.read_model(_DAILY_LIMITS, DailyLimits) or DailyLimits(**dict(self.record.settings))

    def daily_limit_reached(self) -> Pause | None:
        limits, by_agent, today = self._daily_limits, self.record.by_agent, day_of(datetime.now(UTC))
        of_all, of_agents = list[Charge](), list[Charge]()
        for name in self.shared.list(f"days/{today}") if limits.daily_budget or by_agent else ():
            with suppress(BurnishError):  # It has been deleted.
                run = RunStore(name, self.shared)
                of_all += (charges := [one for one in run.spending().charges if one.when and day_of(one.when) == today])
                of_agents += charges if by_agent and run.record.by_agent else []
        return limits.reached(of_all, of_agents)


def state_to_go_on_from(agent: str, tree: str) -> str:
    return f"agents/{agent.replace('/', '.')}/go-on-{tree}.json"


def _hash(data: bytes) -> Ref:
    return Ref(hashlib.sha256(data).hexdigest()[:32])


_STATE = "state.json"


class _Saved(Progress, frozen=True):
    saved: datetime = datetime.min.replace(tzinfo=UTC)


def saved_state(store: RunStore) -> _Saved:
    return store.read_model(_STATE, _Saved) or _of_the_second_release(store)


def add_to_state(store: RunStore, news: Progress) -> None:
    state = _Saved(**dict(news.over(saved_state(store))), saved=datetime.now(UTC))
    store.write(_STATE, state.model_dump_json())


def _of_the_second_release(store: RunStore) -> _Saved:
    """It kept findings, visits and a command's tree apart. The next save writes them as one."""
    found, visited, made = (
        json.loads(store.read(f"{name}.json") or "{}") for name in ("standing", "bookmark", "command")
    )
    state = _Saved.model_validate(found | ({"tree": made["tree"], "saved": made["started"]} if made else {}))
    state.details.update({"visits": visited["visits"]} if visited else {})
    return state


def agent_statuses(store: RunStore) -> list[AgentStatus]:
    found = []
    for name in store.names("agents"):
        with suppress(ValidationError):  # It is written without waiting for the disk.
            found.append(store.read_model(f"agents/{name}/status.json", AgentStatus))
    return sorted(filter(None, found), key=lambda agent: agent.started)


def latest_tree(store: RunStore) -> TreeId:
    """An open run's work so far: whatever changes files works alone, and starts from the last one's tree."""
    state = saved_state(store)
    since = [agent.tree for agent in agent_statuses(store) if agent.started > state.saved or not state.tree]
    return since[-1] if since else state.tree or store.record.starting_tree
