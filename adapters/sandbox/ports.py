"""Letting a sandbox without a network reach some of the host's loopback ports: socat on both sides of a socket file."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from adapters.programs import SOCAT, find_program

SOCKETS = Path("/run/burnish-ports")
"""Where the sandbox sees the socket files."""

# Without -t, socat ends a connection half a second after one side has finished sending.
_RELAY = "{socat} -t 3600 {listen},fork,backlog=256 {connect} </dev/null >/dev/null 2>&1 &"
_WAIT = (
    "until {ready}; do kill -0 $! || {{ echo 'bwrap: socat cannot forward port {port}'; exit 1; }}; sleep 0.01; done"
)


class Forwarding(NamedTuple):
    """Shell lines for each side. The relays that they start end with the command, as all its processes do."""

    socat: Path
    outside: list[str]
    inside: list[str]


def forwarding(ports: Sequence[int], folder: Path) -> Forwarding:
    program = find_program(*SOCAT)
    socat, outside, inside = shlex.quote(str(program)), [], []
    folder.mkdir(exist_ok=True)
    for port in dict.fromkeys(ports):
        (folder / str(port)).unlink(missing_ok=True)
        to_socket = f"UNIX-CONNECT:{SOCKETS}/{port}"
        outside += [
            _RELAY.format(socat=socat, listen=f"UNIX-LISTEN:{port}", connect=f"TCP:localhost:{port}"),
            _WAIT.format(ready=f"[ -S {port} ]", port=port),
        ]
        inside += [
            _RELAY.format(socat=socat, listen=f"'TCP6-LISTEN:{port},bind=[::1]'", connect=to_socket),
            _RELAY.format(socat=socat, listen=f"TCP4-LISTEN:{port},bind=127.0.0.1", connect=to_socket),
            _WAIT.format(ready=f"grep -q ':{port:04X} 00000000:0000 0A' /proc/net/tcp", port=port),
        ]
    # By a relative name, because the path of a socket has room for only 108 bytes.
    return Forwarding(program, [f"cd {shlex.quote(str(folder))} || exit", *outside], inside)
