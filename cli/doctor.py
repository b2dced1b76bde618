"""Checking each thing that a run needs, and saying how to mend it."""

import asyncio
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from rich.text import Text
from temporalio.service import RPCError

from adapters.models.endpoints import Endpoint
from adapters.models.readiness import require_ready
from adapters.storage.choice import open_store
from adapters.storage.home import open_home
from cli.display.console import stdout
from client.lookup import is_in_a_repository
from domain.content.text import one_line
from domain.errors import BurnishError
from domain.models import ModelChoice, choices_for, distinct
from domain.run.settings import Settings
from worker import search_attributes
from worker.connection import Temporal

_OLDEST_GIT = (2, 38)


class Caution(Exception):
    """Runs work, with something less."""


class Doctor:
    def __init__(self, folder: Path, flags: Mapping[str, Any]) -> None:
        self._folder, self._flags = folder, flags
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

    def store(self) -> str:
        (store := open_store()).check()
        return (
            f"{store.address('')} can be written to, and honours conditions" if store.is_remote else "the home folder"
        )

    def settings(self) -> str:
        from adapters.git.checkout import Checkout
        from adapters.git.steering import SteeringFiles
        from client.settings import load_settings

        repository = SteeringFiles(Checkout.containing(self._folder)) if is_in_a_repository(self._folder) else None
        self._settings = load_settings(self._flags, repository)
        return "valid" if repository else "valid (this is not a repository, so no burnish.toml was read)"

    def temporal(self) -> str:
        open_home()
        temporal = Temporal()
        found = f"{'embedded' if temporal.embedded else 'external'}, at {temporal.address}"

        async def lacks_search_attributes() -> bool:
            client = await temporal.connect()
            with suppress(RPCError):  # Not everyone may ask.
                return bool(await search_attributes.missing(client))
            return False

        if asyncio.run(lacks_search_attributes()):
            command = search_attributes.registering_command(temporal.namespace)
            raise Caution(f'{found}. For its Web UI to list runs by status and repository, run "{command}"')
        return found

    def sandbox(self) -> str:
        from client.starting.commands import dependency_folders, usable_isolation

        open_home()
        folders = dependency_folders(self._folder) if is_in_a_repository(self._folder) else []
        isolation = usable_isolation(self._settings, folders)
        if not isolation.bwrap:
            raise Caution(
                f'{isolation.description}. To have one, use Linux with user namespaces allowed, and sandbox = "auto"'
            )
        return isolation.description

    def models(self) -> Iterator[Callable[[], str]]:
        """A check for each model in use."""
        for choice in distinct(choices_for(self._settings).values()):

            def model(choice: ModelChoice = choice) -> str:
                return _check_model(choice)

            yield model


def _check_model(choice: ModelChoice) -> str:
    require_ready([choice])
    from adapters.models.checkup import calls_tools
    from adapters.models.pricing import has_price
    from adapters.models.providers import Providers

    named = f"{choice.model} through {choice.provider_name} at {Endpoint.of(choice).place}"
    if not asyncio.run(calls_tools(Providers(), choice)):
        if "claude" in choice.model:  # Which can call tools, wherever it is served.
            raise Caution(f"{named} answers, but did not call the tool that it was asked to; check any gateway")
        raise BurnishError(
            f"{named} answers, but did not call the tool that it was asked to; choose a model that can, "
            "and turn on the server's tool calling"
        )
    if not has_price(choice):
        raise Caution(f"{named} works, but its price is unknown; set `prices` so that --budget applies")
    return f"{named} works"


def examine(folder: Path, flags: Mapping[str, Any]) -> bool:
    doctor = Doctor(folder, flags)
    if not _report(doctor.git):
        return False
    checks = chain([doctor.home, doctor.settings, doctor.store, doctor.temporal, doctor.sandbox], doctor.models())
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
