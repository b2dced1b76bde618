"""Finding out whether this machine can sandbox commands."""

import shutil
import subprocess
import sys
import tempfile
from functools import cache
from typing import NamedTuple

from adapters.programs import BUBBLEWRAP, fetched_program
from domain.content.text import one_line
from domain.errors import BurnishError
from domain.run.settings import Settings


class Isolation(NamedTuple):
    bwrap: str | None
    description: str


def isolation_for(settings: Settings) -> Isolation:
    if settings.sandbox == "off":
        return Isolation(None, 'no sandbox (sandbox = "off"): commands run plainly, with your rights')
    bwrap, fault = _working_bwrap()
    if bwrap:
        return Isolation(bwrap, f"bubblewrap sandbox, {'with' if settings.network else 'no'} network")
    if settings.sandbox == "required":
        raise BurnishError(
            f'the sandbox is required, but {fault}; mend that, or set sandbox = "auto" to run without one'
        )
    return Isolation(None, f"no sandbox ({fault}): commands run plainly, with your rights")


@cache
def _working_bwrap() -> tuple[str | None, str]:
    if sys.platform != "linux":
        return None, "bubblewrap runs only on Linux"
    bwrap = shutil.which("bwrap")
    if bwrap is None or "Unknown option" in (fault := _fault_of(bwrap)):  # Overlays came with version 0.11.
        try:
            bwrap = str(fetched_program(*BUBBLEWRAP))
        except BurnishError as error:
            return None, str(error)
        fault = _fault_of(bwrap)
    return (None, f"bubblewrap cannot run here: {fault}") if fault else (bwrap, "")


def _fault_of(bwrap: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        options = f"--unshare-all --ro-bind / / --proc /proc --overlay-src {folder} --tmp-overlay {folder}"
        trial = subprocess.run(
            [bwrap, *options.split(), "/bin/sh", "-c", ":"], capture_output=True, text=True, check=False
        )
    return one_line(trial.stderr or f"exit {trial.returncode}", 200) if trial.returncode else ""
