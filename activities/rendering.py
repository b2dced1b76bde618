"""Rendering prompts and reports."""

from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from jinja2 import DictLoader, Environment, StrictUndefined

from burnish.content import markdown, text
from burnish.content.diffs import rotated
from burnish.store.runs import RunStore

_ROOT = Path(__file__).parent.parent
_FEATURES = sorted(_ROOT.glob("workflows/*"))

# Read now, because an upgrade can replace the files under a live worker.
_TEMPLATES = {
    path.relative_to(folder).as_posix(): path.read_text("utf-8")
    for folder in (_ROOT / "activities", _ROOT / "evals", _ROOT / "worker", *_FEATURES)
    for kind in ("prompts", "reports")
    for path in (folder / kind).rglob("[!.]*.md")
} | {f"reports/{path.parent.name}.md": path.read_text("utf-8") for path in _ROOT.glob("workflows/*/report.md")}


def quoted(content: object, tag: str) -> str:
    """Mark text as data, word for word, between tags that it cannot close."""
    names = (tag if number == 1 else f"{tag}-{number}" for number in count(1))
    name = next(name for name in names if f"</{name}" not in str(content).lower())
    return f"<{name}>\n{str(content).strip(chr(10))}\n</{name}>"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=DictLoader(_TEMPLATES),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(
        quoted=quoted,
        rotated=rotated,
        inline=markdown.inline,
        cell=markdown.cell,
        block=markdown.block,
        web=markdown.for_web_ui,
        line=text.one_line,
        counted=text.count,
    )
    return environment


def render(store: RunStore, template: str, facts: dict[str, Any]) -> str:
    return text.storable(_environment().get_template(template).render(facts, load=store.get))


def render_blocks(store: RunStore, template: str, facts: dict[str, Any]) -> dict[str, str]:
    loaded = _environment().get_template(template)
    variables = facts | {"load": store.get}
    return {name: "".join(block(loaded.new_context(variables))).strip() for name, block in loaded.blocks.items()}
