"""Starting Burnish's processes as forks of one that has done the imports, which are most of their time.

A fork is a real process, with its own id, variables, folder and streams, and can be stopped or killed. Whatever
Burnish starts from it is a fork too. The program that makes them is this file, which so needs nothing of the tests.
"""

import atexit
import fcntl
import gc
import importlib
import inspect
import os
import pickle
import pkgutil
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import uuid
from contextlib import suppress
from functools import cache, partialmethod
from pathlib import Path

_LAUNCHERS = ("burnish", "burnish_launcher")  # Today's, and the first two releases'.
_LIBRARIES = """
    anthropic.resources.messages anyio._backends._asyncio filelock genai_prices.data git httpcore2 psutil truststore
    opentelemetry.exporter.otlp.proto.http.trace_exporter rich.live rich.spinner rich.table
"""
# Consoles look at the streams and the variables when they are made, and few commands need MCP's library.
_NOT_LOADED = ("burnish.cli.display.console", "burnish.cli.mcp", "burnish.__main__")
_ROOM = 60_000
"""For a fork's variables, where other processes read them."""


def start(arguments, **options):
    """As `subprocess.Popen` would."""
    return _Forked(_maker(), arguments, **options)


def stand_in(file, command):
    """A program for a script to run in place of `command`."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(
        f"#!{sys.executable} -IS\nimport sys\nsys.path.append({str(Path(__file__).parent)!r})\nimport forking\n"
        f"sys.exit(forking._Forked({_maker()!r}, [{command!r}, *sys.argv[1:]]).wait())\n"
    )
    file.chmod(0o755)
    return file


@cache
def _maker():
    """Its address. All of a test session's processes share one, which ends with the session."""
    shared = os.environ.get("PYTEST_XDIST_TESTRUNUID")
    folder = Path(tempfile.gettempdir(), f"burnish-forks-{shared or uuid.uuid4().hex}")
    folder.mkdir(0o700, exist_ok=True)
    with (folder / "lock").open("w") as lock, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (address := folder / "socket").exists():
            listener.bind(str(address))
            listener.listen(64)
            command = [sys.executable, "-P", __file__, str(os.getppid() if shared else os.getpid()), " " * 1000]
            variables = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "ROOM": " " * _ROOM}
            _Popen(command, stdin=listener, stdout=subprocess.DEVNULL, env=variables, start_new_session=True)
    return str(address)


_Popen = subprocess.Popen


class _Forked(_Popen):
    """It is no child of ours, so its id and then its exit code come over a connection."""

    def __init__(self, address, *arguments, **options):
        self._maker = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._maker.connect(address)
        super().__init__(*arguments, **options)

    def _execute_child(self, *arguments):
        given = inspect.signature(super()._execute_child).bind(*arguments).arguments
        streams = [given[name] for name in ("p2cread", "c2pwrite", "errwrite")]
        order = {name: given[name] for name in ("preexec_fn", "start_new_session")} | {
            "argv": list(map(str, given["args"])),
            "cwd": given["cwd"] or Path.cwd(),
            "env": dict(given["env"] or os.environ),
            "starter": os.getpid(),
        }
        files = [ours if one == -1 else one for ours, one in enumerate(streams)] + list(given["pass_fds"])
        socket.send_fds(self._maker, [pickle.dumps(order)], files)
        self.pid, self._child_created = int(self._maker.recv(20)), True
        self._close_pipe_fds(*(given[name] for name in inspect.signature(self._close_pipe_fds).parameters))

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._maker], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._maker:
                self.returncode = int(self._maker.recv(20))
        return self.returncode

    def __del__(self):
        self._maker.close()


def _load():
    gc.disable()
    import typer

    import burnish
    from burnish.cli.app import app

    for name in _LIBRARIES.split():
        importlib.import_module(name)
    for module in pkgutil.walk_packages(burnish.__path__, "burnish."):
        if not module.name.startswith(("burnish.cli.", "burnish.__")) and "sitecustomize" not in module.name:
            importlib.import_module(module.name)
    assert not set(_NOT_LOADED) & set(sys.modules)
    typer.main.get_command = cache(typer.main.get_command)  # Which each command would build.
    typer.main.get_command(app)
    gc.freeze()
    gc.enable()


def _serve(listener, session):
    """Returns only in a fork, with what it is to be."""
    import ctypes

    import psutil

    ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # Orphans come here, so that none is missed at the end.
    ending, (woken, waking), starters = os.pidfd_open(session), socket.socketpair(), {}
    waking.setblocking(False)
    signal.set_wakeup_fd(waking.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while ending not in (ready := select.select([listener, ending, woken], [], [])[0]):
        if woken in ready:
            woken.recv(4096)
            with suppress(ChildProcessError):
                while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    if starter := starters.pop(ended[0], None):
                        with starter, suppress(OSError):
                            starter.send(b"%d" % os.waitstatus_to_exitcode(ended[1]))
        if listener in ready:
            starter = listener.accept()[0]
            order, files, *_ = socket.recv_fds(starter, 2 * _ROOM, 16)
            if order and not (pid := os.fork()):
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                os.close(ending)
                for one in (listener, woken, waking, starter, *starters.values()):
                    one.close()
                return files, order
            for file in files:
                os.close(file)
            with suppress(OSError):  # Starters get killed.
                if order:
                    starters[pid] = starter
                    starter.send(b"%d" % pid)
    for left in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            left.kill()
    shutil.rmtree(Path(listener.getsockname()).parent)
    os._exit(0)


def _launcher_in(argv):
    """Where `python -P -m burnish` begins."""
    starts = (at for at in range(len(argv) - 3) if argv[at : at + 3] == [sys.executable, "-P", "-m"])
    return next((at for at in starts if argv[at + 3] in _LAUNCHERS), None)


def _become(address, files, *, argv, cwd, env, starter, preexec_fn, start_new_session):
    """What starting a process and then Python would do."""
    for number, file in enumerate(files[:3]):
        os.dup2(file, number)
        os.close(file)
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    os.getppid = lambda: starter if Path(f"/proc/{starter}/exe").exists() else 1
    if start_new_session:
        os.setsid()
    if preexec_fn:
        preexec_fn()
    command = next(at for at, word in enumerate(argv) if word.endswith(("/bin/burnish", "/bin/python")))
    _show_to_others(argv[command:], [f"{name}={value}" for name, value in env.items()])
    if shell := argv[:command]:  # A daemon's, which notes its own id and then becomes the rest.
        subprocess.run([*(word.replace("$$", str(os.getpid())) for word in shell), "true"], check=True)
    if (installation := Path(argv[command]).parents[1]).resolve() != Path(sys.prefix).resolve():
        _move_to(installation)
    else:
        _share_compiled_templates(Path(address).parent)
    _fork_what_it_starts(address)
    return argv[command:]


def _show_to_others(*lists):
    bounds = list(map(int, Path("/proc/self/stat").read_text().rpartition(")")[2].split()[45:49]))
    with Path("/proc/self/mem").open("r+b", buffering=0) as memory:
        for words, start, end in zip(lists, bounds[::2], bounds[1::2], strict=True):
            memory.seek(start)
            memory.write(os.fsencode("\0".join(words))[: end - start - 1].ljust(end - start, b"\0"))


def _move_to(installation):
    """Another one, which borrows our libraries. Its Burnish is loaded from its own files, as it needs them."""
    ours = str(Path(sys.modules["burnish"].__file__).parents[1])
    for name in [name for name in sys.modules if name.partition(".")[0] == "burnish"]:
        del sys.modules[name]
    sys.path[:] = [*map(str, installation.glob("lib/*/site-packages")), *(one for one in sys.path if one != ours)]
    sys.executable, sys.prefix, sys.exec_prefix = str(installation / "bin/python"), *[str(installation)] * 2


def _share_compiled_templates(folder):
    import jinja2

    compiled = jinja2.FileSystemBytecodeCache(folder)
    jinja2.Environment.__init__ = partialmethod(jinja2.Environment.__init__, bytecode_cache=compiled)


def _fork_what_it_starts(address):
    class Popen(_Popen):
        def __new__(cls, args, *more, **options):
            is_ours = _launcher_in(list(map(str, args))) is not None
            return _Forked(address, args, *more, **options) if is_ours else super().__new__(cls)

    subprocess.Popen = Popen


def _run(argv):
    """And leave without taking every module apart."""
    code = 0
    try:
        if _launcher_in(argv) is None:
            sys.argv = argv
            runpy.run_path(argv[0], run_name="__main__")
        else:
            sys.argv = argv[3:]
            runpy.run_module(argv[3], run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        code = ending.code or 0
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
        code = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)


if __name__ == "__main__":
    listener = socket.socket(fileno=os.dup(0))
    address = listener.getsockname()
    _load()
    files, order = _serve(listener, int(sys.argv[1]))
    sys.path.append(str(Path(__file__).parents[2]))  # An order may name a function of the tests.
    order = pickle.loads(order)
    sys.path.pop()
    _run(_become(address, files, **order))
