"""Keeping the embedded Temporal server to its owner. A program, with two jobs:

`server MARKER PROGRAM [ARG]...` becomes the server. That has no authentication, so a guard vets every connection to
each of its ports. Where the system cannot do that, the marker file is written, and runs are sealed: see payloads.py.

`ui PORT UI_HOST UI_PORT SERVER_LOCK` is the way in to the Web UI. That answers whatever name it is asked by, so a web
page could reach it by pointing its own name at loopback (DNS rebinding). It listens where browsers do not go, and
this lets through only the owner's requests for a loopback name.
"""

import asyncio
import errno
import fcntl
import os
import re
import signal
import struct
import sys
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

from burnish.sandbox.supervisor import LIBC, NOTIFY, filter_call

_HOST_HEADER = re.compile(rb"(?im)^host:[ \t]*(.*?)(?::\d+)?[ \t]*\r$")
_LOOPBACK_NAMES = ([b"127.0.0.1"], [b"localhost"], [b"[::1]"])
_REFUSAL = b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\nOpen the Web UI at 127.0.0.1 or localhost.\n"
_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_IPV4_IN_IPV6, _NO_PEER = "0000000000000000FFFF0000", "00000000:0000"
_RECEIVE, _REPLY, _GO_ON, _EPOLL_ADD, _SET_PDEATHSIG = 0xC0502100, 0xC0182101, 1, 1, 1


@lru_cache(maxsize=256)  # Go interrupts a call that takes 10 ms, and then asks again.
def _is_with_the_owner(socket: int) -> bool:
    """Whether the TCP socket with this inode is a listener, or has the owner or root at its other end."""
    for tables in (_TABLES[:1], _TABLES, _TABLES):  # A table that changes while it is read can lack a row.
        text = "".join(table.read_text() for table in tables if table.exists()).replace(_IPV4_IN_IPV6, "")
        rows = [(row[1], row[2], row[7], row[9]) for row in map(str.split, text.splitlines())]
        # A socket that has been closed has no inode, and is listed as root's.
        owners = {
            (local, peer) for local, peer, user, inode in rows if user in ("0", str(os.getuid())) and inode != "0"
        }
        for local, peer in (row[:2] for row in rows if row[3] == str(socket)):
            if peer == _NO_PEER or owners & {(peer, local), (peer, _NO_PEER)}:
                return True
    return False


def become_the_server(marker: str, *argv: str) -> None:
    """Go hands each connection to epoll before it reads from it, and closes one that epoll refuses."""
    try:
        requests = filter_call("epoll_ctl", NOTIFY) if sys.platform == "linux" else None
    except (OSError, KeyError):
        requests = None
    Path(marker).unlink(missing_ok=True)
    server = os.getpid()
    if requests is None:
        Path(marker).touch()
    elif not os.fork():
        os.closerange(3, requests)  # The server's lock is one of these.
        os.closerange(requests + 1, 1024)
        LIBC.prctl(_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        while os.getppid() == server:  # No signal comes for one that has failed already.
            with suppress(FileNotFoundError):  # A signal has interrupted the call, which will be made again.
                _vet_one_call(requests)
        return
    os.execv(argv[0], argv)


def _vet_one_call(requests: int) -> None:
    call, thread, *_, operation, descriptor = struct.unpack_from(
        "QIIiIQQQQ", fcntl.ioctl(requests, _RECEIVE, bytes(80))
    )
    file, is_welcome = Path(f"/proc/{thread}/fd/{descriptor}"), operation != _EPOLL_ADD
    with suppress(OSError):
        # Go's listeners are MPTCP.
        is_tcp = not is_welcome and file.is_socket() and b"TCP" in os.getxattr(file, "system.sockprotoname")
        is_welcome = not is_tcp or _is_with_the_owner(file.stat().st_ino)
    # Servers take this error for a passing one, and go on listening.
    fcntl.ioctl(requests, _REPLY, struct.pack("QqiI", call, 0, *((0, _GO_ON) if is_welcome else (-errno.EMFILE, 0))))


async def _copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    with closing(target), suppress(OSError):
        while chunk := await source.read(1 << 16):
            target.write(chunk)
            await target.drain()


def _wait_until_free(lock: Path) -> None:
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)


async def serve_the_ui(port: str, ui_host: str, ui_port: str, server_lock: str) -> None:
    async def relay(from_browser: asyncio.StreamReader, to_browser: asyncio.StreamWriter) -> None:
        with closing(to_browser), suppress(OSError, EOFError, asyncio.LimitOverrunError):
            socket = os.fstat(to_browser.get_extra_info("socket").fileno()).st_ino
            if _TABLES[0].exists() and not _is_with_the_owner(socket):
                return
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
    if sys.argv[1] == "server":
        become_the_server(*sys.argv[2:])
    else:
        asyncio.run(serve_the_ui(*sys.argv[2:]))
