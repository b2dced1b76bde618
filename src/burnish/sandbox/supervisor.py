"""Runs one command and leaves nothing of it behind. A script: `supervisor.py LIFELINE_FD PROGRAM [ARG]...`

The worker holds the other end of the lifeline. It closes when the worker wants the command ended, and also when the
worker is killed, which no clean-up code in the worker could handle.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36


def _kill_group(command: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(command.pid, signal.SIGKILL)


def _end_stragglers() -> None:
    """On Linux, processes that left the command's group have become our children."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                import psutil

                for straggler in psutil.Process().children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        straggler.kill()


def main() -> int:
    lifeline, argv = int(sys.argv[1]), sys.argv[2:]
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    command = subprocess.Popen(argv, start_new_session=True)

    def watch_lifeline() -> None:
        os.read(lifeline, 1)
        _kill_group(command)

    threading.Thread(target=watch_lifeline, daemon=True).start()
    status = command.wait()
    _kill_group(command)
    _end_stragglers()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
