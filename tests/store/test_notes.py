from datetime import UTC, datetime

import pytest

from burnish.core.record import MOST_NOTES, Note
from burnish.errors import BurnishError
from burnish.store.runs import RunStore


def note():
    return Note(text="the same words", sent=datetime.now(UTC))


def test_a_note_is_either_counted_at_the_end_or_refused():
    notes = RunStore("run").notes
    assert (notes.add(note()), notes.add(note()), notes.seal(), notes.add(note()), notes.seal()) == (1, 1, 2, 0, 2)


def test_a_run_that_is_reset_takes_notes_again_and_is_no_longer_cancelled():
    store = RunStore("run")
    store.notes.seal()
    store.mark("cancelled")
    store.reopen()
    assert store.notes.add(note()) and not store.has_mark("cancelled")


def test_there_is_a_limit():
    notes = RunStore("run").notes
    with pytest.raises(BurnishError, match=f"{MOST_NOTES} notes"):
        while notes.add(note()):
            pass
