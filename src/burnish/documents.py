"""Reading text as people save it."""

from pathlib import Path

from burnish.content.sizes import DOCUMENT_BYTES, megabytes
from burnish.errors import BurnishError

_ENCODINGS = ("utf-8", "cp1252", "utf-16le", "utf-16be")


def decode_document(data: bytes, name: str, limit: int = DOCUMENT_BYTES) -> str:
    from bs4.dammit import UnicodeDammit

    if not data:  # The library would log that it cannot decode it.
        return ""
    decoded = UnicodeDammit(data, user_encodings=_ENCODINGS[:2])
    text = decoded.unicode_markup or ""
    if (text and decoded.original_encoding not in _ENCODINGS) or "\0" in text or text.startswith(("%PDF-", "{\\rtf")):
        raise BurnishError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252; save it as plain text in UTF-8")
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


def _too_large(name: str, limit: int) -> BurnishError:
    return BurnishError(f"{name} is over the limit of {megabytes(limit)}; shorten it or split it")
