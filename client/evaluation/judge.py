"""Asking a model which findings report which known faults. It is not told who raised one, or what a skeptic said."""

import asyncio
import inspect
from collections.abc import Callable, Sequence

from pydantic import ValidationError

from activities.templates.rendering import render_blocks
from adapters.models.backend import Meter, ModelBackend
from adapters.models.faults import ModelFault, Transient, Unparsable
from adapters.storage.runs import RunStore
from domain.agent.messages import Message, text_block, tool_calls
from domain.agent.submission import Circumstances
from domain.agent.transcript import Transcript
from domain.errors import ToolError
from domain.evaluation.cases import Fault
from domain.evaluation.trials import Pair, Pairs
from domain.models import ModelChoice
from domain.review.entry import Entry
from domain.run.spend import Charge

_TRIES = 5
_LONGEST_WAIT_SECONDS = 30


class Judge:
    def __init__(self, backend: ModelBackend, choice: ModelChoice) -> None:
        self._backend, self._choice = backend, choice

    async def pairs(
        self,
        run: RunStore,
        faults: Sequence[Fault],
        findings: Sequence[Entry],
        before_call: Callable[[], object],
        pay: Callable[[Charge], None],
    ) -> list[Pair]:
        """Or a ModelFault: a judge that did not answer has not said that nothing matches."""
        if not faults or not findings:
            return []
        known = {f"K{number}": fault for number, fault in enumerate(faults, start=1)}
        prompt = render_blocks(run, "prompts/judge.md", {"faults": known, "findings": findings})
        tool = {"name": Pairs.tool, "description": inspect.getdoc(Pairs), "input_schema": Pairs.model_json_schema()}
        messages = [
            Message(parent=None, role="system", content=[text_block(prompt["system"])], tools=[tool]),
            Message(parent=None, role="user", content=[text_block(prompt["request"])]),
        ]
        ids = {"faults": list(known), "findings": [entry.id for entry in findings]}
        attempt = 0
        while True:
            attempt += 1
            before_call()
            try:
                return _submitted(await self._ask(messages, pay), ids)
            except (Transient, Unparsable) as fault:
                if attempt == _TRIES:
                    raise
                await asyncio.sleep(fault.wait(attempt, _LONGEST_WAIT_SECONDS) if isinstance(fault, Transient) else 0)

    async def _ask(self, messages: Sequence[Message], pay: Callable[[Charge], None]) -> Message:
        meter = Meter()
        try:
            return await self._backend.ask(self._choice, Transcript(messages), meter)
        finally:
            if charge := meter.charge("judge", self._choice, self._backend):
                pay(charge)


def _submitted(reply: Message, ids: dict[str, list[str]]) -> list[Pair]:
    calls = [call for call in tool_calls(reply) if call["name"] == Pairs.tool]
    if reply["stop_reason"] == "refusal":
        raise ModelFault("it refused")
    if reply["stop_reason"] != "tool_use" or not calls:
        raise Unparsable(f"it did not call {Pairs.tool}")
    try:
        return [pair for call in calls for pair in Pairs.from_call(call["input"]).accept(Circumstances(ids)).pairs]
    except (ValidationError, ToolError) as error:
        raise Unparsable(str(error)) from error
