"""A background process of which there is at most one, and the build of Burnish that it runs."""

import asyncio
import fcntl
import hashlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from burnish.store.home import home_path

if TYPE_CHECKING:
    from psutil import Process

Answer = TypeVar("Answer")

# The child inherits the lock and notes its own id, so there is no moment at which killing its starter orphans it.
_NOTE_AND_RUN = 'echo "$$ $1" > "$0.build" && echo $$ > "$0.pid" && shift && exec "$@"'


class Daemon:
    """Alive while it holds its lock. The kernel frees that on any death, so no crash or reboot leaves it stale."""

    def __init__(self, folder: Path, name: str) -> None:
        self._stem = folder / name
        self._pid = folder / f"{name}.pid"
        self.lock = folder / f"{name}.lock"
        self.log = folder / f"{name}.log"

    @property
    def is_alive(self) -> bool:
        with suppress(FileNotFoundError), self.lock.open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    @property
    def pid(self) -> int | None:
        with suppress(FileNotFoundError, ValueError):
            return int(self._pid.read_text()) if self.is_alive else None
        return None

    def runs_other_than(self, build: str) -> bool:
        """Whether it is running, and has recorded another build or none."""
        if (pid := self.pid) is None:
            return False
        with suppress(FileNotFoundError):
            return self._stem.with_suffix(".build").read_text().split() != [str(pid), build]
        return True

    def start(
        self, argv: Sequence[str | Path], build: str = "", variables: Mapping[str, str] | None = None
    ) -> "subprocess.Popen[bytes] | None":
        """The new process, or None if one is running."""
        self.lock.parent.mkdir(parents=True, exist_ok=True)
        with self.lock.open("ab") as lock, self.log.open("ab") as log:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                if self.is_alive:  # If not, someone was only asking.
                    return None
            self._pid.unlink(missing_ok=True)
            return subprocess.Popen(
                ["/bin/sh", "-c", _NOTE_AND_RUN, self._stem, build, *argv],
                cwd=self.lock.parent,
                # Temporal does not start for a user without a name, as one in a container may be.
                env={"USER": "burnish", **(variables or os.environ)} | {"BURNISH_HOME": str(home_path())},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )

    def ports(self) -> set[int]:
        sockets = self._ask(lambda process: process.net_connections("tcp4")) or []
        return {one.laddr.port for one in sockets if one.laddr and one.status == "LISTEN"}

    def program(self) -> Path | None:
        return self._ask(lambda process: Path(process.exe()))

    def variables(self) -> dict[str, str] | None:
        return self._ask(lambda process: process.environ())

    def process(self) -> "Process | None":
        return self._ask(lambda process: process)

    def disown_if_frozen(self) -> None:
        """Make room for a successor to a process that has been stopped by a signal, and may yet be continued."""
        if self._ask(lambda process: process.status()) == "stopped":
            self.lock.unlink(missing_ok=True)

    def stop(self, patience: float = 15) -> bool:
        """Whether it was running. A successor that another command starts meanwhile is left alone."""
        was_alive, deadline = self.is_alive, time.monotonic() + patience
        while (pid := self.pid) is None and self.is_alive and time.monotonic() < deadline:
            time.sleep(0.02)  # It has yet to note its id.
        for how in (signal.SIGTERM, signal.SIGKILL):
            if pid and self.pid == pid:
                with suppress(ProcessLookupError):
                    os.kill(pid, how)
            deadline = time.monotonic() + patience
            while pid and self.pid == pid and time.monotonic() < deadline:
                time.sleep(0.02)
        return was_alive

    def _ask(self, question: "Callable[[Process], Answer]") -> Answer | None:
        import psutil

        with suppress(psutil.Error):
            return question(psutil.Process(pid)) if (pid := self.pid) else None
        return None


ROOT = Path(__file__).parent.parent
BURNISH_COMMAND = (sys.executable, "-P", "-m", "burnish")
_SUFFIXES = (".py", ".md", ".toml", ".yaml", ".jinja", ".attributes", ".sh", ".cjs")
_LOOK_EVERY_SECONDS = 3


def installed_build(root: Path = ROOT) -> str:
    """A digest of the code, the templates and the data that are on the disk now. Every command waits for it."""
    digest = hashlib.sha256()
    for folder, inner, names in os.walk(root, followlinks=True):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith(_SUFFIXES) and not name.startswith(".")):
            with suppress(FileNotFoundError):  # An installer is at work.
                digest.update(hashlib.sha256(Path(folder, name).read_bytes()).digest())
                digest.update(os.fsencode(f"{folder.removeprefix(str(root))}/{name}"))
    return digest.hexdigest()[:12]


async def until_replaced(build: str) -> None:
    while await asyncio.to_thread(installed_build) == build:
        await asyncio.sleep(_LOOK_EVERY_SECONDS)
