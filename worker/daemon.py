"""A background process of which there is at most one."""

import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from adapters.storage.home import home_path


class Daemon:
    """Alive while it holds its lock. The kernel frees that on any death, so no crash or reboot leaves it stale."""

    def __init__(self, folder: Path, name: str) -> None:
        self._lock = folder / f"{name}.lock"
        self._pid = folder / f"{name}.pid"
        self.log = folder / f"{name}.log"

    @property
    def is_alive(self) -> bool:
        with suppress(FileNotFoundError), self._lock.open() as lock:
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

    def start(self, argv: Sequence[str | Path]) -> "subprocess.Popen[bytes] | None":
        """The new process, or None if one is running."""
        self._lock.parent.mkdir(parents=True, exist_ok=True)
        with self._lock.open("a") as lock, self.log.open("ab") as log:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                if self.is_alive:  # If not, someone was only asking.
                    return None
            self._pid.unlink(missing_ok=True)
            # The child inherits the lock and notes its own id, so there is no moment at which killing us orphans it.
            return subprocess.Popen(
                ["/bin/sh", "-c", 'echo $$ > "$0" && exec "$@"', self._pid, *argv],
                cwd=self._lock.parent,
                # Temporal does not start for a user without a name, as one in a container may be.
                env={"USER": "burnish", **os.environ} | {"BURNISH_HOME": str(home_path())},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )

    def disown_if_frozen(self) -> None:
        """Make room for a successor to a process that has been stopped by a signal, and may yet be continued."""
        import psutil

        with suppress(psutil.Error):
            if (pid := self.pid) and psutil.Process(pid).status() == psutil.STATUS_STOPPED:
                self._lock.unlink(missing_ok=True)

    def stop(self, patience: float = 15) -> bool:
        """Whether it was running."""
        was_alive = self.is_alive
        for how in (signal.SIGTERM, signal.SIGKILL):
            deadline, sent = time.monotonic() + patience, False
            while self.is_alive and time.monotonic() < deadline:
                if not sent and (pid := self.pid):
                    with suppress(ProcessLookupError):
                        os.kill(pid, how)
                    sent = True
                time.sleep(0.02)
        return was_alive
