"""Finding out whether this machine can sandbox commands."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from burnish.content.text import one_line
from burnish.core.settings import Settings
from burnish.errors import BurnishError
from burnish.store.programs import BUBBLEWRAP, fetched_program

_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class Isolation(NamedTuple):
    bwrap: str | None
    description: str


def isolation_for(settings: Settings) -> Isolation:
    if settings.sandbox == "off":
        return Isolation(None, 'no sandbox (sandbox = "off"): commands run plainly, with your rights')
    bwrap, fault = _working_bwrap()
    if bwrap:
        ports = f" but for loopback {'ports' if settings.ports[1:] else 'port'} {', '.join(map(str, settings.ports))}"
        network = "with network" if settings.network else f"no network{ports if settings.ports else ''}"
        return Isolation(bwrap, f"bubblewrap sandbox, {network}")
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
    if bwrap is None or "Unknown option" in (fault := _first_fault(bwrap)):  # Overlays came with version 0.11.
        try:
            bwrap = str(fetched_program(*BUBBLEWRAP))
        except BurnishError as error:
            return None, str(error)
        fault = _first_fault(bwrap)
    if fault and _is_restricted_by_apparmor():
        fault += (
            f". AppArmor restricts user namespaces, and no profile allows them to {bwrap}; "
            'run "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0", or add the profile in docs/sandbox.md'
        )
    return (None, f"bubblewrap cannot run here: {fault}") if fault else (bwrap, "")


def fault_of(bwrap: str, mounts: Sequence[str | Path]) -> str:
    """Why a sandbox with these mounts does not start, or nothing."""
    arguments = ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", *mounts]
    trial = subprocess.run([bwrap, *arguments, "/bin/sh", "-c", ":"], capture_output=True, text=True, check=False)
    return one_line(trial.stderr or f"exit {trial.returncode}", 200) if trial.returncode else ""


def _first_fault(bwrap: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return fault_of(bwrap, ["--overlay-src", folder, "--tmp-overlay", folder])


def _is_restricted_by_apparmor() -> bool:
    with suppress(OSError):
        return _APPARMOR_SWITCH.read_text().strip() == "1"
    return False
