"""One tiny call that needs a tool, sent as a run would send it."""

import asyncio
from collections.abc import Sequence

from adapters.models.backend import Meter, ModelBackend
from adapters.models.faults import ModelFault, NeedsUser
from domain.agent.messages import Message, text_block, tool_calls
from domain.agent.transcript import Transcript
from domain.errors import BurnishError
from domain.models import ModelChoice

_CALL_SECONDS = 120
"""A local server may have to load its model first."""
_TOOL = {
    "name": "report_ready",
    "description": "Report that you are ready.",
    "input_schema": {"type": "object", "properties": {"ready": {"type": "boolean"}}, "required": ["ready"]},
}
_MESSAGES: Sequence[Message] = (
    Message(parent=None, role="system", content=[text_block("This is a check of the connection.")], tools=[_TOOL]),
    Message(parent=None, role="user", content=[text_block("Call report_ready now, and say nothing.")]),
)


async def calls_tools(backend: ModelBackend, choice: ModelChoice) -> bool:
    try:
        reply = await asyncio.wait_for(backend.ask(choice, Transcript(_MESSAGES), Meter()), _CALL_SECONDS)
    except NeedsUser as fault:
        raise BurnishError(str(fault)) from fault
    except (ModelFault, TimeoutError) as fault:
        said = str(fault) or f"{choice.provider_name} gave no answer in {_CALL_SECONDS} s"
        raise BurnishError(f"{said}; check the name {choice.model}, the URL and the network") from fault
    return reply["stop_reason"] == "tool_use" and bool(tool_calls(reply))
