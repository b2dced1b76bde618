"""A worker that is started before its run is, so that its imports, which take seconds, overlap the command's work.

The command tells it two things through a socket: the kind of provider, and later the run, with its lock and its log.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from burnish.store.home import run_folder
from burnish.worker.daemon import BURNISH_COMMAND, Daemon, environment_of_daemons, installed_build

_MESSAGE_BYTES = 1024


class Spare:
    waiting: "Spare | None" = None
    """This command's, until a run takes it."""

    def __init__(self) -> None:
        self._socket, its_end = socket.socketpair()
        with its_end:
            self._process = subprocess.Popen(
                [*BURNISH_COMMAND, "spare-worker"],
                cwd="/",
                env=environment_of_daemons(),
                stdin=its_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._build = installed_build()

    def prepare_for(self, provider_kind: str) -> None:
        with suppress(ConnectionError):
            self._socket.sendall(_message(provider_kind))

    def become(self, run: str, worker: Daemon) -> "subprocess.Popen[bytes] | None":
        """None if it has died, or the run has a worker."""
        with suppress(ConnectionError), worker.handed_to(self._process.pid, self._build) as files:
            if files:
                socket.send_fds(self._socket, [_message(f"{run} {self._build}")], [one.fileno() for one in files])
                self._socket.close()
                Spare.waiting = None
                return self._process
        return None

    def dismiss(self) -> None:
        Spare.waiting = None
        self._socket.close()
        self._process.kill()
        self._process.wait()


@contextmanager
def spare_worker() -> Iterator[Spare]:
    spare = Spare.waiting = Spare()
    try:
        yield spare
    finally:
        if Spare.waiting:
            spare.dismiss()


class Orders:
    """The worker's end. It exits if the command has gone."""

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=os.dup(0))

    def provider_kind(self) -> str:
        return self._next()[0]

    def run_and_build(self) -> tuple[str, str]:
        """From here on this process is that run's own worker, and holds its lock until it ends."""
        message, (_lock, log) = self._next()
        run, _, build = message.rpartition(" ")
        os.chdir(run_folder(run))
        with Path(os.devnull).open() as nothing:
            for stream, file in enumerate((nothing.fileno(), log, log)):
                os.dup2(file, stream)
        self._socket.close()
        return run, build

    def _next(self) -> tuple[str, list[int]]:
        message, files, *_ = socket.recv_fds(self._socket, _MESSAGE_BYTES, 2)
        if not message:
            sys.exit()
        return message.decode().rstrip(), files


def _message(text: str) -> bytes:
    """Of one size, so that reading one never takes the files that came with the next."""
    return text.encode().ljust(_MESSAGE_BYTES)
