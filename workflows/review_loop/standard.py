"""The standard that a review applies, and the lenses that it is shared out into."""

import posixpath
import re
from collections.abc import Collection, Sequence
from itertools import count
from typing import NamedTuple

from pydantic import BaseModel, Field

from burnish.content.ids import Ref
from burnish.content.markdown import sections
from burnish.content.text import one_line, slugify
from burnish.core.agent import ModelInput

BUILT_IN_LENSES = {
    "correctness": "correctness and data",
    "security": "security and tenancy",
    "tests": "tests",
    "conventions": "repository conventions",
    "claims": "claims against code",
}


class Lens(BaseModel):
    name: str
    """Short, for ids. One without a checklist is described by prompts/lenses/<name>.md."""
    title: str
    checklist: Ref | None = None
    path: str | None = None
    """The file of a lens that the user added."""


class Standard(BaseModel):
    lenses: list[Lens]
    rules: dict[str, Ref] = {}
    has_skill_profile: bool = False
    engine: str | None = None
    """The engine's folder."""
    engine_files: dict[str, Ref] = {}
    engine_aliases: dict[str, Ref] = {}
    """The same files as SKILL.md names them, where the repository has none of that name."""
    engine_additions: dict[str, Ref] = {}
    common_checklist: Ref | None = None
    validation_commands: list[str] = []

    @property
    def name(self) -> str:
        own = [lens.path for lens in self.lenses if lens.path]
        main = f"{posixpath.basename(self.engine)} ({self.engine})" if self.engine else "built-in lenses"
        return " and ".join([main, *own])

    @property
    def library(self) -> dict[str, Ref]:
        return self.engine_aliases | self.engine_files | self.engine_additions


def built_in_lenses(chosen: Sequence[str], *, as_one: bool = False) -> list[Lens]:
    if as_one and not chosen:
        return [Lens(name="all", title=", ".join(BUILT_IN_LENSES))]
    return [Lens(name=name, title=title) for name, title in BUILT_IN_LENSES.items() if not chosen or name in chosen]


def own_lens(path: str, text: str, checklist: Ref, others: Collection[Lens]) -> Lens:
    """Its title is its first heading, or else its file's name."""
    stem = posixpath.basename(path).removesuffix(".md")
    slug = slugify(stem, 30).encode("ascii", "ignore").decode() or "lens"
    names = (slug if number == 1 else f"{slug}-{number}" for number in count(1))
    name = next(name for name in names if all(name != other.name for other in others))
    title = one_line(next((section.title for section in sections(text)), ""), 80) or stem
    is_taken = any(title == other.title for other in others)
    return Lens(name=name, title=f"{title} ({name})" if is_taken else title, checklist=checklist, path=path)


def has_skill_profile(instructions: str) -> bool:
    return any(section.title.strip().lower() == "skill profile" for section in sections(instructions))


DEFAULT_ENGINE, NO_ENGINE = "om-code-review", "none"
SKILL, CHECKLIST = "SKILL.md", "references/review-checklist.md"
ENGINE_CONFIG = ".ai/agentic.config.json"


class Validation(BaseModel):
    commands: list[str] = []


class EngineConfig(ModelInput):
    """What a review needs of the repository's ENGINE_CONFIG, in which null stands for unset."""

    review_checklist: str = Field("", alias="reviewChecklist")
    validation: Validation = Validation()


class Checklist(NamedTuple):
    shares: list[tuple[str, str]]
    """The titles and the text of each reviewer's run of numbered sections."""
    common: str
    """All the rest, such as the scale of severities, which every reviewer needs."""


def engine_folders(name: str) -> list[str]:
    """Where an engine that is given by its name, its folder or its SKILL.md may be."""
    folder = posixpath.normpath(name.removesuffix(SKILL))
    return [folder] if "/" in name else [f".claude/skills/{name}", f".agents/skills/{name}", folder]


def own_skill_path(folder: str) -> str:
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
