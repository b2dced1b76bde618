"""One agent's part of the run's folder, and what its activities need to know."""

from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from temporalio import activity

from activities.files import replace_file, write_once
from activities.git.clone import Clone
from activities.git.tree import Tree
from activities.model.conversation import Conversation
from activities.store import RunStore
from domain.agent import AgentJob, AgentState
from domain.roles import ROLES, Role
from domain.run import Ref
from domain.text import one_line
from domain.view import AgentStatus


class AgentScope:
    def __init__(self, workflow_id: str) -> None:
        self.store = RunStore.of_workflow(workflow_id)
        self.name = workflow_id.partition("/")[2]
        self.conversation = Conversation(self.store)
        self._folder = self.store.agents / self.name.replace("/", ".")

    @classmethod
    def current(cls) -> "AgentScope":
        return cls(activity.info().workflow_id or "")

    def begin(self, job: AgentJob) -> None:
        write_once(self._folder / "job.json", job.model_dump_json())

    @cached_property
    def job(self) -> AgentJob:
        return AgentJob.model_validate_json((self._folder / "job.json").read_bytes())

    @property
    def role(self) -> Role[Any]:
        return ROLES[self.job.brief.role]

    def tree(self, state: AgentState) -> Tree:
        origin = self.store.record.origin
        return Tree(Clone(origin.git_dir), state.tree, origin.root)

    def stored_reply(self, turn: int) -> Ref | None:
        """By agent and turn, never by content: a second dry round must not be answered by the first."""
        path = self._folder / "replies" / str(turn)
        return path.read_text() if path.exists() else None

    def store_reply(self, turn: int, reply: Ref) -> Ref:
        return write_once(self._folder / "replies" / str(turn), reply)

    def show(self, state: AgentState, action: str) -> None:
        now = AgentStatus(
            name=self.name,
            title=self.job.title,
            started=datetime.fromtimestamp((self._folder / "job.json").stat().st_mtime, UTC),
            turn=state.turn,
            action=one_line(action, 100),
            head=state.head,
            tree=state.tree,
        )
        replace_file(self._folder / "status.json", now.model_dump_json(), sync=False)
