"""An open run's saved state, from which it is delivered if it ends without saying how far it got."""

import json
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import ValidationError

from burnish.content.ids import TreeId
from burnish.core.progress import Progress
from burnish.core.view import AgentStatus
from burnish.store.runs import RunStore

_STATE = "state.json"


class _Saved(Progress, frozen=True):
    saved: datetime = datetime.min.replace(tzinfo=UTC)


def saved_state(store: RunStore) -> _Saved:
    return store.read_model(_STATE, _Saved) or _of_the_second_release(store)


def add_to_state(store: RunStore, news: Progress) -> None:
    state = _Saved(**dict(news.over(saved_state(store))), saved=datetime.now(UTC))
    store.write(_STATE, state.model_dump_json())


def _of_the_second_release(store: RunStore) -> _Saved:
    """It kept findings, visits and a command's tree apart. The next save writes them as one."""
    found, visited, made = (
        json.loads(store.read(f"{name}.json") or "{}") for name in ("standing", "bookmark", "command")
    )
    state = _Saved.model_validate(found | ({"tree": made["tree"], "saved": made["started"]} if made else {}))
    state.details.update({"visits": visited["visits"]} if visited else {})
    return state


def agent_statuses(store: RunStore) -> list[AgentStatus]:
    found = []
    for name in store.names("agents"):
        with suppress(ValidationError):  # It is written without waiting for the disk.
            found.append(store.read_model(f"agents/{name}/status.json", AgentStatus))
    return sorted(filter(None, found), key=lambda agent: agent.started)


def latest_tree(store: RunStore) -> TreeId:
    """An open run's work so far: whatever changes files works alone, and starts from the last one's tree."""
    state = saved_state(store)
    since = [agent.tree for agent in agent_statuses(store) if agent.started > state.saved or not state.tree]
    return since[-1] if since else state.tree or store.record.starting_tree
