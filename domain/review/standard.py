"""The standard that a review applies, and the lenses that it is shared out into."""

import posixpath
from collections.abc import Collection, Sequence
from itertools import count

from pydantic import BaseModel

from domain.content.outline import sections
from domain.content.text import one_line, slugify
from domain.run import Ref

BUILT_IN_LENSES = {
    "correctness": "correctness and data",
    "security": "security and tenancy",
    "tests": "tests",
    "conventions": "repository conventions",
    "claims": "claims against code",
}


class Lens(BaseModel):
    name: str
    """Short, for ids. One without a checklist is described by activities/templates/prompts/lenses/<name>.md."""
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
