"""The adapters that the worker has chosen, as its activities find them."""

from contextvars import ContextVar
from dataclasses import dataclass

from temporalio import activity

from adapters.storage.runs import RunStore
from adapters.storage.store import Store


@dataclass(frozen=True)
class Adapters:
    store: Store


ADAPTERS: ContextVar[Adapters] = ContextVar("adapters")


def current_store() -> RunStore:
    return RunStore.of_workflow(activity.info().workflow_id or "", ADAPTERS.get().store)
