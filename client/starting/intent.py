"""What a change is for, as far as anyone has said."""

from contextlib import suppress

from adapters.documents import within_limit
from adapters.git import history
from adapters.git.clone import Clone
from adapters.sources.tickets import load_ticket
from client.describing import COMMIT_LABEL, task_of
from client.lookup import find_run
from client.starting.target import Target
from domain.content.sizes import COMMIT_MESSAGE_BYTES, COMMIT_MESSAGES
from domain.content.text import storable
from domain.errors import BurnishError
from domain.review.details import ReviewResult
from domain.run import TreeId


def stated_intent(text: str | None, ticket: str | None) -> str:
    if text is not None and not text.strip():
        raise BurnishError("--intent is empty; say what the change is for")
    said = [within_limit(storable(text), "--intent")] if text else []
    return "\n\n".join(one.strip() for one in [*said, *([load_ticket(ticket)] if ticket is not None else [])])


def whole_intent(clone: Clone, target: Target, stated: str) -> str:
    inherited = _of_the_earlier_run(target)
    messages = [message for message in _commit_messages(clone, target.base, target.head) if message not in inherited]
    said = ["" if stated in inherited else stated, inherited, *(COMMIT_LABEL + one for one in messages)]
    return "\n\n".join(filter(None, said))


def _of_the_earlier_run(target: Target) -> str:
    if target.earlier:
        store = find_run(target.earlier.id)
        outcome = store.outcome()
        if outcome and (review := ReviewResult.within(outcome.details)) and review.intent:
            with suppress(BurnishError):  # Its texts may have been freed.
                return store.get(review.intent)
        return task_of(store) or ""
    return ""


def _commit_messages(clone: Clone, base: str, head: str) -> list[str]:
    """Those of the change, oldest first. An earlier run's base is a tree, which may be that of no commit."""
    since = history.commit_with(clone, TreeId(base), head) if clone.tree_of(base) == base else base
    entries = history.log(clone, head, since=since, most=COMMIT_MESSAGES) if since else []
    return [entry.message.strip()[:COMMIT_MESSAGE_BYTES] for entry in reversed(entries)]
