import asyncio
import dataclasses
import uuid

from temporalio.exceptions import ApplicationError
from temporalio.testing import ActivityEnvironment

from burnish.activities.durable import ADAPTERS
from burnish.activities.opening import _tool_definitions
from burnish.activities.turn import Turn, call_model
from burnish.core.messages import Message, text_block
from burnish.core.record import Origin
from burnish.core.settings import Settings
from burnish.core.spend import Limits
from burnish.git.checkout import Checkout
from burnish.store.runs import EXCLUDES, RunStore
from burnish.worker.serving import default_adapters
from tests.support.cast import Cast
from tests.support.desk import Desk
from tests.support.messages import call
from tests.support.wires.server import model_of

READ = call("read_file", path="app.py")


def read_on(request):
    """Another call at each turn."""
    return call("read_file", path="app.py", limit=request.turn + 1)


class Talk(Desk):
    """One agent's turns with a provider, through its real SDK, without Temporal."""

    def __init__(self, repo, server, kind="anthropic", *, role="implementer", table=(), prompt="Work.", **settings):
        providers = {"there": server.table(kind) | dict(table)}
        chosen = Settings(**{"provider": "there", "providers": providers, "model": model_of(kind)} | settings)
        checkout, store = Checkout(repo.path, repo.path / ".git"), RunStore(uuid.uuid4().hex)
        store.write(EXCLUDES, "")
        # From HEAD, since a snapshot takes longer than most of these talks.
        self.sit(
            store, Origin(**checkout.place._asdict(), branch=None, head=None, tree=checkout.head_tree()), chosen, role
        )
        self.server = server
        tools = _tool_definitions(self.scope)
        system = self.scope.conversation.add(
            Message(parent=None, role="system", content=[text_block("Hi.")], tools=tools)
        )
        self.state = self.state.but(head=self.scope.conversation.tell(system, text_block(prompt)))

    def script(self, part):
        self.server.script = Cast(**dict.fromkeys(("notes", "findings"), part))
        self.requests = self.server.script.requests
        return self

    def attempt(self, number=1, budget=10, **how):
        """An attempt at the activity, on a worker that has just started. A failure is returned too."""
        ADAPTERS.set(default_adapters())
        environment = ActivityEnvironment()
        environment.info = dataclasses.replace(environment.info, workflow_id=f"{self.store.id}/agent", attempt=number)
        turn = Turn(state=self.state, limits=Limits(budget=budget), **{"goes_on": True} | how)
        try:
            return asyncio.run(environment.run(call_model, turn))
        except ApplicationError as error:
            return error

    def keep_trying(self, most=10):
        """As Temporal would. Returns the last failure if none of the attempts has a result."""
        for number in range(1, most + 1):
            if not isinstance(move := self.attempt(number), ApplicationError):
                self.state = move.state
                if move.is_final:
                    break
        return move

    def finish(self, **how):
        """As the workflow would, while nothing fails."""
        while not (move := self.attempt(**how)).is_final:
            self.state = move.state
            if move.state.exhausted(self.scope.job.max_turns):
                break
        self.state = move.state
        return move

    @property
    def charges(self):
        return self.store.spending().charges
