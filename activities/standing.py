"""Keeping what a run has found so far, since one that is terminated cannot say it at its end."""

from typing import Any

from pydantic import BaseModel

from activities.durable import durable_in_thread
from activities.injected import current_store
from adapters.storage.runs import RunStore
from domain.run.details import Details

_STANDING = "standing.json"


class Standing(BaseModel):
    details: Details = Details()
    sections: dict[str, dict[str, Any]] = {}


def standing_of(store: RunStore) -> Standing:
    return store.read_model(_STANDING, Standing) or Standing()


@durable_in_thread("keep_standing")
def keep_standing(new: Standing) -> None:
    """A stage adds to what the stages before it have kept."""
    store = current_store()
    old = standing_of(store)
    both = Standing(details=old.details | new.details, sections=old.sections | new.sections)
    store.write(_STANDING, both.model_dump_json())
