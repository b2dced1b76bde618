"""One agent's part of the run's store, and what its activities need to know."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from temporalio import activity

from activities.agent.conversation import Conversation
from activities.injected import current_store
from adapters.git.clone import Clone
from adapters.git.tree import Tree
from adapters.sandbox.isolation import isolation_for
from adapters.storage.runs import RunStore
from adapters.storage.whereabouts import agent_statuses
from domain.agent.job import AgentJob, AgentState
from domain.content.rulebook import RULEBOOK, Rulebook
from domain.content.text import one_line
from domain.errors import BurnishError
from domain.roles import Role, role_of
from domain.run import Ref, TreeId
from domain.run.view import AgentStatus


def has_sandbox(store: RunStore) -> bool:
    with suppress(BurnishError):  # One is required, and this machine has none.
        return isolation_for(store.record.settings).bwrap is not None
    return False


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
        return role_of(self.job.brief)

    @cached_property
    def can_run(self) -> bool:
        return not self.role.runs_only_in_sandbox or has_sandbox(self.store)

    @cached_property
    def rulebook(self) -> Rulebook:
        return self.store.read_model(RULEBOOK, Rulebook) or Rulebook()

    def steers(self, path: str) -> bool:
        return path in self.job.brief.library or self.rulebook.steers(path)

    def work(self, state: AgentState) -> TreeId:
        """What the agent has made of the run's tree. One that is not there to write has only a scratch copy."""
        return state.tree if self.role.writes else self.job.brief.tree

    def tree(self, state: AgentState) -> Tree:
        origin = self.store.record.origin
        return Tree(Clone(origin.git_dir), state.tree, origin.root)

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
