"""What refine-plan's files are called, and how they end."""

import re
from datetime import UTC, datetime
from pathlib import PurePath

from domain.content.outline import sections
from domain.content.text import slugify

_ARTIFACT = re.compile(r"\d{8}-\d{6}Z?_(?P<slug>.+)_[^_]+")
_SAYS_NOTHING = ("plan", "tasks", "spec", "design", "todo", "readme", "index")
_CHANGES = "Changes from original"
_APPENDICES = ("Assumptions", "Open questions", _CHANGES)
_EARLIER_ID = re.compile(r"(?m)^- (?=[CX]\d)")


def is_artifact(path: PurePath) -> bool:
    return bool(_ARTIFACT.fullmatch(path.stem)) and path.suffix in (".md", ".json")


def plan_slug(plan: PurePath) -> str:
    """The slug of a plan that is an artifact itself, or else one made from its name or its folder's."""
    if artifact := _ARTIFACT.fullmatch(plan.stem):
        return artifact["slug"]
    name = plan.parent.name if plan.stem.lower() in _SAYS_NOTHING else plan.stem
    return slugify(name, 60) or "plan"


def without_earlier_appendices(revised: str) -> str:
    """A plan-v2 that is refined again ends with one of each: the new table of changes, and lists that hold both."""
    for title in _APPENDICES:
        if len(found := [one for one in sections(revised) if (one.level, one.title) == (2, title)]) < 2:
            continue
        *earlier, last = found
        lines = revised.split("\n")
        # The user's own section of such a name does not open with our words.
        opening = "\n\n".join(last.text.split("\n\n")[:2])
        ours = [one for one in earlier if title == _CHANGES or one.text.startswith(opening)]
        if title != _CHANGES:
            items = [_EARLIER_ID.sub("- Earlier ", one.text.removeprefix(opening).strip()) for one in ours]
            lines[last.lines] = ["\n".join([last.text, *items]), ""]
        for one in reversed(ours):
            del lines[one.lines]
        revised = "\n".join(lines)
    return revised


def without_appendices(plan: str) -> str:
    """What a plan-v2 says to do, less the account of its review. Any other text is whole."""
    lines, last = plan.split("\n"), [one for one in sections(plan) if one.level == 2][-len(_APPENDICES) :]
    if last and last[-1].title == _CHANGES:
        for one in reversed(last):
            if one.title == _CHANGES or (one.title in _APPENDICES and _EARLIER_ID.search(one.text)):
                del lines[one.lines]
    return "\n".join(lines)


def artifact_stem(moment: datetime, slug: str, kind: str) -> str:
    return f"{moment.astimezone(UTC):%Y%m%d-%H%M%SZ}_{slug}_{kind}"
