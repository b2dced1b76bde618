"""The result of running a command on a checkpoint, and the signs that the sandbox stopped it."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, Field, computed_field

from burnish.content.file_kinds import has_built_name
from burnish.content.ids import Ref, TreeId
from burnish.content.text import listing, one_line
from burnish.core.suite import SuiteSummary


class Obstacle(StrEnum):
    NO_DNS = "no_dns"
    NO_CONNECTION = "no_connection"
    READ_ONLY = "read_only"
    NO_SOCKETS = "no_sockets"
    DENIED = "denied"
    HIDDEN = "hidden"
    LIMIT = "limit"


_OBSTACLES = tomllib.loads(Path(__file__).with_name("obstacles.toml").read_text("utf-8"))
_ABSENCE = re.compile(
    r"no such file|ENOENT|not ?found|(cannot|can't|could not|couldn't) (find|open|read|import)|no module named"
    r"|does not exist|missing",
    re.IGNORECASE,
)


def obstacle_in(output: str, *, offline: bool, is_mounted: bool) -> Obstacle | None:
    """For a command that ran in the sandbox."""
    possible = [Obstacle.NO_DNS] if offline else []
    if is_mounted:
        possible += [*([Obstacle.NO_CONNECTION] if offline else []), Obstacle.READ_ONLY]
    else:
        possible += [Obstacle.NO_SOCKETS, Obstacle.DENIED]
    return next((one for one in possible if re.search("|".join(_OBSTACLES[one]["signs"]), output, re.IGNORECASE)), None)


def tells_of_skips(output: str) -> bool:
    return bool(re.search(r"\b[1-9]\d* (skipped|ignored|pending)|(?i:skip(ped)?)[=:]? ?[1-9]|--- SKIP", output))


def missed_files(output: str, absent: Iterable[str]) -> list[str]:
    """Those of the absent paths that a complaint names, as a file or as a module."""
    complaints = "\n".join(filter(_ABSENCE.search, output.splitlines()))
    words = set(re.findall(r"[\w.-]*\w", complaints))
    modules = {
        part for name in re.findall(r"(?:module|named?) '([^']+)'", complaints) for part in re.split("[./]", name)
    }
    return [
        path for path in absent if (name := PurePosixPath(path).name) in words or name.split(".")[0] in modules - {""}
    ]


def grouped(command: str) -> str:
    """As one link of a chain. A comment or a here-document would swallow a bracket on its line."""
    return f"( {command}\n)" if re.search("#|<<", command) else f"( {command} )"


OLD_COPY_REMEDY = "install it editable or as a link, or have `build` install it again"


def sandbox_causes(obstacle: Obstacle | None, hidden_paths: Sequence[str], withheld: Sequence[str] = ()) -> list[str]:
    hiding = hidden_paths and f"it hides {listing(hidden_paths)}; name what commands need under `visible`"
    why = hiding or _OBSTACLES.get(str(obstacle), {}).get("advice")
    secrets = f"if it needs a variable that was withheld as a secret, name it under `pass_env`: {listing(withheld)}"
    return [*([secrets] if withheld else []), *([f"the sandbox is the likely cause: {why}"] if why else [])]


class Installation(StrEnum):
    OPEN = "open"
    APPROVED = "installed"
    REFUSED = "refused"
    FAILED = "failed"


class Install(BaseModel):
    """Of the dependencies that a tree declares, where those are not what the run began with."""

    key: str
    tree: TreeId
    manifests: list[str]
    dropped: list[str]
    """What was declared, and no longer is in that form."""
    diff: str = ""
    command: str = ""
    state: Installation = Installation.OPEN
    remark: str = ""
    """Why it was refused, or how it failed."""
    locks: list[str] = []
    """The lock files that it rewrote. They are in `tree`."""
    undeclared: list[str] = []
    """The dropped packages that no manifest names any more."""

    @property
    def fault(self) -> str:
        """Why no command can pass on that tree."""
        if self.state is Installation.FAILED:
            return "its dependencies could not be installed"
        is_stale = self.dropped and self.state is not Installation.APPROVED
        return f"tested with dependencies that it no longer declares: {listing(self.dropped)}" if is_stale else ""


def approved(install: Install | None) -> Install | None:
    return install if install and install.state is Installation.APPROVED else None


INSTALL_WANTED = "InstallWanted"
"""The type of the error by which an activity has its run ask the user. It is then made again."""


class Preparation(StrEnum):
    """What is done to a tree before a command is run on it."""

    FIRST_SETUP = "first_setup"
    OLD_COPIES = "old_copies"
    SETUP = "setup"
    BUILD = "build"


_PREPARATIONS = {
    Preparation.FIRST_SETUP: "in setup",
    Preparation.OLD_COPIES: "at an old installed copy",
    Preparation.SETUP: "in setup, run again on this tree",
    Preparation.BUILD: "in the build",
}


class CommandResult(BaseModel):
    command: str
    tree: TreeId
    exit_code: int | None
    """None when the command timed out."""
    log: Ref
    tail: str
    changed: list[str] = []
    """Files that the command rewrote. A check's changes are thrown away."""
    workdir: str = ""
    stopped_in: Preparation | None = None
    """If set, the command itself never ran, and the exit code and the output are this step's."""
    build: str | None = None
    remade: list[str] = []
    """What setup had left, and made anew for this tree."""
    downloaded: list[str] = []
    """What setup had left, and the command saw as it was."""
    withheld: list[str] = []
    """What setup had built from another tree, and the command did not see."""
    copied_products: list[str] = []
    """What looks built, and came from the checkout because `copy` names it."""
    old_copies: list[str] = []
    """Installed copies of packages that this tree changes, which could not be brought up to date."""
    changed_manifests: list[str] = []
    """Those whose new dependencies were not installed."""
    installed_by: str = ""
    """The command that installed them, if they were."""
    dependency_fault: str = ""
    obstacle: Obstacle | None = None
    hidden_paths: list[str] = []
    withheld_variables: list[str] = []
    """Named only where it failed or skipped tests."""
    missed_files: list[str] = []
    """Ignored files of the checkout that the output says were not found."""
    tests: SuiteSummary | None = None
    """None unless it is a verify command whose runner told of each test."""
    fails_beside_the_tests: bool = False
    """It runs tests, and failed for some other reason, so it may have stopped short of them."""
    stopped_at_a_test: bool = False
    """Tests failed under a runner that cannot be made to go on."""
    is_flaky: bool = False
    """It failed, and then passed on the same tree."""
    is_beside_the_change: bool = False
    """Every changed file lies outside its `workdir`."""
    time_limit: str = Field("`command_timeout`", exclude=True)
    """What its remedy calls the limit that it ran under."""

    @property
    def is_green(self) -> bool:
        """Whatever has become of earlier tests."""
        return self.exit_code == 0 and (self.tests is None or self.tests.is_green)

    @property
    def passed(self) -> bool:
        return self.is_green and not (self.tests and self.tests.has_losses) and not self.dependency_fault

    def fails_only_as(self, before: "CommandResult") -> bool:
        """Whether it is no worse than that result. A red test excuses only itself."""
        if self.dependency_fault not in ("", before.dependency_fault):
            return False
        if before.passed or not self.tests:
            return not before.passed
        now, then = ((one.fails_beside_the_tests, one.stopped_at_a_test) for one in (self, before))
        is_new = set(self.tests.objections) - set((before.tests or SuiteSummary()).objections)
        return bool(self.tests.passed) and not is_new and now <= then

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ending(self) -> str:
        ending = "timed out" if self.exit_code is None else f"exit {self.exit_code}"
        if self.stopped_in:
            return f"{ending} {_PREPARATIONS[self.stopped_in]}"
        return ", ".join(filter(None, [ending, self.tests.fault if self.tests else "", self.dependency_fault]))

    @property
    def last_words(self) -> str:
        words = f"Its output ends: {one_line(self.tail)[-300:]}" if self.tail.strip() else "It printed nothing."
        return " ".join([words, *(f"({cause})" for cause in self.likely_causes())])

    def evidence(self) -> list[str]:
        how = f"verify: {self.command} ({self.ending}) in " + (self.workdir or "the repository's root")
        return [how, *self.about_tests(), *self.circumstances(), *self.likely_causes()]

    def about_tests(self) -> list[str]:
        lines = self.tests.lines() if self.tests else ["only verify's exit code is known: it reported no single tests"]
        lines += ["whatever follows these tests in a script or a Makefile may not have run"] * self.stopped_at_a_test
        return [*lines, *self.remarks()[: self.is_flaky]]

    @property
    def warning(self) -> str:
        """What a run's summary begins with."""
        return f"Verify ran in {self.workdir}, and every changed file lies outside it." * self.is_beside_the_change

    def remarks(self) -> list[str]:
        """What a run's summary ends with."""
        tests = self.tests or SuiteSummary()
        flaky = [f"Flaky: {tests.flaky or 'verify'} failed, and passed when run again."] * self.is_flaky
        return flaky + [f"Tests lost, as the change calls for: {tests.accepted}."] * bool(tests.accepted)

    def circumstances(self) -> list[str]:
        """What the command ran on, besides the tree."""
        about_paths = {
            "setup ran again on this tree, to make anew": self.remade,
            "kept as setup downloaded or left them": self.downloaded,
            "withheld, because setup built them before any edit": self.withheld,
            "copied from the checkout, and not made from this tree": self.copied_products,
            "withheld, because they are installed copies of code that has changed": self.old_copies,
            "tested against the old dependencies, though these changed": self.changed_manifests,
            "verify changed files, and its changes were not kept": self.changed,
        }
        lines = [f"{what}: {listing(paths)}" for what, paths in about_paths.items() if paths]
        commands = {"its new dependencies were installed by": self.installed_by, "build": self.build}
        return [*(f"{what}: {command}" for what, command in commands.items() if command), *lines]

    def likely_causes(self) -> list[str]:
        """Why it may have failed here and would pass in the user's shell, each with its remedy."""
        if self.passed:
            return sandbox_causes(None, (), self.withheld_variables)
        causes = [f"if it only needs more time, raise {self.time_limit}"] if self.exit_code is None else []
        if self.withheld:
            causes.append(
                f"if it needs {listing(self.withheld)}, have `build` make that, and keep downloads in vendor/"
                if self.build
                else f"setup cannot be run again offline, so if verify needs {listing(self.withheld)}, "
                "split the command: download in `setup` and compile in `build` (--build)"
            )
        if self.old_copies:
            causes.append(f"{listing(self.old_copies)} cannot follow an edit; {OLD_COPY_REMEDY}")
        causes += sandbox_causes(self.obstacle, self.hidden_paths, self.withheld_variables)
        if self.missed_files:
            remedy = "make it with `build`" if any(map(has_built_name, self.missed_files)) else "name it under `copy`"
            causes.append(
                f"the sandbox is the likely cause: your checkout has {listing(self.missed_files)}, "
                f"which is ignored and so absent here; {remedy}"
            )
        return causes
