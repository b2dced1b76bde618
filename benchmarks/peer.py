"""The peer: pydantic-ai's durable agent on Temporal, with its defaults. It runs each workflow id on stdin."""

import asyncio
import sys
from pathlib import Path

from temporalio import workflow
from temporalio.client import Client
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.durable_exec.temporal import PydanticAIPlugin, PydanticAIWorkflow, TemporalDurability
    from pydantic_ai.models.anthropic import AnthropicModel

    from burnish.core.settings import DEFAULT_MODEL


async def read_file(path: str) -> str:
    """Read a file."""
    return Path(path).read_text()


# One model object: given only a name, the peer takes half as long again for a turn.
agent = Agent(AnthropicModel(DEFAULT_MODEL), name="reader", tools=[read_file], capabilities=[TemporalDurability()])


@workflow.defn
class Reader(PydanticAIWorkflow):
    __pydantic_ai_agents__ = (agent,)

    @workflow.run
    async def run(self) -> str:
        return (await agent.run("Read the files.", usage_limits=UsageLimits(request_limit=None))).output


async def main(address):
    # Its payloads pass the size at which the SDK warns, on every turn.
    Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=None)))
    client = await Client.connect(address, plugins=[PydanticAIPlugin()])
    async with Worker(client, task_queue="peer", workflows=[Reader]):
        while name := (await asyncio.to_thread(sys.stdin.readline)).strip():
            await client.execute_workflow(Reader.run, id=name, task_queue="peer")
            print(name, flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
