"""Adding to the task of an open run. A note goes through the store, which a stranger on Temporal cannot write."""

import json
from datetime import UTC, datetime

from adapters.storage.runs import REQUEST, RunStore
from client.inspection import view_of
from domain.errors import BurnishError
from domain.run.notes import Note, note_text
from domain.run.view import RunView


def send_note(store: RunStore, text: str) -> RunView:
    note, view = Note(text=note_text(text), sent=datetime.now(UTC)), view_of(store)
    go_on = f'"burnish continue {store.id} TEXT" takes it from there'
    if view.status.is_open and json.loads(store.read(REQUEST) or "{}").get("fix") is False:
        raise BurnishError(f"{store.id} only reports, so no agent of it takes notes; once it has ended, {go_on}")
    if not view.status.is_open or not store.notes.add(note):
        raise BurnishError(f"{store.id} has ended, so nothing was sent; {go_on}")
    return view.model_copy(update={"notes": store.notes.all()})
