"""refine-plan's request, and what is read off a plan for it."""

import re
from pathlib import Path

from pydantic import BaseModel

from domain.content.outline import sections
from domain.plan.submissions import PlanFinding
from domain.run import Ref

_ORCHESTRATION_SECTIONS = {"overview", "steps", "dependencies", "risks", "questions"}
# Web frameworks name folders and files (group), (.)intercepted, [id], [[...slug]], +page and $id.
_BRACKETED = r"\[\[?[\w.=-]+\]\]?|\([\w.-]+\)(?=/|\w)"
_FIRST_NAME = rf"(?:[\w.@-]+|(?:{_BRACKETED})(?=/))"
_PATH = re.compile(rf"(?<![\w/.:@~-])(/?{_FIRST_NAME}(?:/(?:[\w.@+$-]|{_BRACKETED})+)*/?)")
_FILE_NAME = re.compile(r"/[^/]*\.[a-z][a-z0-9]{0,9}$|[\w-]{2}\.[a-z]$|\w\.[a-z][a-z0-9]{1,4}$")


class PlanRequest(BaseModel):
    plan_path: Path
    plan: Ref
    companion: Ref | None
    draft: Ref
    orchestration: bool
    ticket_source: str
    ticket: Ref
    out: Path
    slug: str
    named_paths: Ref
    """Which of the paths that the plan names exist, as a list for the reviewer."""
    rules: dict[str, Ref] = {}
    unsettled: list[PlanFinding] = []
    """What an earlier run found, and ended before it had revised the plan for."""
    answers: dict[str, str] = {}
    assumed: list[str] = []


def is_orchestration_plan(name: str, text: str) -> bool:
    words = {word for section in sections(text) for word in re.findall("[a-z]+", section.title.lower())[:3]}
    return name.lower().endswith("orchestration-plan.md") or words >= _ORCHESTRATION_SECTIONS


def named_paths(text: str) -> list[str]:
    """What looks like a path: a file name with an ending, a folder with its slash, or a slashed name set as code."""
    in_code = set(re.findall(r"`([^`\n]+)`", text))
    spaced = [span for span in sorted(in_code) if re.fullmatch(r"[\w.-]+/[\w ./-]+\.\w+", span)]
    words = (word.rstrip(".") for word in _PATH.findall(text.replace("](", "] (")))
    paths = [
        word for word in words if _FILE_NAME.search(word) or word.endswith("/") or ("/" in word and word in in_code)
    ]
    return list(dict.fromkeys([*paths, *spaced]))
