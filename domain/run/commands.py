"""The result of running a command on a checkpoint."""

from pydantic import BaseModel, computed_field

from domain.content.ids import Ref, TreeId
from domain.content.text import listing, one_line


class CommandResult(BaseModel):
    command: str
    tree: TreeId
    exit_code: int | None
    """None when the command timed out."""
    log: Ref
    tail: str
    changed: list[str] = []
    """Files that the command rewrote. A check's changes are thrown away."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ending(self) -> str:
        return "timed out" if self.exit_code is None else f"exit {self.exit_code}"

    @property
    def last_words(self) -> str:
        return f"Its output ends: {one_line(self.tail)[-300:]}" if self.tail.strip() else "It printed nothing."

    def evidence(self) -> list[str]:
        lines = [f"verify: {self.command} ({self.ending})"]
        if self.changed:
            lines.append(f"verify changed files, and its changes were not kept: {listing(self.changed)}")
        return lines
