"""The flags that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from burnish.runs.trust import TrustRequest
    from burnish.store.runs import RunStore


def example(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


def find_run(name: str | None, repo: Path = Path()) -> "RunStore":
    from burnish.runs import lookup

    return lookup.find_run(name, repo)


def _complete_run(incomplete: str) -> list[str]:
    from burnish.store.runs import RunStore

    return [store.id for store in RunStore.all() if store.id.startswith(incomplete)]


_RUN = "A run's id, or any part that no other has."
Run = Annotated[str, Argument(metavar="RUN", help=_RUN, autocompletion=_complete_run)]
OptionalRun = Annotated[
    str | None, Argument(metavar="RUN", help=f"{_RUN} Default: this worktree's latest.", autocompletion=_complete_run)
]
Repo = Annotated[Path, Option(metavar="DIR", help="A folder in the repository.", show_default=False)]
Json = Annotated[bool, Option("--json", help="Print JSON on stdout.")]
Detach = Annotated[bool, Option("--detach", help="Return at once instead of following the run.")]
MaxTokens = Annotated[int | None, Option(metavar="N", help="Pause when the run has used this many tokens in all.")]
Sandbox = Annotated[str | None, Option(metavar="MODE", help="auto (the default), landlock or off.")]


def _flag(kind: Any, metavar: str | None, help: str, **more: Any) -> object:
    return Annotated[kind | None, Option(metavar=metavar, help=help, **more)]


# Flags that only set the setting of their name, by what they are about.
SPENDING = {
    "provider": _flag(str, "NAME", "The provider for every role: a table of your config, or a kind."),
    "model": _flag(str, "ID", "The model for every role that has no provider of its own."),
    "budget": _flag(float, "USD", "Pause when the run has cost this much in all. Default: 10."),
    "max_tokens": MaxTokens,
    "max_turns": _flag(int, "N", "The most turns that any one agent gets."),
    "task_queue": _flag(str, "NAME", "Give the run to a pool of workers."),
}
COMMANDS = {
    "verify": _flag(str, "CMD", "The command that checks the work."),
    "setup": _flag(str, "CMD", "A command to run first, with network."),
    "build": _flag(str, "CMD", "A command to run on each tree before verify, offline."),
    "workdir": _flag(Path, "DIR", "Where commands run. Default: the repository's root.", parser=Path),
    "sandbox": Sandbox,
    "green_start": _flag(bool, None, "Wait for verify on the starting tree, and spend nothing if it fails."),
}
EDITING = {
    "max_fixes": _flag(int, "N", "The most fixes. Default: 5."),
    "fix_verify": _flag(int, "N", "How often a failed verify goes back to a fixer. Default: 0."),
}
REVIEWING = {
    "preset": _flag(str, "NAME", "quick, standard (the default) or thorough."),
    "dry_rounds": _flag(int, "N", "Dry rounds in a row that end the loop. Default: 2."),
    "max_rounds": _flag(int, "N", "The most rounds. Default: 6."),
    "reviewers": _flag(int, "N", "Reviewers to share a review engine's checklist. Default: 5."),
    "lenses": _flag(
        str, "A,B", "Some of correctness, security, tests, conventions, claims; and Markdown files to add."
    ),
    "engine": _flag(str, "NAME", "A review engine's name or folder, or none."),
    "min_severity": _flag(str, "LEVEL", "blocker, major, minor (the default) or nit."),
}
_FOLLOWING = {"detach": Detach, "json": Json}
_FLAGS: dict[str, object] = _FOLLOWING | SPENDING | COMMANDS | EDITING | REVIEWING

Decorator = Callable[[Callable[..., Any]], Callable[..., None]]


def _ask_for_trust(request: "TrustRequest") -> bool:
    from burnish.cli.interaction import ask_for_trust

    return ask_for_trust(request)


def starts_a_run(*settings: str) -> Decorator:
    return with_flags(*_FOLLOWING, *settings)


def with_flags(*names: str) -> Decorator:
    """Give a command these flags after its own, in `context.params`. If it returns a run, that is followed."""
    flags = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=False if name in _FOLLOWING else None, annotation=_FLAGS[name]
        )
        for name in names
    ]

    def add_to(command: Callable[..., Any]) -> Callable[..., None]:
        own = inspect.signature(command)

        @wraps(command, assigned=("__name__", "__doc__"))
        def call(**given: Any) -> None:
            given["context"].params["asks_for_trust"] = _ask_for_trust
            if started := command(**{name: given[name] for name in own.parameters}):
                from burnish.cli.interaction import follow

                follow(*started, detach=given["detach"], as_json=given["json"])

        call.__signature__ = own.replace(parameters=[*own.parameters.values(), *flags])  # type: ignore[attr-defined]
        return call

    return add_to
