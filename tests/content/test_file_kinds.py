import pytest

from burnish.content.file_kinds import is_secret, is_text


@pytest.mark.parametrize(
    "path",
    [".env.local", "a/prod.env", "secrets/db.txt", "token.json", "id_rsa_work", ".secrets.toml", "x.tfstate.backup"],
)
def test_names_of_secrets(path):
    assert is_secret(path)


@pytest.mark.parametrize("path", [".env.example", "secrets/store.py", "credentials.py", "src/token.ts", "keys.md"])
def test_names_of_source(path):
    assert not is_secret(path)


def test_a_nul_does_not_make_source_binary():
    assert is_text("Dockerfile", b"FROM scratch # \0 hidden\nRUN something else\n") and is_text(
        "bin/deploy", b"#!\0\0\0"
    )
    assert is_text("a.psm1", "x".encode("utf-16")) and not is_text("a.png", bytes(range(256)))
