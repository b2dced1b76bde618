"""Our own parsers give a right result or a clear error for any input. The seed is fixed in conftest.py."""

import re
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from burnish.content.diffs import ChangedFile, FilePatch, notebook_source, only_adds, split
from burnish.content.markdown import sections
from burnish.content.paths import confine, locate
from burnish.core.questions import parse_answer_file
from burnish.errors import BurnishError, ToolError
from burnish.runs.describing import commit_message
from burnish.workflows.refine_plan.files import without_earlier_appendices
from burnish.workflows.refine_plan.models import named_paths

ODD = ("\n", "\r\n", "\r", " ", "\t", "\xa0", "\u2028", "\x0c", "\0", "é", "上", "\ufeff", "\\", "²")


def made_of(*pieces):
    return st.lists(st.sampled_from([*pieces, *ODD]) | st.text(max_size=2), max_size=25).map("".join)


ANSWERS = made_of(
    "C1", "x2", "\nC3=", "=", ":", ", ", '"', "“", "# ", "- ", "**", "{", "}", "[", "```", '"answers":', "2"
)
MARKDOWN = made_of(
    "\n# ", "\n## ", "Assumptions", "\n## Changes from original\n", "\n```", "\n===", "\n> ", "- C1", "."
)
PATHS = made_of("/", "..", ".", "a", "b/", ".git", "link", "app.py", ":1", "#L", "[id]", "(x)", "`", "/root")
LINES = st.lists(st.tuples(st.sampled_from("+- "), made_of("@@ ", "diff --git ", "import ")), min_size=1, max_size=12)


@given(ANSWERS, st.sampled_from(["a.txt", "a.json"]))
def test_an_answer_file_is_refused_or_gives_only_what_it_holds(content, name):
    with suppress(BurnishError):
        signal = parse_answer_file(content, name)
        assert all(word in content for text in (signal.answers or {}).values() for word in re.findall("[a-z]+", text))


@given(
    st.dictionaries(
        st.sampled_from(["C1", "C2", "X10"]), st.from_regex(r"[a-z0-9]+( [a-z]+)*", fullmatch=True), min_size=1
    ),
    st.sampled_from(['{}="{}"', "{}={}", "- **{}**: {}", "## {}: {}", "# C7=no\n{} = {}"]),
)
def test_answers_come_back_as_they_were_written(answers, form):
    content = "\n".join(form.format(*pair) for pair in answers.items())
    assert parse_answer_file(content, "a.txt").answers == answers


@given(MARKDOWN)
def test_a_section_is_the_lines_that_it_says_and_holds_its_title(document):
    for section in sections(document):
        assert "\n".join(document.split("\n")[section.lines]).rstrip() == section.text
        assert all(word in section.text for word in re.findall("[A-Za-z]+", section.title))


@given(MARKDOWN)
def test_appendices_are_merged_without_touching_what_comes_before(document):
    assert without_earlier_appendices(f"# Plan\n\nKept.\n\n{document}").startswith("# Plan\n\nKept.\n")


@given(MARKDOWN)
def test_any_task_gives_a_commit_message_with_a_subject(task):
    assert 0 < len(commit_message(task).split("\n")[0].strip()) <= 100


@given(st.lists(LINES, min_size=1, max_size=4), st.integers(200, 600))
def test_a_split_diff_loses_and_reorders_nothing(hunks, size):
    body = "".join(
        "@@ -1 +1 @@\n" + "".join(f"{sign}{text.replace(chr(10), '')}\n" for sign, text in hunk) for hunk in hunks
    )
    patch = FilePatch(file=ChangedFile.unread("f", "binary"), patch=f"HEADER\n{body}")
    shown = "".join(text for text, _ in split([patch], size))
    assert re.sub(r"(?m)^(HEADER|@@ the hunk goes on.*)\n", "", shown).replace("\n", "") == body.replace("\n", "")


@given(LINES)
def test_a_hunk_that_takes_an_assertion_away_never_only_adds(hunk):
    lines = [f"{sign}{text}" for sign, text in hunk]
    assert not only_adds("\n".join(["@@ -1 +1 @@", "-    assert gone()", *lines]))


@given(PATHS)
def test_a_path_is_refused_or_stays_inside(path):
    with suppress(ToolError):
        inside = confine(path, {"link": "../a", "a/link": "..", "b/link": "link"}.get, root="/root")
        assert not inside or not {"", ".", "..", ".git"} & set(inside.split("/"))


@given(PATHS)
def test_a_place_is_one_that_exists_or_none(named):
    files = {"app.py", "b/app.py", "a"}
    assert (place := locate(named, files.__contains__)) is None or place.path in files


@given(PATHS)
def test_the_paths_of_a_plan_are_in_its_text(text):
    assert all(path in text for path in named_paths(text))


@given(made_of('{"cells":', "[", "]", "{", "}", '"cell_type":"code"', '"source":', '"x"', ","))
def test_a_broken_notebook_is_not_taken_for_one(text):
    assert notebook_source(text) is None or '"cells"' in text
