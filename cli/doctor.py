"""Checking each thing that a run needs, and saying how to mend it."""

import asyncio
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from rich.text import Text
from temporalio.service import RPCError

from burnish.cli.display.console import announce, say, stderr, stdout
from burnish.content.text import one_line
from burnish.core.commands import CommandResult, Preparation
from burnish.core.settings import Settings
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.rule_files import RuleFiles
from burnish.providers.backend import calls_tools
from burnish.providers.choice import Endpoint, ModelChoice, distinct
from burnish.providers.pricing import has_price
from burnish.providers.routing import Providers, require_ready
from burnish.runs.init import NewSettings, VerifyTrial
from burnish.runs.lookup import is_in_a_repository
from burnish.runs.start.preflight import dependency_folders, usable_isolation
from burnish.settings import load_settings
from burnish.store.home import open_home, open_store
from burnish.worker.connection import Temporal, missing, registering_command
from burnish.workflows.registry import choices_for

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
        from git import Git

        version = str(Git().version())
        if Git().version_info < _OLDEST_GIT:
            raise BurnishError(f"{version} is too old; install 2.38 or newer")
        return version

    def settings(self) -> str:
        repository = RuleFiles(Checkout.containing(self._folder)) if is_in_a_repository(self._folder) else None
        self._settings = load_settings(self._flags, repository)
        return "valid" if repository else "valid (this is not a repository, so no burnish.toml was read)"

    def temporal(self) -> str:
        open_home()
        temporal = Temporal()
        found = f"{'embedded' if temporal.embedded else 'external'}, at {temporal.address}"

        async def lacks_search_attributes() -> bool:
            client = await temporal.connect()
            with suppress(RPCError):  # Not everyone may ask.
                return bool(await missing(client))
            return False

        if asyncio.run(lacks_search_attributes()):
            command = registering_command(temporal.namespace)
            raise Caution(f'{found}. For its Web UI to list runs by status and repository, run "{command}"')
        if temporal.admits_other_users:
            raise Caution(f"{found}. It cannot tell users apart here, so only burnish itself can read and steer runs")
        return f"{found}, for you alone" if temporal.embedded else found

    def sandbox(self) -> str:
        open_home()
        folders = dependency_folders(self._folder) if is_in_a_repository(self._folder) else []
        isolation = usable_isolation(self._settings, folders)
        if not self._settings.is_sandboxed:
            raise Caution(isolation.description)
        return isolation.description

    def checks(self) -> Iterator[tuple[str, Callable[[], str]]]:
        """One at a time, since the settings that one reads say which models to check."""
        yield "home", lambda: str(open_home())
        yield "settings", self.settings
        yield "store", lambda: open_store().check()
        yield "temporal", self.temporal
        yield "sandbox", self.sandbox
        for choice in distinct(choices_for(self._settings).values()):
            yield "model", partial(_check_model, choice, self._settings.task_queue)


def _check_model(choice: ModelChoice, pool: str | None) -> str:
    try:
        require_ready([choice])
    except BurnishError as error:
        raise Caution(f'not tried, and only the workers of "{pool}" need it: {error}') if pool else error from None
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
    return _report("git", doctor.git) and all([_report(*check) for check in doctor.checks()])  # noqa: C419 (all run)


def _report(name: str, check: Callable[[], str]) -> bool:
    try:
        mark, finding = Text("ok  ", "green"), check()
    except Caution as caution:
        mark, finding = Text("warn", "yellow"), str(caution)
    except BurnishError as error:
        mark, finding = Text("FAIL", "bold red"), str(error)
    stdout.print(Text.assemble(mark, f"  {name:9} {one_line(finding)}"))
    return mark.plain != "FAIL"


def try_commands(folder: Path, flags: Mapping[str, Any]) -> CommandResult:
    trial, started = VerifyTrial(folder, flags), time.monotonic()
    announce(trial.facts)
    result = trial.run()
    if not result.passed and result.tail:
        stderr.print(f"\n{result.tail}\n")
    verdict, *remarks = map(one_line, result.evidence())
    mark = Text("ok  ", "green") if result.passed else Text("FAIL", "bold red")
    stdout.print(Text.assemble(mark, f"  {verdict}, {time.monotonic() - started:.0f} s"))
    for remark in remarks:
        stdout.print(f"      {remark}")
    return result


def initialize(folder: Path, flags: Mapping[str, Any]) -> bool:
    given = {name: flags[name] for name in ("setup", "build", "verify") if flags[name]}
    new, sandbox = NewSettings(folder, given), {"sandbox": flags.get("sandbox")}
    result = try_commands(new.folder, new.flags | sandbox)
    if result.stopped_in is Preparation.BUILD and "build" in new.values.keys() - given.keys():
        say("The tests may not need that build. Trying without it.")
        build = new.values.pop("build")
        if not (result := try_commands(new.folder, new.flags | sandbox)).passed:
            new.values["build"] = build
    if not (result.passed or result.stopped_in) and new.checks:
        say("Trying each check alone, since one that fails already would fail every run.")
        alone = {check: try_commands(new.folder, new.flags | sandbox | {"verify": check}) for check in new.checks}
        new.left_out = [check for check, tried in alone.items() if not tried.passed]
        result = try_commands(new.folder, new.flags | sandbox) if new.left_out else result
    new.write()
    stdout.print(f"\nWrote {new.file}:\n\n{new.text}")
    if not result.passed:
        say('Verify does not pass yet. Mend the code or that file, and try again with "burnish doctor --verify".')
    return result.passed
