"""Checking each thing that a run needs, and saying how to mend it."""

import asyncio
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from rich.text import Text

from adapters.models.credentials import require_key
from adapters.sandbox.isolation import isolation_for
from adapters.storage.home import open_home
from cli.display.console import stdout
from client.lookup import is_in_a_repository
from domain.content.text import one_line
from domain.errors import BurnishError
from domain.roles import models_in_use
from domain.run.settings import RoleSettings, Settings
from worker.connection import Temporal

_OLDEST_GIT = (2, 38)
_CALL_SECONDS = 30


class Caution(Exception):
    """Runs work, with something less."""


class Doctor:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._settings = Settings()

    def git(self) -> str:
        if not shutil.which("git"):
            raise BurnishError("git is not on PATH; install it")
        version = subprocess.run(["git", "--version"], capture_output=True, text=True, check=False).stdout.strip()
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
            raise BurnishError(f"{version} is too old; install 2.38 or newer")
        return version

    def home(self) -> str:
        return str(open_home())

    def settings(self) -> str:
        from adapters.git.checkout import Checkout
        from adapters.git.steering import SteeringFiles
        from client.settings import load_settings

        repository = SteeringFiles(Checkout.containing(self._folder)) if is_in_a_repository(self._folder) else None
        self._settings = load_settings({}, repository)
        return "valid" if repository else "valid (this is not a repository, so no burnish.toml was read)"

    def temporal(self) -> str:
        open_home()
        temporal = Temporal()
        asyncio.run(temporal.connect())
        return f"{'embedded' if temporal.embedded else 'external'}, at {temporal.address}"

    def sandbox(self) -> str:
        isolation = isolation_for(self._settings)
        if not isolation.bwrap:
            raise Caution(
                f'{isolation.description}. To have one, use Linux with user namespaces allowed, and sandbox = "auto"'
            )
        return isolation.description

    def model(self) -> str:
        require_key()
        from adapters.models.client import ask
        from adapters.models.faults import ModelFault, NeedsUser
        from adapters.models.pricing import has_price

        models = models_in_use(self._settings)

        async def call_each() -> None:
            for model in models:
                greeting = {"messages": [{"role": "user", "content": "Say OK."}]}
                await asyncio.wait_for(ask(greeting, RoleSettings(model=model), max_tokens=16), _CALL_SECONDS)

        try:
            asyncio.run(call_each())
        except NeedsUser as fault:
            raise BurnishError(str(fault)) from fault
        except (ModelFault, TimeoutError) as fault:
            raise BurnishError(
                f"{str(fault) or 'no answer'}; check the model's name, ANTHROPIC_BASE_URL and the network"
            ) from fault
        if unpriced := [model for model in models if not has_price(model, self._settings)]:
            raise Caution(
                f"the key works, but the price of {unpriced[0]} is unknown; set `prices` so that --budget applies"
            )
        return f"the key works with {', '.join(models)}"


def examine(folder: Path) -> bool:
    doctor = Doctor(folder)
    if not _report(doctor.git):
        return False
    checks = (doctor.home, doctor.settings, doctor.temporal, doctor.sandbox, doctor.model)
    return all([_report(check) for check in checks])  # noqa: C419 (every check runs)


def _report(check: Callable[[], str]) -> bool:
    try:
        mark, finding = Text("ok  ", "green"), check()
    except Caution as caution:
        mark, finding = Text("warn", "yellow"), str(caution)
    except BurnishError as error:
        mark, finding = Text("FAIL", "bold red"), str(error)
    stdout.print(Text.assemble(mark, f"  {check.__name__:9} {one_line(finding)}"))
    return mark.plain != "FAIL"
