"""Finding out how this machine can confine commands."""

import shutil
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from burnish.content.text import one_line
from burnish.core.settings import Settings
from burnish.errors import BurnishError
from burnish.sandbox.bubblewrap import fault_of
from burnish.sandbox.in_place import rules_for
from burnish.sandbox.process import run_process, shell
from burnish.sandbox.view import View
from burnish.store.home import BUBBLEWRAP, fetched_program

_IN_PLACE = "Landlock" if sys.platform == "linux" else "Seatbelt"


class Isolation(NamedTuple):
    bwrap: str | None
    description: str


def isolation_for(settings: Settings) -> Isolation:
    """Raises a BurnishError where commands would run unconfined without the user having asked for that."""
    if not settings.is_sandboxed:
        return Isolation(None, 'no sandbox (sandbox = "off"): commands run plainly, with your rights')
    bwrap, why_not = (None, "") if settings.sandbox == "landlock" else _working_bwrap()
    if not bwrap and (fault := _fault_in_place(() if settings.network else settings.ports)):
        faults = "; ".join(filter(None, [why_not, f"{_IN_PLACE}: {fault}"]))
        raise BurnishError(
            f"nothing can confine commands on this machine ({faults}); "
            "to run them with your rights and the network, pass --sandbox off"
        )
    ports = f" but for loopback {'ports' if settings.ports[1:] else 'port'} {', '.join(map(str, settings.ports))}"
    network = "with network" if settings.network else f"no network{ports if settings.ports else ''}"
    return Isolation(bwrap, f"{'bubblewrap' if bwrap else _IN_PLACE} sandbox, {network}")


def can_confine(settings: Settings) -> bool:
    with suppress(BurnishError):
        return settings.is_sandboxed and bool(isolation_for(settings))
    return False


@cache
def _working_bwrap() -> tuple[str | None, str]:
    if sys.platform != "linux":
        return None, ""
    bwrap = shutil.which("bwrap")
    if bwrap is None or "Unknown option" in (fault := _first_fault(bwrap)):  # Overlays came with version 0.11.
        try:
            bwrap = str(fetched_program(*BUBBLEWRAP))
        except BurnishError as error:
            return None, str(error)
        fault = _first_fault(bwrap)
    return (None, fault) if fault else (bwrap, "")


def _first_fault(bwrap: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return fault_of(bwrap, ["--overlay-src", folder, "--tmp-overlay", folder])


@cache
def _fault_in_place(ports: tuple[int, ...]) -> str:
    rules = rules_for(View([Path("/")], [], [], network=False, ports=ports))
    exit_code, output = run_process(shell(":"), Path("/"), {}, 60, bool, rules=rules)
    return "" if exit_code == 0 else one_line(output or f"exit {exit_code}", 200)
