"""A review engine: an agent skill whose standard takes the place of the built-in lenses."""

import posixpath
import re
from typing import NamedTuple

from pydantic import BaseModel, Field

from domain.agent.submission import ModelInput
from domain.content.outline import sections

DEFAULT, NONE = "om-code-review", "none"
SKILL, CHECKLIST = "SKILL.md", "references/review-checklist.md"
CONFIG = ".ai/agentic.config.json"


class Validation(BaseModel):
    commands: list[str] = []


class Config(ModelInput):
    """What a review needs of the repository's CONFIG, in which null stands for unset."""

    review_checklist: str = Field("", alias="reviewChecklist")
    validation: Validation = Validation()


class Checklist(NamedTuple):
    shares: list[tuple[str, str]]
    """The titles and the text of each reviewer's run of numbered sections."""
    common: str
    """All the rest, such as the scale of severities, which every reviewer needs."""


def folders(name: str) -> list[str]:
    """Where an engine that is given by its name, its folder or its SKILL.md may be."""
    folder = posixpath.normpath(name.removesuffix(SKILL))
    return [folder] if "/" in name else [f".claude/skills/{name}", f".agents/skills/{name}", folder]


def own_skill(folder: str) -> str:
    """Where a repository keeps what it adds to this engine."""
    return f".ai/skills/{posixpath.basename(folder)}/{SKILL}"


def share_checklist(checklist: str, reviewers: int) -> Checklist:
    numbered = [
        section for section in sections(checklist) if section.level == 2 and re.match(r"\d+\\?[.)]\s", section.title)
    ]
    shares = min(reviewers, len(numbered))
    runs = [
        numbered[share * len(numbered) // shares : (share + 1) * len(numbered) // shares] for share in range(shares)
    ]
    shared_out = {number for section in numbered for number in range(section.lines.start, section.lines.stop)}
    return Checklist(
        [(", ".join(section.title for section in run), "\n\n".join(section.text for section in run)) for run in runs],
        "\n".join(line for number, line in enumerate(checklist.split("\n")) if number not in shared_out).strip(),
    )
