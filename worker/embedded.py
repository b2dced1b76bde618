"""The Temporal server that Burnish starts when none is configured: one for each home folder."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from adapters.storage.files import replace_file
from adapters.storage.home import home_path
from domain.content.text import one_line
from domain.errors import BurnishError
from worker.build import BURNISH_COMMAND, installed_build
from worker.daemon import Daemon
from worker.database import Database
from worker.ports import ANY, BLOCKED_BY_BROWSERS, HOST, Reservations, own_loopback_address

_START_SECONDS = 120
_ATTEMPTS = 5
# These take an activity's round trip from about 100 ms to about 25.
_TUNING = ("--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000", "--sqlite-pragma", "journal_mode=WAL")
_HTTP_API_HOSTS = ("--dynamic-config-value", f'frontend.httpAllowedHosts=["{HOST}:*","localhost:*"]')


class ServerDoesNotStart(BurnishError):
    pass


class Ports(NamedTuple):
    grpc: int = 7233
    ui: int = 8233

    @property
    def address(self) -> str:
        return f"{HOST}:{self.grpc}"

    @property
    def ui_url(self) -> str:
        return f"http://{HOST}:{self.ui}"


class EmbeddedServer:
    def __init__(self) -> None:
        self._folder = home_path() / "temporal"
        self._ready = self._folder / "ready"
        self._database = Database(self._folder)
        self._server = Daemon(self._folder, "server")
        self._proxy = Daemon(self._folder, "ui")
        self._keeper = Daemon(self._folder, "keeper")
        self.lock = self._server.lock

    @property
    def is_alive(self) -> bool:
        return self._server.is_alive

    @property
    def ports(self) -> Ports:
        """The ports that it has, or last had."""
        with suppress(FileNotFoundError):
            return Ports(**json.loads((self._folder / "ports.json").read_bytes()))
        return Ports()

    def listening(self) -> set[int]:
        """Besides those, its services and the Web UI behind the proxy have ports of their own."""
        return {*self.ports, *self._server.ports()}

    @property
    def is_ready(self) -> bool:
        """Whether the processes that are alive now have been seen to serve on their ports."""
        with suppress(FileNotFoundError):
            return self._ready.read_text() == str(self._server.pid) and self._proxy.is_alive
        return False

    def ensure_running(self, answers: Callable[[], bool]) -> None:
        """`answers` is asked until the server that has come up takes a request."""
        if self.is_ready:
            return
        from filelock import FileLock

        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "starting.lock"):
            # Temporal picks the ports between its own services, and another program can take one before it binds it.
            for _ in range(_ATTEMPTS):
                if self.is_ready or self._start(answers):
                    return
            self.stop()
        last_words = one_line(self._server.log.read_text(errors="replace")[-300:])
        advice = ". ".join(filter(None, [f"see {self._server.log}", self._database.remedy()]))
        raise ServerDoesNotStart(f"the Temporal server did not start ({last_words}); {advice}")

    def ensure_keeper(self) -> None:
        build, variables = installed_build(), None
        if self._keeper.runs_other_than(build):
            variables = self._keeper.variables()
            self._keeper.stop()
        self._keeper.start([*BURNISH_COMMAND, "keeper"], build, variables)

    def stop_keeper(self) -> None:
        self._keeper.stop()

    def stop(self) -> bool:
        """Whether it was running."""
        self._keeper.stop()
        self._proxy.stop()
        return self._server.stop()

    def _start(self, answers: Callable[[], bool]) -> bool:
        # One that is running without a proxy may be the first release's, which did not say what program it was.
        if self._ready.exists() and (running := self._server.program()):
            self._database.note_maker(running)
        self.stop()
        self._ready.unlink(missing_ok=True)
        self._database.prepare()
        program = self._database.program()
        with Reservations() as free:
            # The same ports if they are free, so that workers which outlived the last server find the next.
            ports = Ports(*(free.take([port, *ANY]) for port in self.ports))
            replace_file(self._folder / "ports.json", json.dumps(ports._asdict()))
            # The UI and the metrics answer to any name, so they are put where no web page can ask.
            ui_host = own_loopback_address()
            ui_port, metrics = free.take(BLOCKED_BY_BROWSERS, ui_host), free.take([*BLOCKED_BY_BROWSERS, *ANY])
            where = {"ip": HOST, "port": ports.grpc, "ui-ip": ui_host, "ui-port": ui_port, "metrics-port": metrics}
            flags = where | {"http-port": free.take(ANY), "db-filename": self._database.path, "log-level": "error"}
            words = [f"--{name}={value}" for name, value in flags.items()]
            self._server.start([program, "server", "start-dev", *words, *_TUNING, *_HTTP_API_HOSTS])
            proxy = [sys.executable, "-I", str(Path(__file__).with_name("ui_proxy.py"))]
            self._proxy.start([*proxy, str(ports.ui), ui_host, str(ui_port), self._server.lock])
            if not self._comes_up(ports, ui_port, answers):
                return False
        self._database.note_maker(program)
        self._database.mark_finished()
        replace_file(self._ready, str(self._server.pid))
        return True

    def _comes_up(self, ports: Ports, ui_port: int, answers: Callable[[], bool]) -> bool:
        """Ask the processes themselves first, because whatever answers at a port may be someone else's."""
        deadline = time.monotonic() + _START_SECONDS
        while self._server.is_alive and self._proxy.is_alive and time.monotonic() < deadline:
            if {ports.grpc, ui_port} <= self._server.ports() and ports.ui in self._proxy.ports() and answers():
                return True
            time.sleep(0.05)
        return False
