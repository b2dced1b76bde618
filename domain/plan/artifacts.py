"""What refine-plan's files are called."""

import re
from datetime import UTC, datetime

from domain.content.text import slugify

_ARTIFACT = re.compile(r"\d{8}-\d{6}Z?_(?P<slug>.+)_[^_]+")


def plan_slug(stem: str) -> str:
    """The slug of a plan that is an artifact itself, or else one made from its file's name."""
    artifact = _ARTIFACT.fullmatch(stem)
    return artifact["slug"] if artifact else slugify(stem, 60) or "plan"


def artifact_stem(moment: datetime, slug: str, kind: str) -> str:
    return f"{moment.astimezone(UTC):%Y%m%d-%H%M%SZ}_{slug}_{kind}"
