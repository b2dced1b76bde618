import asyncio
import dataclasses
import itertools
import uuid
from datetime import UTC, datetime

from temporalio.testing import ActivityEnvironment

from burnish.activities.agent_scope import AgentScope
from burnish.activities.durable import ADAPTERS
from burnish.activities.tools.dispatch import ToolUse, carry_on, use_tool
from burnish.core.agent import AgentJob, AgentState, Brief
from burnish.core.messages import Message
from burnish.core.record import RunRecord
from burnish.core.settings import Settings
from burnish.core.spend import Limits
from burnish.git.checkout import Checkout
from burnish.git.snapshot import freeze_git_facts, take_snapshot
from burnish.sandbox.checking import check_tree
from burnish.store.runs import RunStore
from burnish.worker.serving import default_adapters
from tests.support.messages import call


class Desk:
    """One agent's tools on a snapshot of a real repository, without Temporal or a model."""

    def __init__(self, repo, role="implementer", **settings):
        checkout, settings, store = Checkout.containing(repo.path), Settings(**settings), RunStore(uuid.uuid4().hex)
        origin = take_snapshot(checkout, settings.copied)
        freeze_git_facts(checkout, store)
        self.sit(store, origin, settings, role)

    def sit(self, store, origin, settings, role="reviewer"):
        ADAPTERS.set(default_adapters())
        self.store, self.origin, self.settings = store, origin, settings
        facts = {"id": self.store.id, "workflow": "Test", "title": "Test", "started": datetime.now(UTC)}
        self.store.save_record(RunRecord(**facts, origin=self.origin, settings=self.settings))
        self.scope = AgentScope(self.store, "agent")
        brief = Brief(role=role, tree=self.origin.tree, facts={})
        self.scope.begin(AgentJob(title="agent", brief=brief, max_turns=12, limits=Limits(budget=1)))
        self.state = AgentState(head="", tree=self.origin.tree)
        self._ids = map(str, itertools.count())

    def activity(self, function, argument):
        environment = ActivityEnvironment()
        environment.info = dataclasses.replace(environment.info, workflow_id=f"{self.store.id}/agent")
        return asyncio.run(environment.run(function, argument))

    def reply(self, *calls):
        content = [one | {"id": next(self._ids)} for one in calls]
        head = self.scope.conversation.add(Message(parent=None, role="assistant", content=content))
        move = carry_on(self.scope, self.state.but(head=head), head, 0)
        while move.pending:
            move = self.activity(use_tool, ToolUse(state=move.state, reply=head, index=move.pending.index))
        self.state = move.state
        return move

    def __call__(self, tool, **arguments):
        self.reply(call(tool, **arguments))
        return self.scope.conversation.message(self.state.head)["content"][0]["content"]

    def run(self, command):
        return self("run", command=command)

    def verify(self, command):
        return check_tree(self.store, command, self.state.tree)

    def entry(self, path):
        return self.scope.tree(self.state.tree).entry(path)

    def content(self, path):
        return self.scope.tree(self.state.tree).read(self.entry(path))

    @property
    def files(self):
        return self.scope.tree(self.state.tree).files(self.entry(""))
