"""The standard that a review applies, and the lenses that it is shared out into."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from domain.content.outline import sections
from domain.run import Ref
from domain.run.settings import LensName

ENGINE = "om-code-review"
ENGINE_FOLDERS = (f".claude/skills/{ENGINE}", f".agents/skills/{ENGINE}")
CHECKLIST = "references/review-checklist.md"
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
RULE_FILES = ("CODE_REVIEW.md", "BACKWARD_COMPATIBILITY.md", *INSTRUCTION_FILES)

BUILT_IN_LENSES: dict[LensName, str] = {
    "correctness": "correctness and data",
    "security": "security and tenancy",
    "tests": "tests",
    "conventions": "repository conventions",
    "claims": "claims against code",
}


class Lens(BaseModel):
    name: str
    """Short, for ids. A built-in lens is described by activities/prompts/lenses/<name>.md."""
    title: str
    checklist: Ref | None = None


class Standard(BaseModel):
    lenses: list[Lens]
    rules: dict[str, Ref] = {}
    has_skill_profile: bool = False
    engine: str | None = None
    """The engine's folder."""
    engine_files: dict[str, Ref] = {}

    @property
    def name(self) -> str:
        return f"{ENGINE} ({self.engine})" if self.engine else "built-in lenses"


def built_in_lenses(chosen: Sequence[LensName]) -> list[Lens]:
    return [Lens(name=name, title=title) for name, title in BUILT_IN_LENSES.items() if not chosen or name in chosen]


def share_checklist(checklist: str, reviewers: int) -> list[tuple[str, str]]:
    """The titles and the text of each reviewer's run of numbered sections."""
    numbered = [
        section for section in sections(checklist) if section.level == 2 and re.match(r"\d+\\?[.)]\s", section.title)
    ]
    shares = min(reviewers, len(numbered))
    runs = [
        numbered[share * len(numbered) // shares : (share + 1) * len(numbered) // shares] for share in range(shares)
    ]
    return [(", ".join(section.title for section in run), "\n\n".join(section.text for section in run)) for run in runs]


def has_skill_profile(instructions: str) -> bool:
    return any(section.title.strip().lower() == "skill profile" for section in sections(instructions))
