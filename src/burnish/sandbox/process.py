"""Running a process for a bounded time and keeping a bounded part of what it prints."""

import os
import selectors
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from burnish.content.sizes import OUTPUT_HEAD_BYTES, OUTPUT_TAIL_BYTES
from burnish.content.text import printable
from burnish.environment import redact

# Read now: were an upgrade to move the file under a live worker, Python's exit code would pass for the command's.
_SUPERVISOR = Path(__file__).with_name("supervisor.py").read_text("utf-8")


class Finished(NamedTuple):
    exit_code: int | None
    """None if the process was ended, for taking too long or by a cancellation."""
    output: str


class _Output:
    def __init__(self) -> None:
        self._head, self._tail, self._dropped = b"", b"", 0

    def add(self, chunk: bytes) -> None:
        room = OUTPUT_HEAD_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        self._dropped += max(len(self._tail) - OUTPUT_TAIL_BYTES, 0)
        self._tail = self._tail[-OUTPUT_TAIL_BYTES:]

    def text(self) -> str:
        gap = f"\n[... {self._dropped:,} bytes left out ...]\n".encode() if self._dropped else b""
        return redact(printable((self._head + gap + self._tail).decode(errors="replace")))


def shell(command: str) -> list[str]:
    return [shutil.which("bash") or "/bin/sh", "-c", "--", command]


def run_process(
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    is_cancelled: Callable[[], bool],
    stdin: bytes = b"",
) -> Finished:
    output, deadline, ended_by_us = _Output(), time.monotonic() + timeout, False
    their_end, our_end = os.pipe()
    with tempfile.TemporaryFile() as given, os.fdopen(our_end) as lifeline, os.fdopen(their_end):
        given.write(stdin)
        given.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-I", "-c", _SUPERVISOR, str(their_end), *argv],
            cwd=folder,
            env=env,
            stdin=given,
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
                if selector.select(0.1):
                    if not (chunk := os.read(pipe.fileno(), 1 << 16)):
                        break
                    output.add(chunk)
                elif exited:
                    break
                if not exited and (time.monotonic() > deadline or is_cancelled()):
                    ended_by_us = True
                    lifeline.close()
        status = process.wait()
    return Finished(None if ended_by_us else status, output.text())
