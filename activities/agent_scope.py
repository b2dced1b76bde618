"""One agent's part of the run's store: its job, its conversation and its replies."""

import json
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, Generic, TypeVar, cast

from temporalio import activity

from burnish.activities.durable import ADAPTERS, current_store
from burnish.content.ids import Ref, TreeId
from burnish.content.rulebook import RULEBOOK, Rulebook
from burnish.content.text import one_line
from burnish.core.agent import AgentJob, AgentState, Facts, ModelInput, Submission
from burnish.core.messages import Block, Message, Transcript
from burnish.core.view import AgentStatus
from burnish.git.clone import Clone, Tree
from burnish.sandbox.execution import can_confine
from burnish.store.runs import RunStore, agent_statuses

_MOST_KEPT = 32
_KEPT: dict[tuple[str, Ref], Transcript] = {}
"""The transcripts that this process used last, by run and head."""


class Conversation:
    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._added: dict[Ref, Message] = {}

    def add(self, message: Message) -> Ref:
        ref = self._store.put(json.dumps(message))
        self._added[ref] = message
        return ref

    def tell(self, head: Ref, *blocks: Block) -> Ref:
        return self.add(Message(parent=head, role="user", content=list(blocks)))

    def message(self, ref: Ref) -> Message:
        message: Message = self._added.get(ref) or json.loads(self._store.get(ref))
        return message

    def backwards(self, head: Ref | None) -> Iterator[Message]:
        while head:
            message = self.message(head)
            yield message
            head = message["parent"]

    def follows(self, reply: Ref, head: Ref) -> bool:
        """Whether the reply answers this head, with at most a warning or a hand-over between the two."""
        between = list(islice(self.backwards(reply), 3))
        return any(head in (message["parent"], message.get("continues")) for message in between)

    def messages(self, head: Ref) -> list[Message]:
        return list(self.backwards(head))[::-1]

    def transcript(self, head: Ref) -> Transcript:
        """Only what has been added since this process last sent the conversation is read."""
        newer: list[Message] = []
        ref: Ref | None = head
        known = None
        while ref and not (known := _KEPT.pop((self._store.id, ref), None)):
            newer.append(self.message(ref))
            ref = newer[-1]["parent"]
        transcript = _KEPT[self._store.id, head] = (known or Transcript()).followed_by(reversed(newer))
        for oldest in list(_KEPT)[:-_MOST_KEPT]:
            _KEPT.pop(oldest, None)
        return transcript


class Tool(ModelInput):
    tool: ClassVar[str]
    """Its name on the wire."""
    writes: ClassVar[bool] = False
    """Whether an agent that has it is there to change the run's tree."""
    needs_sandbox: ClassVar[bool] = False

    @abstractmethod
    def use(self, scope: "AgentScope", state: AgentState) -> str | tuple[str, AgentState]:
        """What the model reads, and the agent's new state if the tool changes that."""


S = TypeVar("S", bound=Submission)


@dataclass(frozen=True)
class Role(Generic[S]):
    """An agent's job, as data. Its prompt is prompts/<name>.md in its workflow's folder."""

    name: str
    tools: tuple[type[Tool], ...]
    submission: type[S]
    max_turns: int
    facts: type[Facts]
    reads_dependencies: bool = False
    judges_by_rules: bool = False
    """Its tools show the rules as they were before the change."""
    prompt: str = ""
    """The name of its template, if that is not its own."""
    learns_of_start: bool = False
    """It is told how verify ended on the starting tree, once that is known."""
    heeds_notes: bool = False
    """It gets the user's notes, as every writer does."""

    @property
    def writes(self) -> bool:
        return any(tool.writes for tool in self.tools)


class AgentScope:
    def __init__(self, store: RunStore, name: str) -> None:
        self.store = store
        self.name = name
        self.conversation = Conversation(store)
        self._prefix = f"agents/{name.replace('/', '.')}"

    @classmethod
    def current(cls) -> "AgentScope":
        return cls(current_store(), (activity.info().workflow_id or "").partition("/")[2])

    def begin(self, job: AgentJob) -> None:
        """After Temporal's Reset an agent of the same name may have another job, so the last one counts."""
        self.store.require_unfreed()
        self.job = job.model_copy(update={"started": datetime.now(UTC)})
        self.store.write(f"{self._prefix}/job.json", self.job.model_dump_json())

    @cached_property
    def job(self) -> AgentJob:
        return AgentJob.model_validate_json(self.store.require(f"{self._prefix}/job.json"))

    @property
    def role(self) -> Role[Any]:
        return cast("Role[Any]", ADAPTERS.get().role_of(self.job.brief))

    @cached_property
    def can_run(self) -> bool:
        return not any(tool.needs_sandbox for tool in self.role.tools) or can_confine(self.store.record.settings)

    @cached_property
    def rulebook(self) -> Rulebook:
        return self.store.read_model(RULEBOOK, Rulebook) or Rulebook()

    def steers(self, path: str) -> bool:
        return path in self.job.brief.library or self.rulebook.steers(path)

    def work(self, state: AgentState) -> TreeId:
        """What the agent has made of the run's tree. One that is not there to write has only a scratch copy."""
        return state.tree if self.role.writes else self.job.brief.tree

    def tree(self, tree: TreeId) -> Tree:
        return Tree(self.clone, tree, self.store.record.origin.root)

    @property
    def clone(self) -> Clone:
        return Clone(self.store.record.origin.git_dir)

    @property
    def base(self) -> TreeId:
        """The tree from before the change."""
        return self.job.brief.base or self.job.brief.tree

    def stored_reply(self, state: AgentState) -> Ref | None:
        """For this agent, turn and request alone: a second dry round must not be answered by the first."""
        if reply := self.store.read(self._reply_name(state)):
            return Ref(reply.decode())
        # Agents that the first release started stored theirs by turn, and only the reply says what it answers.
        if self.job.started is None and (reply := self.store.read(f"{self._prefix}/replies/{state.turn}")):
            return Ref(reply.decode()) if self.conversation.follows(Ref(reply.decode()), state.head) else None
        return None

    def store_reply(self, state: AgentState, reply: Ref) -> Ref:
        return Ref(self.store.write_once(self._reply_name(state), reply))

    def _reply_name(self, state: AgentState) -> str:
        """The head is the hash of the whole conversation. The tree is there because a verdict is about all of it."""
        return f"{self._prefix}/replies/{state.turn}-{state.head}-{state.tree}"

    def show(self, state: AgentState, action: str) -> None:
        now = AgentStatus(
            name=self.name,
            title=self.job.title,
            started=self.job.started or self._first_shown(),
            turn=state.turn,
            action=one_line(action, 100),
            head=state.head,
            tree=self.work(state),
        )
        self.store.write(f"{self._prefix}/status.json", now.model_dump_json(), durable=False)

    def _first_shown(self) -> datetime:
        return next((one.started for one in agent_statuses(self.store) if one.name == self.name), datetime.now(UTC))
