"""The adapters that the worker has chosen, as its activities find them."""

from contextvars import ContextVar
from dataclasses import dataclass

from temporalio import activity

from adapters.environment import hide_keys_of
from adapters.models.backend import ModelBackend
from adapters.storage.runs import RunStore
from adapters.storage.store import Store


@dataclass(frozen=True)
class Adapters:
    store: Store
    models: ModelBackend


ADAPTERS: ContextVar[Adapters] = ContextVar("adapters")
ACTIVITYS_STORE: ContextVar[RunStore] = ContextVar("store")
"""Set where an activity must use one and the same throughout."""


def current_store() -> RunStore:
    store = ACTIVITYS_STORE.get(None) or RunStore.of_workflow(activity.info().workflow_id or "", ADAPTERS.get().store)
    hide_keys_of(store.record.settings)
    return store
