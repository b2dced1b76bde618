"""Trying a project's commands before any run pays for it."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.text import Text

from cli.display.console import announce, say, stderr, stdout
from client.initializing import NewSettings
from client.trial import Trial
from domain.content.text import one_line
from domain.run.commands import CommandResult, Preparation


def try_commands(folder: Path, flags: Mapping[str, Any]) -> CommandResult:
    trial, started = Trial(folder, flags), time.monotonic()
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
    new = NewSettings(folder, given)
    result = try_commands(new.folder, new.flags)
    if result.stopped_in is Preparation.BUILD and "build" in new.values.keys() - given.keys():
        say("The tests may not need that build. Trying without it.")
        build = new.values.pop("build")
        if not (result := try_commands(new.folder, new.flags)).passed:
            new.values["build"] = build
    new.write()
    stdout.print(f"\nWrote {new.file}:\n\n{new.text}")
    if not result.passed:
        say('Verify does not pass yet. Mend the code or that file, and try again with "burnish doctor --verify".')
    return result.passed
