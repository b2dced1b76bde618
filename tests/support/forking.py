"""Running a command in a fork of a process that has done the imports, which are most of a short command's time."""

import atexit
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from burnish import __main__ as launcher

_ROOT = Path(launcher.__file__).parent
_READ_WHEN_PYTHON_STARTS = ("PYTHON", "LANG", "LC_", "PATH", "TZ")
_CLIENT = [".".join(file.relative_to(_ROOT.parent).with_suffix("").parts) for file in _ROOT.glob("runs/**/[!_]*.py")]
_FORKS = multiprocessing.get_context("forkserver")
# Not cli.display: its consoles look at the environment when they are imported.
_LIBRARIES = ["git", "filelock", "rich.console", "rich.live", "rich.table", "pytest"]
_FORKS.set_forkserver_preload([*_CLIENT, "burnish.cli.app", "burnish.worker.serving", *_LIBRARIES])


def can_fork(changed_variables):
    return not any(name.startswith(_READ_WHEN_PYTHON_STARTS) for name in changed_variables)


def run_forked(arguments, variables, cwd, seconds):
    """The exit code, and what was written to each stream."""
    with tempfile.TemporaryDirectory() as folder:
        streams = Path(folder, "out"), Path(folder, "err")
        process = _FORKS.Process(target=_become_the_command, args=(arguments, variables, cwd, *streams))
        process.start()
        try:
            process.join(seconds)
            assert process.exitcode is not None, f"{arguments} did not end within {seconds} s"
        finally:
            process.kill()
        return process.exitcode, *(stream.read_text() for stream in streams)


def _become_the_command(arguments, variables, cwd, out, err):
    with Path(os.devnull).open() as nothing, out.open("w") as results, err.open("w") as progress:
        for number, file in enumerate((nothing, results, progress)):
            os.dup2(file.fileno(), number)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv = ["burnish", *arguments]
    try:
        launcher.main()
    finally:
        atexit._run_exitfuncs()  # A fork leaves by os._exit.
