"""The commands that a run suggests."""

import shlex
from enum import StrEnum


class Next(StrEnum):
    ANSWER = "answer"
    APPLY = "apply"
    ATTACH = "attach"
    CONTINUE = "continue"
    DECIDE = "decide"
    DIFF = "diff"
    REPORT = "report"
    RESUME = "resume"
    REVIEWED_EDIT = "reviewed-edit"

    def of(self, *arguments: object) -> str:
        return shlex.join(["burnish", self.value, *map(str, arguments)])


def in_turn(*commands: str) -> str:
    return " && ".join(commands)
