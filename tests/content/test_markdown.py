from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from burnish.content.markdown import block, cell
from burnish.content.text import one_line, printable

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    "|",
    "[red]",
    "[a](b)",
    "![i](j)",
    "<script>",
    "<http://a>",
    "&amp;",
    "*",
    "_",
    "~~",
    "\\",
    "# ",
    "- ",
    "12. ",
    "\n",
    "\x1b[2J",
    "a",
    " ",
]


def rendered_text(inline):
    assert {child.type for child in inline.children} <= {"text", "code_inline"}
    return "".join(child.content for child in inline.children)


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(one_line))
def test_text_stays_text_in_a_table_and_in_a_list(text):
    *_, in_table, beside = (
        token for token in PARSER.parse(f"| a | b |\n| - | - |\n| {cell(text)} | end |") if token.type == "inline"
    )
    assert (rendered_text(in_table), beside.content) == (one_line(text), "end")
    tokens = PARSER.parse(f"- {cell(text)}")
    assert len(tokens) == 7 and rendered_text(tokens[3]) == one_line(text)


@given(st.lists(st.sampled_from([*PIECES, "`", "``", "`<b>`"]), min_size=1).map("".join))
def test_backticks_let_no_markup_through(text):
    for token in PARSER.parse(f"- x {cell(text)}"):
        assert {child.type for child in token.children or []} <= {"text", "code_inline"}
    [fence] = PARSER.parse(block(text))
    assert fence.content == printable(text).strip("\n") + "\n"
