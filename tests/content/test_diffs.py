import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from burnish.content.diffs import ChangedFile, FilePatch, split

SIZE = 2000


def changed(path, status="changed"):
    return ChangedFile(path=path, old_path=path, status=status, added=0, removed=0)


def patch(path, hunks):
    return FilePatch(file=changed(path), patch=f"diff --git a/{path} b/{path}\n" + "".join(hunks))


@given(st.lists(st.lists(st.integers(1, 100), max_size=6), max_size=12))
def test_each_hunk_lands_whole_in_exactly_one_part_under_its_file(lengths):
    hunks = {
        f"f{file}": [
            f"@@ -1 +1 @@ {file}.{number}\n" + f"+@@ {file}.{number}\n" * length for number, length in enumerate(own)
        ]
        for file, own in enumerate(lengths)
    }
    parts = split([patch(path, own) for path, own in hunks.items()], SIZE)
    assert all(len(text) <= SIZE for text, _ in parts)
    assert {path for _, paths in parts for path in paths} == set(hunks)
    for path, own in hunks.items():
        for hunk in own:
            [text] = [text for text, _ in parts if hunk in text]
            assert text.count(hunk) == 1 and re.findall(r"diff --git a/(\S+)", text[: text.index(hunk)])[-1] == path


@given(st.lists(st.integers(0, 5000), min_size=1, max_size=20))
def test_a_hunk_too_large_for_any_part_is_cut_without_loss(widths):
    parts = split([patch("f", ["@@ -0,0 +1,9 @@\n" + "".join(f"+{'Z' * width}\n" for width in widths)])], SIZE)
    assert all(len(text) <= SIZE for text, _ in parts)
    assert sum(text.count("Z") for text, _ in parts) == sum(widths)


@pytest.mark.parametrize(
    ("path", "status", "listed"),
    [
        ("tests/test_a.py", "changed", True),
        ("src/a.spec.ts", "deleted", True),
        ("tests/test_a.py", "added", False),
        ("conftest.py", "added", True),
        ("web/package.json", "changed", True),
        ("scripts/check.sh", "changed", True),
        ("src/contest.py", "changed", False),
    ],
)
def test_which_changes_could_hide_a_failure(path, status, listed):
    assert changed(path, status).alters_checks("./scripts/check.sh --fast") == listed


@pytest.mark.parametrize(("path", "listed"), [("api/make.sh", True), ("tools/gen.sh", True), ("make.sh", False)])
def test_a_script_is_found_from_the_workdir(path, listed):
    assert changed(path, "changed").alters_checks("./make.sh\n../tools/gen.sh", "api") == listed
