"""The files in which a repository tells agents how to work, and which of them count for which paths."""

import re
from collections.abc import Collection
from contextlib import suppress

from markdown_it import MarkdownIt
from pydantic import BaseModel

from burnish.content.file_kinds import path_filter
from burnish.content.ids import Ref
from burnish.content.paths import MOST_GLOBS, is_within, without_braces
from burnish.content.text import storable
from burnish.errors import BurnishError

RULEBOOK = "rules.json"
"""In the store of a run."""

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
REVIEW_FILES = ("CODE_REVIEW.md", "BACKWARD_COMPATIBILITY.md", "REVIEW.md")
"""For those who review a change, and not for those who make it."""
TOOL_FILES = (".claude/CLAUDE.md", ".cursorrules", ".github/copilot-instructions.md")
RULE_FOLDERS = (".claude/rules", ".cursor/rules", ".github/instructions")

_RULE_FILE = re.compile(
    r"(?P<folder>(?:[^/]+/)*?)(?:AGENTS\.md|(?:\.claude/)?CLAUDE\.md|(?P<claude>\.claude/rules/.+\.md)"
    r"|(?P<on_request>\.cursor/rules/.+\.mdc?|\.github/instructions/.+\.instructions\.md))"
)


class Scope(BaseModel, frozen=True):
    folder: str = ""
    """With its last slash. The root is empty."""
    globs: tuple[str, ...] | None = None
    """Below the folder. None is every file; a rule with no globs is one that an agent looks up when it sees fit."""

    def covers_any(self, paths: Collection[str]) -> bool:
        below = (path.removeprefix(self.folder) for path in paths if path.startswith(self.folder))
        if self.globs is None:
            return next(below, None) is not None
        with suppress(BurnishError):
            return any(map(path_filter(self.globs), below))
        return True  # A rule too many does less harm than one that a typo hides.


EVERYWHERE = Scope()


class Rule(BaseModel):
    path: str
    text: Ref
    scope: Scope = EVERYWHERE
    for_reviews: bool = False


class Rulebook(BaseModel):
    """All of a repository's rules, frozen at the start: which files will change is not known by then."""

    rules: list[Rule] = []
    steering: list[str] = []
    """Every file and folder that the run looked to for its rules, settings, engine and lenses, found or not."""

    def steers(self, path: str) -> bool:
        return is_rule_file(path) or is_within(path, self.steering)

    def general(self, *, reviewing: bool) -> dict[str, Ref]:
        return _each_text_once(
            [rule for rule in self.rules if rule.scope == EVERYWHERE and (reviewing or not rule.for_reviews)]
        )

    def local(self, paths: Collection[str]) -> dict[str, Ref]:
        """What holds for these paths besides the general rules."""
        general = set(self.general(reviewing=False).values())
        scoped = (rule for rule in self.rules if rule.scope != EVERYWHERE and rule.text not in general)
        return _each_text_once([rule for rule in scoped if rule.scope.covers_any(paths)])

    def others(self) -> list[str]:
        """The rules that hold only in places, or on request."""
        general = set(self.general(reviewing=True).values())
        return list(_each_text_once([rule for rule in self.rules if rule.text not in general]))

    @property
    def texts(self) -> dict[str, Ref]:
        return {rule.path: rule.text for rule in self.rules}


def _each_text_once(rules: list[Rule]) -> dict[str, Ref]:
    """CLAUDE.md is often a link to AGENTS.md."""
    first_path: dict[Ref, str] = {}
    for rule in rules:
        first_path.setdefault(rule.text, rule.path)
    return {path: text for text, path in first_path.items()}


def is_rule_file(path: str) -> bool:
    return path in (*REVIEW_FILES, *TOOL_FILES) or _RULE_FILE.fullmatch(path) is not None


def scope_of(path: str, text: str) -> Scope:
    place = _RULE_FILE.fullmatch(storable(path))
    if not place or not (place["claude"] or place["on_request"]):
        return Scope(folder=place["folder"] if place else "")
    header = _front_matter(text)
    globs = _globs(header.get("paths") or header.get("globs") or header.get("applyTo") or "")
    is_always = header.get("alwaysApply", "").strip().lower() == "true" or {"**", "**/*"} & set(globs)
    unscoped = not globs and (place["claude"] or not header)
    return Scope(folder=place["folder"], globs=None if is_always or unscoped else globs)


def _front_matter(text: str) -> dict[str, str]:
    """Not read as YAML, which Cursor's `globs: *.ts` is not."""
    header = re.match(r"(?s)---[ \t]*\n(.*?)\n---", text)
    _, *pieces = re.split(r"(?m)^(\w+):", header[1] if header else "")
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def _globs(value: str) -> tuple[str, ...]:
    """From a list in either of YAML's styles, or from names between commas."""
    found: list[str] = []
    for line in value.split("\n"):
        item = f" {line}".partition(" #")[0].strip().removeprefix("- ").strip()
        item = item[1:-1] if item.startswith("[") and item.endswith("]") else item
        globs = (glob.strip(" \t\"'").removeprefix("./") for glob in re.findall(r"(?:\{[^{}]*\}|[^,])+", item))
        for glob in filter(None, globs):
            found += without_braces(glob) if len(found) < MOST_GLOBS else []
    return tuple(found)


def imports(text: str) -> list[str]:
    """Each `@path` outside code, as written."""
    tokens = MarkdownIt().disable("inline").parse(text) if "@" in text else []
    prose = (re.sub(r"`[^`]*`", " ", token.content) for token in tokens if token.type == "inline")
    words = (word for block in prose for word in re.findall(r"(?<![^\s(])@((?:\\ |[^\s#])+)", block))
    return list(dict.fromkeys(filter(None, (word.replace("\\ ", " ").rstrip(".,;:!?)") for word in words))))


def looks_like_a_file(name: str) -> bool:
    """As a person's handle or a package's scope does not."""
    return name.startswith((".", "/", "~")) or re.search(r"\.[a-z]\w*$", name) is not None
