"""Choosing the embedded server's ports, which the servers of other homes may be choosing at the same moment."""

import secrets
import socket
from collections.abc import Iterable
from contextlib import ExitStack, suppress

from domain.errors import BurnishError

HOST = "127.0.0.1"
ANY = (0,) * 10

BLOCKED_BY_BROWSERS = (10080, 6697, 6679, 6669, 6668, 6667, 6666, 6665, 6566, 4190, 4045, 3659, 1723, 1720, 1719)
"""Some of the Fetch standard's "bad ports", to which no web page can send a request."""


class Reservations(ExitStack):
    """Until it is closed, no other Burnish on the machine is given the same ports."""

    def take(self, candidates: Iterable[int], host: str = HOST) -> int:
        for candidate in candidates:
            with suppress(OSError):
                # The server has to bind the TCP port itself, so the UDP port of that number is held in its place.
                held = self.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                held.bind((host, candidate))
                return _probe(*held.getsockname())
        raise BurnishError(f'no port is free for the Temporal server on {host}; run "burnish down" in other homes')


def own_loopback_address() -> str:
    """Linux answers at all of 127.0.0.0/8, where a random address has every port free. macOS has only the one."""
    address = ".".join(["127", *(str(1 + secrets.randbelow(254)) for _ in range(3))])
    try:
        _probe(address, 0)
    except OSError:
        return HOST
    return address


def _probe(host: str, wanted: int) -> int:
    """Leaves the port in TIME_WAIT: a server can bind it, but the kernel gives it to no one who asks for any port."""
    with socket.create_server((host, wanted)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        port: int = listener.getsockname()[1]
    return port
