"""reviewed-edit's keys in a run's JSON."""

from domain.edit.request import Version
from domain.run.commands import CommandResult
from domain.run.details import Details


class EditResult(Details):
    versions: list[Version]
    verify: CommandResult | None = None
    verify_at_start: CommandResult | None = None

    @property
    def assumptions(self) -> list[str]:
        return list(dict.fromkeys(line for version in self.versions for line in version.assumptions or []))
