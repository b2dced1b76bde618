import pytest

from burnish.content.edits import keeps_edit


@pytest.mark.parametrize(
    ("now", "is_kept"),
    [
        (b"a\nguard\n", True),
        (b"new\na\nguard\n", True),
        (b"a\nbug\n", False),
        (b"a\n", False),
        (b"guard\nbug\n", False),
    ],
)
def test_an_edit_is_kept_while_its_lines_are(now, is_kept):
    assert keeps_edit(b"a\nbug\n", b"a\nguard\n", now) == is_kept
