import asyncio
from types import SimpleNamespace

from temporalio.service import RPCError, RPCStatusCode

from burnish.runs.status import Inspector


def test_a_stranger_on_a_dead_servers_port_is_not_believed_that_the_run_is_gone():
    server, asked = SimpleNamespace(is_ready=True), []

    async def terminate(**_):
        asked.append("ours" if asked else "a stranger")
        server.is_ready = len(asked) > 1
        raise RPCError("no such workflow", RPCStatusCode.NOT_FOUND, b"")

    async def connect():
        return SimpleNamespace(get_workflow_handle=lambda _: SimpleNamespace(terminate=terminate))

    inspector = Inspector()
    inspector.temporal = SimpleNamespace(embedded=server, address="127.0.0.1:7233", connect=connect)
    asyncio.run(inspector.terminate(SimpleNamespace(id="run"), "a test"))
    assert asked == ["a stranger", "ours"]
