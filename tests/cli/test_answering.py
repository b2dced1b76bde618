import pytest

from burnish.cli.interaction import given_answers
from burnish.errors import BurnishError

BOTH = {"C1": "Left", "X2": "a = b"}


@pytest.mark.parametrize(
    ("content", "answers", "text"),
    [
        ('C1="Left"\r\nX2=a = b\r\n'.encode("utf-16"), BOTH, ""),
        (b"\xef\xbb\xbf# Answers\n\n- **C1**: Left\n\n- x2: a = b", BOTH, ""),
        (b'{"answers": {"C1": "Left", "X2": "a = b"}}', BOTH, ""),
        ("1. `C1`\u00a0: “Left”\n\n# Second\n• X2 - a = b".encode(), BOTH, ""),
        (b'C1="Left" X2="a = b"', BOTH, ""),
        (b'```json\n{"C1": 2}\n```', {"C1": "2"}, ""),
        (b'{"C1": 2}', {"C1": "2"}, ""),
        (b"C1: one\ntwo", {"C1": "one\ntwo"}, ""),
        (b"Keep it caf\xe9.", {}, "Keep it café."),
    ],
)
def test_answer_files(tmp_path, content, answers, text):
    (tmp_path / "answers").write_bytes(content)
    signal = given_answers([], None, tmp_path / "answers", False)
    assert (signal.answers, signal.text) == (answers, text)


def test_an_argument_without_an_id_is_refused():
    with pytest.raises(BurnishError, match="--text"):
        given_answers(["just words"], None, None, False)


@pytest.mark.parametrize("content", ["C1: a\nc1: b", '{"C1": "a", "C1": "b"}'])
def test_a_file_that_answers_twice_is_refused(tmp_path, content):
    (tmp_path / "answers").write_text(content)
    with pytest.raises(BurnishError, match="C1 twice"):
        given_answers([], None, tmp_path / "answers", False)
