"""The two faults that are somebody's to mend, and so are told in plain words."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # A command imports this module before it starts its worker.
    from pydantic import ValidationError


class BurnishError(Exception):
    """Something that trying again will not mend. The message is one line: the cause, then the remedy."""

    exit_code = 2


class ToolError(Exception):
    """A tool call that cannot be carried out. The model reads the message and tries something else."""


def explain(error: "ValidationError") -> str:
    """Name each invalid field and its fault, without repeating the (possibly huge) input."""
    faults = []
    for fault in error.errors()[:10]:
        place = ".".join(str(part) for part in fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")
        faults.append(f"{place}: {message}" if place else message)
    return "; ".join(faults)
