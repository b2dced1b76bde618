"""The Temporal server that Burnish starts when none is configured: one for each home folder."""

import json
import socket
import time
from contextlib import suppress
from typing import NamedTuple

from adapters.storage.files import replace_file
from adapters.storage.home import home_path
from domain.content.text import one_line
from domain.errors import BurnishError
from worker.daemon import Daemon

_HOST = "127.0.0.1"
_START_SECONDS = 60
# These take an activity's round trip from about 100 ms to about 25.
_TUNING = ("--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000", "--sqlite-pragma", "journal_mode=WAL")


class Ports(NamedTuple):
    grpc: int = 7233
    ui: int = 8233

    @property
    def address(self) -> str:
        return f"{_HOST}:{self.grpc}"

    @property
    def ui_url(self) -> str:
        return f"http://{_HOST}:{self.ui}"


class EmbeddedServer:
    def __init__(self) -> None:
        self._folder = home_path() / "temporal"
        self._ready = self._folder / "ready"
        self.daemon = Daemon(self._folder, "server")

    @property
    def ports(self) -> Ports:
        """The ports that it has, or last had."""
        with suppress(FileNotFoundError):
            return Ports(**json.loads((self._folder / "ports.json").read_bytes()))
        return Ports()

    @property
    def is_ready(self) -> bool:
        """Whether the process that is alive now has been seen to serve on its ports."""
        with suppress(FileNotFoundError):
            return self._ready.read_text() == str(self.daemon.pid)
        return False

    def ensure_running(self) -> bool:
        """Whether this call had to see it come up."""
        if self.is_ready:
            return False
        from filelock import FileLock

        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "starting.lock"):
            # The same ports if they are free, so that workers which outlived the last server find the next.
            for wanted in (self.ports, Ports(0, 0), Ports(0, 0)):
                if not self.daemon.is_alive:
                    self._start(Ports(*map(_free_port, wanted)))
                if self._comes_up():
                    replace_file(self._ready, str(self.daemon.pid))
                    return True
                self.daemon.stop(patience=2)
        last_words = one_line(self.daemon.log.read_text(errors="replace")[-300:])
        raise BurnishError(f"the Temporal server did not start ({last_words}); see {self.daemon.log}")

    def _start(self, ports: Ports) -> None:
        from adapters.programs import TEMPORAL, find_program

        program = find_program(*TEMPORAL)
        self._ready.unlink(missing_ok=True)
        replace_file(self._folder / "ports.json", json.dumps(ports._asdict()))
        where = ("--ip", _HOST, "--port", str(ports.grpc), "--ui-port", str(ports.ui))
        storage = ("--db-filename", self._folder / "temporal.db", "--log-level", "error")
        self.daemon.start([program, "server", "start-dev", *where, *storage, *_TUNING])

    def _comes_up(self) -> bool:
        """Ask the process itself, because another home's server may have won the race for the same ports."""
        import psutil

        deadline = time.monotonic() + _START_SECONDS
        while self.daemon.is_alive and time.monotonic() < deadline:
            with suppress(psutil.Error):
                sockets = psutil.Process(pid).net_connections("tcp4") if (pid := self.daemon.pid) else []
                if set(self.ports) <= {one.laddr.port for one in sockets if one.status == psutil.CONN_LISTEN}:
                    return True
            time.sleep(0.05)
        return False


def _free_port(wanted: int) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((_HOST, wanted))
        except OSError:
            probe.bind((_HOST, 0))
        port: int = probe.getsockname()[1]
    return port
