"""Running a process within limits, and keeping a bounded part of what it prints."""

import marshal
import os
import resource
import selectors
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from pydantic import ByteSize

from burnish.content.sizes import OUTPUT_HEAD_BYTES, OUTPUT_TAIL_BYTES
from burnish.content.text import printable
from burnish.core.settings import Settings
from burnish.environment import redact

# Read now: were an upgrade to move the file under a live worker, Python's exit code would pass for the command's.
_SUPERVISOR = Path(__file__).with_name("supervisor.py").read_text("utf-8")
_LOOK_EVERY_SECONDS = 0.05
_ROOM_FOR_THREADS = 10_000
_LEFT_FREE_BYTES = 256_000_000


class Watchdog:
    """Watches what a command takes. Few users are given a cgroup, and runtimes reserve far more than they use."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings, self._disks = settings, (folder, tempfile.gettempdir())
        self._before, self._next_look = self._in_use(), time.monotonic() + _LOOK_EVERY_SECONDS
        free = shutil.disk_usage(folder).free
        self._most_written = min(settings.command_disk, max(free - _LEFT_FREE_BYTES, free // 2))
        self.excess = ""
        """The limit that it went past."""

    @property
    def backstops(self) -> dict[int, int]:
        """For the kernel, against what happens between two looks. It counts the threads of all the user's processes."""
        limits = {resource.RLIMIT_FSIZE: int(self._most_written)}
        with suppress(OSError):
            threads = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
            limits[resource.RLIMIT_NPROC] = threads + self._settings.command_processes + _ROOM_FOR_THREADS
        return limits

    @property
    def too_much_written(self) -> str:
        why = "`command_disk`" if self._most_written == self._settings.command_disk else "the disk is nearly full"
        return f"wrote more than {_size(self._most_written)} ({why})"

    def is_past_a_limit(self, pid: int) -> bool:
        if not self.excess and (began := time.monotonic()) > self._next_look:
            with suppress(psutil.NoSuchProcess):
                self.excess = self._look(psutil.Process(pid))
            self._next_look = began + max(_LOOK_EVERY_SECONDS, 20 * (time.monotonic() - began))
        return bool(self.excess)

    def _look(self, top: psutil.Process) -> str:
        processes, most_memory = top.children(recursive=True), self._settings.command_memory
        if len(processes) > self._settings.command_processes:
            return f"had more than {self._settings.command_processes:,} processes (`command_processes`)"
        # Its writes include those to pipes, and the machine's growth includes its neighbours': it takes both.
        written = _total([top, *processes], lambda one: one.io_counters().write_chars if psutil.LINUX else sys.maxsize)
        in_memory, *on_disks = (
            min(written, now - then) for now, then in zip(self._in_use(), self._before, strict=True)
        )
        if max(in_memory, *on_disks) > self._most_written:
            return self.too_much_written
        # The quick measure counts a shared page once for each process.
        measures = (
            lambda one: one.memory_info().rss,
            lambda one: getattr(full := one.memory_full_info(), "pss", full.uss),
        )
        if all(max(in_memory, 0) + _total(processes, measure) > most_memory for measure in measures):
            return f"used more than {_size(most_memory)} of memory (`command_memory`)"
        return ""

    def _in_use(self) -> list[int]:
        """By files in memory, and on each disk."""
        return [getattr(psutil.virtual_memory(), "shared", 0), *(shutil.disk_usage(one).used for one in self._disks)]


def _total(processes: Sequence[psutil.Process], measure: Callable[[Any], int]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += measure(process)
    return total


def _size(size: int) -> str:
    return ByteSize(size).human_readable(decimal=True).replace(".0", "")


def shell(command: str, *options: str) -> list[str]:
    return [shutil.which("bash") or "/bin/sh", *options, "-c", "--", command]


def after(lines: Sequence[str], argv: list[str]) -> list[str]:
    return ["/bin/sh", "-c", "\n".join([*lines, 'exec "$@"']), "sh", *argv] if lines else argv


def run_process(
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    is_cancelled: Callable[[], bool],
    stdin: bytes = b"",
    *,
    watchdog: Watchdog | None = None,
    rules: Mapping[str, object] = {},
) -> tuple[int | None, str]:
    """Its exit code, which is None after a timeout or a cancellation, and its output. `rules` confine it in place."""
    output, printed, deadline, is_late = bytearray(), 0, time.monotonic() + timeout, False
    plan = marshal.dumps({"limits": watchdog.backstops if watchdog else {}, "rules": dict(rules)}).hex()
    their_end, our_end = os.pipe()
    with tempfile.TemporaryFile() as given, os.fdopen(our_end) as lifeline, os.fdopen(their_end):
        given.write(stdin)
        given.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _SUPERVISOR, str(their_end), plan, *argv],
            cwd=folder,
            env=env,
            stdin=given if stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[their_end],
            start_new_session=True,
        )
        assert process.stdout
        with process.stdout as pipe, selectors.DefaultSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            # The end of the output cannot be waited for: where a straggler can escape, it may hold the pipe open.
            reads_after_exit = 0
            while reads_after_exit < 32:
                exited = process.poll() is not None
                reads_after_exit += exited
                if selector.select(_LOOK_EVERY_SECONDS):
                    if not (chunk := os.read(pipe.fileno(), 1 << 16)):
                        break
                    output += chunk
                    printed += len(chunk)
                    del output[OUTPUT_HEAD_BYTES:-OUTPUT_TAIL_BYTES]
                elif exited:
                    break
                if not exited:
                    is_late = is_late or time.monotonic() > deadline or is_cancelled()
                    if is_late or (watchdog and watchdog.is_past_a_limit(process.pid)):
                        lifeline.close()
        status = process.wait()
    if printed > len(output):
        output[OUTPUT_HEAD_BYTES:OUTPUT_HEAD_BYTES] = f"\n[... {printed - len(output):,} bytes left out ...]\n".encode()
    return None if is_late else status, redact(printable(output.decode(errors="replace")))
