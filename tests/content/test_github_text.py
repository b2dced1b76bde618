import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from burnish.content.markdown import for_github

LAYOUT = ("\n", "\n\n", "\r", "  ", "    ", "- ", "1. ", "> ")
PIECES = (*LAYOUT, "## ", "```", "~~~", "===", "<b>", "<!--", "![a](b)", "a")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Crash:\n\n```py\nif x:\n    y(*z)  # @a\n```", "Crash:\n\n```text\nif x:\n    y(*z)  # @a\n```"),
        ("- [ ] one\n  - nested", "- [ ] one\n  - nested"),
        ("## Steps\nAsk @bob about `@dataclass`", "**Steps**\nAsk @&#8203;bob about `@dataclass`"),
        ("```\n" + "x" * 200, f"```text\n{'x' * 96}…\n```"),
    ],
)
def test_lists_and_code_keep_their_shape(text, shown):
    assert for_github(text, 100) == shown


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_no_text_makes_markup_or_swallows_the_next_section(text):
    page = MarkdownIt().render(f"{for_github(text, 1000)}\n\n## Evidence")
    assert re.findall(r"<(h\d|img|b|a|!--)\b", page) == ["h2"] and page.endswith("<h2>Evidence</h2>\n")
