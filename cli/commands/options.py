"""The flags that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from burnish.runs.trust import TrustRequest


def example(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


def _complete_run(incomplete: str) -> list[str]:
    from burnish.store.runs import RunStore

    return [store.id for store in RunStore.all() if store.id.startswith(incomplete)]


Run = Annotated[
    str, Argument(metavar="RUN", help="A run's id, or any part that no other has.", autocompletion=_complete_run)
]
OptionalRun = Annotated[
    str | None,
    Argument(
        metavar="RUN",
        help="A run's id, or any part that no other has. Default: this worktree's latest.",
        autocompletion=_complete_run,
    ),
]
Repo = Annotated[Path, Option(metavar="DIR", help="A folder in the repository.", show_default=False)]
Json = Annotated[bool, Option("--json", help="Print JSON on stdout.")]
Detach = Annotated[bool, Option("--detach", help="Return at once instead of following the run.")]
Provider = Annotated[
    str | None, Option(metavar="NAME", help="The provider for every role: a table of your config, or a kind.")
]
Model = Annotated[str | None, Option(metavar="ID", help="The model for every role that has no provider of its own.")]
Budget = Annotated[
    float | None, Option(metavar="USD", help="Pause when the run has cost this much in all. Default: 10.")
]
MaxTokens = Annotated[int | None, Option(metavar="N", help="Pause when the run has used this many tokens in all.")]
MaxTurns = Annotated[int | None, Option(metavar="N", help="The most turns that any one agent gets.")]
TaskQueue = Annotated[str | None, Option(metavar="NAME", help="Give the run to a pool of workers.")]
Verify = Annotated[str | None, Option(metavar="CMD", help="The command that checks the work.")]
Setup = Annotated[str | None, Option(metavar="CMD", help="A command to run first, with network.")]
Build = Annotated[str | None, Option(metavar="CMD", help="A command to run on each tree before verify, offline.")]
Workdir = Annotated[
    Path | None, Option(metavar="DIR", parser=Path, help="Where commands run. Default: the repository's root.")
]
Sandbox = Annotated[str | None, Option(metavar="MODE", help="auto (the default), landlock or off.")]
GreenStart = Annotated[
    bool | None, Option(help="Wait for verify on the starting tree, and spend nothing if it fails.", show_default=False)
]
MaxFixes = Annotated[int | None, Option(metavar="N", help="The most fixes. Default: 5.")]
FixVerify = Annotated[
    int | None, Option(metavar="N", help="How often a failed verify goes back to a fixer. Default: 0.")
]
DryRounds = Annotated[int | None, Option(metavar="N", help="Dry rounds in a row that end the loop. Default: 2.")]
MaxRounds = Annotated[int | None, Option(metavar="N", help="The most rounds. Default: 6.")]
Reviewers = Annotated[
    int | None, Option(metavar="N", help="Reviewers to share a review engine's checklist. Default: 5.")
]
Lenses = Annotated[
    str | None,
    Option(metavar="A,B", help="Some of correctness, security, tests, conventions, claims; and Markdown files to add."),
]
Engine = Annotated[str | None, Option(metavar="NAME", help="A review engine's name or folder, or none.")]
Preset = Annotated[str | None, Option(metavar="NAME", help="quick, standard (the default) or thorough.")]
MinSeverity = Annotated[str | None, Option(metavar="LEVEL", help="blocker, major, minor (the default) or nit.")]
Plan = Annotated[Path, Argument(metavar="PLAN", help="A Markdown file.")]
Ticket = Annotated[
    str, Argument(metavar="TICKET", help="Its text, a file, or the URL of a GitHub issue, a Jira issue or a page.")
]
Out = Annotated[Path | None, Option(metavar="DIR", help="Where the review and plan-v2 go. Default: beside the plan.")]

# Flags that only set the setting of their name, by what they are about.
SPENDING = {
    "provider": Provider,
    "model": Model,
    "budget": Budget,
    "max_tokens": MaxTokens,
    "max_turns": MaxTurns,
    "task_queue": TaskQueue,
}
COMMANDS = {
    "verify": Verify,
    "setup": Setup,
    "build": Build,
    "workdir": Workdir,
    "sandbox": Sandbox,
    "green_start": GreenStart,
}
EDITING = {"max_fixes": MaxFixes, "fix_verify": FixVerify}
REVIEWING = {
    "preset": Preset,
    "dry_rounds": DryRounds,
    "max_rounds": MaxRounds,
    "reviewers": Reviewers,
    "lenses": Lenses,
    "engine": Engine,
    "min_severity": MinSeverity,
}

Command = Callable[..., None]


def _ask_for_trust(request: "TrustRequest") -> bool:
    from burnish.cli.questions import ask_for_trust

    return ask_for_trust(request)


def setting_flags(*groups: Mapping[str, object]) -> Callable[[Command], Command]:
    """Give a command these flags after its own. It finds their values in `context.params`, for `load_settings`."""
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for group in groups
        for name, flag in group.items()
    ]

    def add_to(command: Command) -> Command:
        own = inspect.signature(command)

        @wraps(command)
        def with_flags(**given: Any) -> None:
            given["context"].params["asks_for_trust"] = _ask_for_trust
            command(**{name: given[name] for name in own.parameters})

        with_flags.__signature__ = own.replace(parameters=[*own.parameters.values(), *flags])  # type: ignore[attr-defined]
        return with_flags

    return add_to
