"""The Temporal server that Burnish starts when none is configured: one for each home folder."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from burnish.content.text import one_line
from burnish.errors import BurnishError
from burnish.store.home import TEMPORAL, find_program, home_path, replace_file
from burnish.worker.daemon import BURNISH_COMMAND, Daemon, installed_build


class Database:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "temporal.db"
        self._maker = folder / "maker.json"
        self._unfinished = folder / "unfinished"

    @property
    def maker(self) -> dict[str, str]:
        """The program that made it, and its version."""
        return json.loads(self._maker.read_bytes()) if self._maker.exists() else {}

    def program(self) -> Path:
        if os.access(maker := self.maker.get("program", ""), os.X_OK):
            return Path(maker)
        found = find_program(*TEMPORAL).absolute()
        # A package manager's link moves on to the next version. A link to another name is a launcher that reads it.
        return found.resolve() if found.resolve().name == found.name else found

    def prepare(self) -> None:
        """A file whose first server never came up holds no run, and may lack tables that no later one would add."""
        if self._unfinished.exists() or not self.path.exists():
            replace_file(self._unfinished, "")
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)
            self._maker.unlink(missing_ok=True)

    def note_maker(self, program: Path) -> None:
        if not self._maker.exists():
            version = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
            replace_file(self._maker, json.dumps({"program": str(program), "version": version.strip()}))

    def mark_finished(self) -> None:
        self._unfinished.unlink(missing_ok=True)

    def remedy(self) -> str | None:
        """What to do if the server does not start because of this file."""
        if self._unfinished.exists():
            return None
        restore = "put {version} back at {program}" if self.maker else "put the temporal that made it on PATH"
        return (
            f"If it cannot open its database, {restore.format_map(self.maker)}, or move {self.path} away: "
            "closed runs stay whole, and open ones end with their last checkpoint"
        )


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


_START_SECONDS = 120
_ATTEMPTS = 5
_ACCESS = (sys.executable, "-P", "-m", "burnish.worker.access")
_GUARDED = "guarded"
"""The build of a server that was started with its guard. One that an earlier release started is replaced."""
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
        self._unguarded = self._folder / "unguarded"
        self._database = Database(self._folder)
        self._server = Daemon(self._folder, "server")
        self._proxy = Daemon(self._folder, "ui")
        self._keeper = Daemon(self._folder, "keeper")
        self.lock, self.process = self._server.lock, self._server.process

    @property
    def admits_other_users(self) -> bool:
        return self._unguarded.exists()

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
            is_up = self._ready.read_text() == str(self._server.pid) and self._proxy.is_alive
            return is_up and not self._server.runs_other_than(_GUARDED)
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
            server = [str(program), "server", "start-dev", *words, *_TUNING, *_HTTP_API_HOSTS]
            self._server.start([*_ACCESS, "server", self._unguarded, *server], _GUARDED)
            self._proxy.start([*_ACCESS, "ui", str(ports.ui), ui_host, str(ui_port), self._server.lock])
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
