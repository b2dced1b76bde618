import pytest
from hypothesis import given
from hypothesis import strategies as st

from burnish.content.edits import replace_once, rewrite, source_text
from burnish.errors import ToolError


@pytest.mark.parametrize(
    ("content", "old", "new", "expected"),
    [
        (b"a\r\nb\r\nc", "a\nb", "a\nB", b"a\r\nB\r\nc"),
        (b"a\r\nb\r\nc", "b", "b\nb2", b"a\r\nb\r\nb2\r\nc"),
        (b"a\r\nb\r\nc", "c", "c\nd", b"a\r\nb\r\nc\r\nd"),
        (b"a\r\nb\r\nc", "b\n", "", b"a\r\nc"),
        (b"a\nb\r\nc\n", "a\nb\nc", "a\nb\nC", b"a\nb\r\nC\n"),
        (b"\xef\xbb\xbfa \xff\xfe b", "b", "é", b"\xef\xbb\xbfa \xff\xfe \xc3\xa9"),
        (b"caf\xe9 = 1\n", "caf\ufffd = 1", "caf\ufffd = 2", b"caf\xe9 = 2\n"),
        ("a\r\nb".encode("utf-16"), "a\nb", "a\nü", "a\r\nü".encode("utf-16")),
        (b"a = \\1", "\\1", "\\2 $1", b"a = \\2 $1"),
    ],
)
def test_an_edit_keeps_endings_and_encodings(content, old, new, expected):
    assert replace_once(content, old, new) == expected


@pytest.mark.parametrize(
    ("content", "old", "words"),
    [
        (b"all:\n\tcc main.c\n", "all:\n    cc main.c", "line 1. It differs only in white space.*\nall:\n\tcc main.c"),
        (b"x\nx\nx\n", "x", "matches 3 times"),
        (b"aaa", "aa", "matches 2 times"),
        (b"x", "", "empty"),
        (b"x", "nothing like it", "Nothing resembles it"),
    ],
)
def test_an_edit_that_does_not_match_once_says_why(content, old, words):
    with pytest.raises(ToolError, match=words):
        replace_once(content, old, "new")


AWKWARD = st.lists(
    st.sampled_from([b"\r\n", b"\n", b"\r", b"\xff", b"\xc3", b"\xc3\xa9", b"\xef\xbb\xbf", b"\0", b"a", b" "])
).map(b"".join)
LINES = st.lists(st.text("xyzé\t ", max_size=4), min_size=1, max_size=4)


@given(
    AWKWARD,
    AWKWARD,
    LINES,
    LINES.map(lambda lines: [line.replace("é", "e") for line in lines]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_bytes_outside_an_edit_never_change(before, after, old_lines, new_lines, ending):
    old, new = "<" + "\n".join(old_lines) + ">", "[" + "\n".join(new_lines) + "]"
    edited = replace_once(before + old.replace("\n", ending).encode() + after, old, new)
    assert edited.startswith(before) and edited.endswith(after)
    assert edited[len(before) : len(edited) - len(after)].replace(b"\r\n", b"\n") == new.encode()


def test_a_rewritten_file_keeps_its_mark_and_its_endings():
    assert rewrite(b"\xef\xbb\xbfa\r\nb\r\n", "c\nd\n") == b"\xef\xbb\xbfc\r\nd\r\n"
    assert source_text(b"\xef\xbb\xbfa\r\n\xff") == "a\n\ufffd"


@pytest.mark.parametrize(
    ("content", "old", "new"),
    [
        ("a prêt b".encode("cp1252"), "a pr\ufffdt b", "c pr\ufffdt d"),
        ("# 設定\nx = 1\n".encode("shift_jis"), "x = 1", "x = 1  # 日本語"),
    ],
)
def test_a_file_in_an_older_encoding_is_not_given_a_second_one(content, old, new):
    for change in (lambda: replace_once(content, old, new), lambda: rewrite(content, new)):
        with pytest.raises(ToolError, match="not UTF-8"):
            change()
