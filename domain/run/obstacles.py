"""Reading a failed command's output for signs that the sandbox stopped it, and not the code."""

import re
from collections.abc import Iterable
from enum import StrEnum
from pathlib import PurePosixPath


class Obstacle(StrEnum):
    NO_DNS = "no_dns"
    NO_CONNECTION = "no_connection"
    READ_ONLY = "read_only"


_SIGNS = {
    Obstacle.NO_DNS: r"name resolution|(could not|couldn't|cannot) resolve host|name or service not known|EAI_AGAIN"
    r"|\bENOTFOUND|UnknownHostException|unknown host|no such host|dns error|failed to lookup address|dial tcp: lookup",
    Obstacle.NO_CONNECTION: r"connection ?refused|ECONNREFUSED|(could not|couldn't|failed to) connect"
    r"|network is unreachable|ENETUNREACH",
    Obstacle.READ_ONLY: r"read-only file system|\bEROFS",
}
_ABSENCE = re.compile(
    r"no such file|ENOENT|not ?found|(cannot|can't|could not|couldn't) (find|open|read|import)|no module named"
    r"|does not exist|missing",
    re.IGNORECASE,
)


def obstacle_in(output: str, *, offline: bool) -> Obstacle | None:
    """For a command that ran in the sandbox."""
    possible = list(Obstacle) if offline else [Obstacle.READ_ONLY]
    return next((obstacle for obstacle in possible if re.search(_SIGNS[obstacle], output, re.IGNORECASE)), None)


def missed_files(output: str, absent: Iterable[str]) -> list[str]:
    """Those of the absent paths that a complaint names, as a file or as a module."""
    complaints = "\n".join(filter(_ABSENCE.search, output.splitlines()))
    words = set(re.findall(r"[\w.-]*\w", complaints))
    modules = {
        part for name in re.findall(r"(?:module|named?) '([^']+)'", complaints) for part in re.split("[./]", name)
    }
    return [
        path for path in absent if (name := PurePosixPath(path).name) in words or name.split(".")[0] in modules - {""}
    ]
