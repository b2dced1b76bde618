"""Reading text as people save it."""

import tomllib
from pathlib import Path
from typing import Any

from burnish.content.sizes import DOCUMENT_BYTES, megabytes
from burnish.errors import BurnishError

_WESTERN = "cp1252"
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", _WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("iso8859-2", "koi8-r", "cp932", "gb18030", "cp949", "big5hkscs"),
)
_guessed: dict[str, str] = {}


def take_guessed_encodings() -> list[tuple[str, str]]:
    """Each file that was not in Unicode, with what it was read as, since the last time that this was asked."""
    return [(name, _guessed.pop(name)) for name in list(_guessed)]


def _encoding_of(data: bytes) -> str:
    from chardet import detect_all

    # Lines of plain English would drown the few that tell.
    telling = data if b"\0" in data else b"\n".join(line for line in data.splitlines() if not line.isascii())
    guesses = detect_all(telling, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False)
    scores = {guess["encoding"] or "": guess["confidence"] for guess in guesses}
    best = max(scores, key=scores.__getitem__)
    # A few signs or accents fit many encodings about as well, and are most often Western.
    is_clear = _WESTERN not in scores or scores[best] > max(4 * scores[_WESTERN], 0.02)
    return best if is_clear else _WESTERN


def decode_document(data: bytes, name: str, limit: int = DOCUMENT_BYTES) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        encoding = _encoding_of(data)
        text = data.decode(encoding, "replace") if encoding else "\0"
        if encoding and not encoding.startswith("utf"):
            _guessed[name] = encoding.replace("cp125", "Windows-125").replace("iso8859", "ISO 8859")
    if "\0" in text or text.startswith(("%PDF-", "{\\rtf")):
        raise BurnishError(f"{name} is not text; save it as plain text in UTF-8")
    return within_limit(text.replace("\r\n", "\n").replace("\r", "\n"), name, limit)


def within_limit(text: str, name: str, limit: int = DOCUMENT_BYTES) -> str:
    if len(text.encode()) > limit:
        raise _too_large(name, limit)
    return text


def read_document(path: Path, kind: str, *, may_be_empty: bool = False, limit: int = DOCUMENT_BYTES) -> str:
    name = f"the {kind} {path}"
    most = 2 * limit + 2  # The limit is on the text, which UTF-16 saves in twice the bytes.
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise BurnishError(f"cannot read {name}: {error.strerror}; check the path") from error
    if len(data) > most:
        raise _too_large(name, limit)
    text = decode_document(data, name, limit)
    if not text.strip() and not may_be_empty:
        raise BurnishError(f"{name} is empty; check that it was saved")
    return text


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BurnishError(f"{name} is not valid TOML: {error}; mend that line") from error


def read_config(file: Path) -> dict[str, Any]:
    return parse_toml(read_document(file, "config file", may_be_empty=True), str(file))


def _too_large(name: str, limit: int) -> BurnishError:
    return BurnishError(f"{name} is over the limit of {megabytes(limit)}; shorten it or split it")
