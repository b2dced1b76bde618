"""Running a command on a pseudo-terminal, and typing at it."""

import os
import pty
import threading
from contextlib import suppress

from tests.support.rig import wait_for


class Terminal:
    def __init__(self, rig, *args, env=None):
        self._ours, theirs = pty.openpty()
        variables = {"TERM": "xterm-256color", "COLUMNS": "100", "LINES": "40"} | (env or {})
        self.process = rig.spawn(*args, env=variables, stdin=theirs, log=theirs)
        os.close(theirs)
        self._shown = b""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def shown(self):
        return self._shown.decode(errors="replace")

    def type_after(self, prompt, line):
        wait_for(lambda: prompt in self.shown)
        os.write(self._ours, f"{line}\n".encode())

    def finish(self):
        code = self.process.wait(90)
        self._reader.join(5)
        os.close(self._ours)
        return code

    def _read(self):
        with suppress(OSError):
            while chunk := os.read(self._ours, 65536):
                self._shown += chunk
