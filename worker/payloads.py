"""Keeping every payload far below Temporal's limits, past which a workflow is stuck or terminated."""

import asyncio
import dataclasses
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from temporalio.api.common.v1 import Payload
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.converter import PayloadCodec, SerializationContext, WithSerializationContext

from burnish.errors import BurnishError
from burnish.store.base import StoreDown
from burnish.store.runs import RunStore

In = TypeVar("In")
Out = TypeVar("Out")

_TRIES_WHILE_DOWN = 10
_INLINE_BYTES = 128 * 1024
_MARK = "burnish-stored"
_STORED = re.compile(r"[^./][^/]*/[0-9a-f]{32}")


class StoreLargePayloads(PayloadCodec, WithSerializationContext):
    """A large JSON payload goes into its run's folder, and history gets a note of where. All else stays readable."""

    def __init__(self, workflow_id: str | None = None) -> None:
        self._workflow_id = workflow_id

    def with_context(self, context: SerializationContext) -> "StoreLargePayloads":
        return StoreLargePayloads(getattr(context, "workflow_id", None))

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await self._encode(payload) for payload in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await _patiently(_fetched, one) if _MARK in one.metadata else one for one in payloads]

    async def _encode(self, payload: Payload) -> Payload:
        if len(payload.data) <= _INLINE_BYTES or not self._workflow_id or payload.metadata["encoding"] != b"json/plain":
            return payload
        store = RunStore.of_workflow(self._workflow_id)
        if not await _patiently(
            lambda run: run.exists, store
        ):  # The workflow is no run's, and gets no room in the store.
            return payload
        note = {"run": store.id, "blob": await _patiently(store.put, payload.data.decode())}
        return Payload(metadata={"encoding": b"json/plain", _MARK: b"1"}, data=json.dumps(note).encode())


async def _patiently(use_store: Callable[[In], Out], argument: In) -> Out:
    """Payloads are converted outside an activity's own handling of an outage, where a failure is retried at once."""
    for _ in range(_TRIES_WHILE_DOWN):
        with suppress(StoreDown):
            return await asyncio.to_thread(use_store, argument)
        await asyncio.sleep(1)
    return await asyncio.to_thread(use_store, argument)


def _fetched(payload: Payload) -> Payload:
    note = json.loads(payload.data)
    if not _STORED.fullmatch(f"{note['run']}/{note['blob']}"):  # Whoever can reach Temporal can write a note.
        raise BurnishError("a payload names something other than a stored text")
    return Payload(metadata={"encoding": b"json/plain"}, data=RunStore(note["run"]).get(note["blob"]).encode())


CONVERTER = dataclasses.replace(pydantic_data_converter, payload_codec=StoreLargePayloads())
