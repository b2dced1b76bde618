"""What the first release left out when a review loop went on from another run."""

from burnish.activities.durable import current_store, durable_in_thread
from burnish.store.runs import RunStore


@durable_in_thread("find_earlier_verify")
def find_earlier_verify(before_applying: list[str]) -> str | None:
    """That of the edit which the loop follows. Only its `burnish apply RUN` commands name the runs before it."""
    runs = (RunStore(command.split()[-1], current_store().shared) for command in before_applying)
    edits = (run.record for run in runs if run.exists and run.record.workflow in ("ReviewedEdit", "Deliver"))
    return next((edit.settings.verify for edit in edits), None)
