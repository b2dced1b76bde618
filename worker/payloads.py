"""Payloads that stay in their run's folder, of which history gets only a note.

Those are the large ones, past which a workflow is stuck or terminated, and all of a sealed run. A run is sealed where
other users can reach the embedded server. They can neither read its folder nor write what a note could name.
"""

import asyncio
import dataclasses
import json
import re
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from temporalio import client, worker, workflow
from temporalio.api.common.v1 import Payload
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.converter import (
    DefaultFailureConverterWithEncodedAttributes,
    PayloadCodec,
    SerializationContext,
    WithSerializationContext,
)

from burnish.errors import BurnishError
from burnish.store.base import StoreDown
from burnish.store.home import run_folder, write_once
from burnish.store.runs import RunStore

In = TypeVar("In")
Out = TypeVar("Out")

_TRIES_WHILE_DOWN = 10
_INLINE_BYTES = 128 * 1024
_MARK = "burnish-stored"
_STORED = re.compile(r"[^./][^/]*/[0-9a-f]{32}")
_NOTHING = Payload(metadata={"encoding": b"binary/null"})


def seal(run: str) -> None:
    write_once(run_folder(run) / "sealed", "")


def is_sealed(workflow_id: str | None) -> bool:
    return bool(workflow_id) and (run_folder(str(workflow_id).partition("/")[0]) / "sealed").exists()


class StoreLargePayloads(PayloadCodec, WithSerializationContext):
    def __init__(self, workflow_id: str | None = None) -> None:
        self._workflow_id = workflow_id

    def with_context(self, context: SerializationContext) -> "StoreLargePayloads":
        return StoreLargePayloads(getattr(context, "workflow_id", None))

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await self._encode(payload) for payload in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        forged = _NOTHING if is_sealed(self._workflow_id) else None
        return [await _patiently(_fetched, one) if _MARK in one.metadata else forged or one for one in payloads]

    async def _encode(self, payload: Payload) -> Payload:
        encoding = payload.metadata["encoding"]
        if is_sealed(self._workflow_id) and encoding != b"json/plain":  # The Web UI's page of the run is one.
            return _NOTHING
        if not (is_sealed(self._workflow_id) or (len(payload.data) > _INLINE_BYTES and encoding == b"json/plain")):
            return payload
        store = RunStore.of_workflow(self._workflow_id or "")
        if not store.id or not await _patiently(lambda run: run.exists, store):  # Only a run gets room in the store.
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
SEALED_CONVERTER = dataclasses.replace(CONVERTER, failure_converter_class=DefaultFailureConverterWithEncodedAttributes)


class SealedSignals(client.Interceptor, worker.Interceptor):
    """A sealed run's signal ends with a stamp. It is good for one workflow and one time, as anyone can copy a note."""

    def intercept_client(self, next: client.OutboundInterceptor) -> client.OutboundInterceptor:
        class Stamping(client.OutboundInterceptor):
            async def signal_workflow(self, input: client.SignalWorkflowInput) -> None:
                await self.next.signal_workflow(_stamped(input, input.id, secrets.token_hex))

        return Stamping(next)

    def workflow_interceptor_class(self, _: object) -> type[worker.WorkflowInboundInterceptor]:
        return _CheckingStamps


class _CheckingStamps(worker.WorkflowInboundInterceptor):
    def init(self, outbound: worker.WorkflowOutboundInterceptor) -> None:
        self._used: set[str] = set()
        self.next.init(_Stamping(outbound))

    async def handle_signal(self, input: worker.HandleSignalInput) -> None:
        if not is_sealed(own := workflow.info().workflow_id):
            return await self.next.handle_signal(input)
        *input.args, stamp = input.args or [None]
        if isinstance(stamp, str) and stamp.startswith(f"stamp {own} ") and stamp not in self._used:
            self._used.add(stamp)
            await self.next.handle_signal(input)
        return None


class _Stamping(worker.WorkflowOutboundInterceptor):
    async def signal_child_workflow(self, input: worker.SignalChildWorkflowInput) -> None:
        await self.next.signal_child_workflow(_stamped(input, input.child_workflow_id, workflow.uuid4))

    async def signal_external_workflow(self, input: worker.SignalExternalWorkflowInput) -> None:
        await self.next.signal_external_workflow(_stamped(input, input.workflow_id, workflow.uuid4))


def _stamped(signal: Any, to: str, unique: Callable[[], object]) -> Any:
    return dataclasses.replace(signal, args=[*signal.args, f"stamp {to} {unique()}"]) if is_sealed(to) else signal
