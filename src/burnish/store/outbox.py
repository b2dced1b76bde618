"""Files for the checkout, which a worker leaves in the bucket for a command to collect."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from burnish.store.runs import RunStore

_OUTBOX = "outbox"


class Posted(BaseModel):
    path: Path
    """On the machine that started the run."""
    text: str


def post(store: RunStore, files: Mapping[Path, str]) -> bool:
    """False if another run has taken one of the names. Only the bucket can tell, as the folder is out of sight."""
    for path in files:
        if store.shared.put_if_absent(f"file-names/{_name(path)}", store.id.encode()) != store.id.encode():
            return False
    for path, text in files.items():
        store.write(f"{_OUTBOX}/{_name(path)}", Posted(path=path, text=text).model_dump_json())
    return True


def posted_names(store: RunStore) -> list[str]:
    return store.names(_OUTBOX)


def posted(store: RunStore, name: str) -> Posted:
    return Posted.model_validate_json(store.require(f"{_OUTBOX}/{name}"))


def _name(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:32]
