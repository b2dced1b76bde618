import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from burnish.documents import decode_document, read_document
from burnish.errors import BurnishError

TEXT = "# Größe\n\n| “a” | – |\n|---|---|\nÀÉÎ costs €5\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it_reads_the_same(tmp_path, encoding, ending):
    (tmp_path / "plan.md").write_bytes(TEXT.replace("\n", ending).encode(encoding))
    assert read_document(tmp_path / "plan.md", "plan") == TEXT


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (b"x" * (2**20 + 1), "over the limit of 1 MB"),
        (b"PK\x03\x04\0\0\x81", "not text"),
    ],
    ids=["empty", "large", "binary"],
)
def test_an_unusable_file_is_refused_with_the_cause(tmp_path, content, words):
    (tmp_path / "plan.md").write_bytes(content)
    with pytest.raises(BurnishError, match=words):
        read_document(tmp_path / "plan.md", "plan")


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1))
@example("`a` → `b`")
@example("≥ 3")
@example('<meta charset="latin-1"> é')
def test_valid_utf8_is_utf8(text):
    assert decode_document(f"# {text}".encode(), "plan") == f"# {text}"
