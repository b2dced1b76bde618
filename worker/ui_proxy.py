"""The way in to the embedded Web UI. A script: `ui_proxy.py PORT UI_HOST UI_PORT SERVER_LOCK`

Temporal's UI answers whatever name it is asked by, so a web page could reach it by pointing its own name at loopback
(DNS rebinding). It listens where browsers do not go, and this lets through only requests for a loopback name.
"""

import asyncio
import fcntl
import re
import sys
from contextlib import closing, suppress
from pathlib import Path

_HOST_HEADER = re.compile(rb"(?im)^host:[ \t]*(.*?)(?::\d+)?[ \t]*\r$")
_LOOPBACK_NAMES = ([b"127.0.0.1"], [b"localhost"], [b"[::1]"])
_REFUSAL = b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\nOpen the Web UI at 127.0.0.1 or localhost.\n"


async def _copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    with closing(target), suppress(OSError):
        while chunk := await source.read(1 << 16):
            target.write(chunk)
            await target.drain()


def _wait_until_free(lock: Path) -> None:
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)


async def main(port: str, ui_host: str, ui_port: str, server_lock: str) -> None:
    async def relay(from_browser: asyncio.StreamReader, to_browser: asyncio.StreamWriter) -> None:
        with closing(to_browser), suppress(OSError, EOFError, asyncio.LimitOverrunError):
            # A browser uses a connection for one host only, so its first request speaks for the rest.
            head = await from_browser.readuntil(b"\r\n\r\n")
            if _HOST_HEADER.findall(head.lower()) not in _LOOPBACK_NAMES:
                to_browser.write(_REFUSAL)
                return
            from_ui, to_ui = await asyncio.open_connection(ui_host, ui_port)
            to_ui.write(head)
            await asyncio.gather(_copy(from_browser, to_ui), _copy(from_ui, to_browser))

    with closing(await asyncio.start_server(relay, "127.0.0.1", port)):
        await asyncio.to_thread(_wait_until_free, Path(server_lock))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
