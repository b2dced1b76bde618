"""reviewed-edit's keys in a run's JSON."""

from domain.edit.request import Version
from domain.run.commands import CommandResult
from domain.run.details import Details


class EditResult(Details):
    versions: list[Version]
    verify: CommandResult | None = None
    verify_at_start: CommandResult | None = None

    @property
    def standing(self) -> Version | None:
        """The last tree, with its last verdicts. A fix that leaves a tree as it was, or brings it back, clears none."""
        same = [version for version in reversed(self.versions) if version.tree == self.versions[-1].tree]
        return next((version for version in same if version.spec), same[0]) if same else None

    @property
    def assumptions(self) -> list[str]:
        return list(dict.fromkeys(line for version in self.versions for line in version.assumptions or []))
