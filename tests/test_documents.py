import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from burnish.documents import decode_document, read_document, take_guessed_encodings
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


ENGLISH = "Add a greeting to the main function, and test it.\n" * 20


@pytest.mark.parametrize(
    ("encoding", "text", "named"),
    [
        ("cp1251", "# План\n\n1. Исправить ошибку.\n", "Windows-1251"),
        ("cp1251", f"{ENGLISH}Автор: Иван Петров", "Windows-1251"),
        ("iso8859-2", "Dodać funkcję, która wyświetla powitanie użytkownika.", "ISO 8859-2"),
        ("iso8859-2", "Přidejte funkci, která vrátí pozdrav. Uživatel může změnit své jméno.", "ISO 8859-2"),
        ("cp1250", "Dodać funkcję, która wyświetla powitanie użytkownika.", "Windows-1250"),
        ("cp932", "挨拶を追加してください", "cp932"),
        *(
            ("cp1252", text, "Windows-1252")
            for text in (
                "Costs £5",
                "café",
                "25°C ± 2",
                "Perché è così",
                "© 2024",
                "Añadir",
                f"{ENGLISH}½ µs",
                "Le thé à 3 €",
            )
        ),
        ("utf-16", "Иван", None),
    ],
)
def test_an_encoding_is_told_from_the_text_and_named_unless_it_is_unicode(encoding, text, named):
    take_guessed_encodings()
    assert decode_document(text.encode(encoding), "plan") == text
    assert take_guessed_encodings() == ([("plan", named)] if named else [])
