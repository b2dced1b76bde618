"""Finding out whether the user has added to the task."""

from activities.durable import durable_in_thread
from activities.injected import current_store


@durable_in_thread("count_notes")
def count_notes(is_last_look: bool) -> int:
    notes = current_store().notes
    return notes.seal() if is_last_look else notes.count()
