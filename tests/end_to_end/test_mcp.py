"""The real command, with the SDK's own client."""

import asyncio

from mcp import Client, StdioServerParameters

from tests.support.cast import Gate, notes, turns, write
from tests.support.forking import stand_in


def test_a_run_outlives_the_client_that_started_it_and_another_applies_it(unpooled, repo, tmp_path):
    gate, steps = Gate(notes()), []
    unpooled.cast(notes=turns(write("new.txt", "new\n"), gate))
    first, second = (
        StdioServerParameters(command=str(command), args=["mcp"], env=unpooled.env, cwd=repo.path)
        for command in (unpooled.command, stand_in(tmp_path / "burnish", unpooled.command))
    )

    async def start():
        async with Client(first) as client:
            started = await client.call_tool("reviewed_edit", {"task": "Add a file", "verify": "true"})
            return started.structured_content

    async def hear(_seconds, _total, message):
        steps.append(message)
        gate.opened.set()

    async def finish(run):
        async with Client(second) as client:
            ended = await client.call_tool("status", {"run": run, "wait": 50}, progress_callback=hear)
            await client.call_tool("apply", {"run": run})
            return ended.structured_content

    started = asyncio.run(start())
    assert started["status"] == "running"
    assert asyncio.run(finish(started["run"]))["status"] == "passed" and steps
    assert (repo.path / "new.txt").read_text() == "new\n"
