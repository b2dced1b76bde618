"""Reading text as people save it."""

from pathlib import Path

from charset_normalizer import from_bytes

from domain.content.sizes import DOCUMENT_BYTES, megabytes
from domain.errors import BurnishError


def decode_document(data: bytes, name: str) -> str:
    # The threshold is for telling text from noise, and would turn away tables and code.
    decoded = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100).best()
    if decoded is None or "\0" in (text := str(decoded)) or text.startswith(("%PDF-", "{\\rtf")):
        raise BurnishError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252; save it as plain text in UTF-8")
    return within_limit(text.replace("\r\n", "\n").replace("\r", "\n"), name)


def within_limit(text: str, name: str) -> str:
    if len(text.encode()) > DOCUMENT_BYTES:
        raise _too_large(name)
    return text


def read_document(path: Path, kind: str, *, may_be_empty: bool = False) -> str:
    name = f"the {kind} {path}"
    most = 2 * DOCUMENT_BYTES + 2  # The limit is on the text, which UTF-16 saves in twice the bytes.
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise BurnishError(f"cannot read {name}: {error.strerror}; check the path") from error
    if len(data) > most:
        raise _too_large(name)
    text = decode_document(data, name)
    if not text.strip() and not may_be_empty:
        raise BurnishError(f"{name} is empty; check that it was saved")
    return text


def _too_large(name: str) -> BurnishError:
    return BurnishError(f"{name} is over the limit of {megabytes(DOCUMENT_BYTES)}; shorten it or split it")
