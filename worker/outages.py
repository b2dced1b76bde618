"""What becomes of an activity whose store is down or refuses it."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from adapters.environment import redact
from adapters.storage.store import Store, StoreDown, StoreFault, StoreRefused
from domain.run.spend import STORE_REFUSED

_ASK_EVERY_SECONDS = 1
_LEAST_SHARE = 0.02
"""Of a hold, because a store that can be read may still fail every write."""


class StoreOutages(Interceptor):
    def __init__(self, store: Store) -> None:
        self._store = store

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        store = self._store

        class Patient(ActivityInboundInterceptor):
            async def execute_activity(self, input: ExecuteActivityInput) -> Any:
                try:
                    return await self.next.execute_activity(input)
                except StoreRefused as fault:
                    raise ApplicationError(redact(str(fault)), type=STORE_REFUSED, non_retryable=True) from None
                except StoreDown as fault:
                    # At first another worker may do better. Later, attempts are held so that 100 last for days.
                    await _hold(store, (activity.info().attempt - 1) ** 2)
                    raise ApplicationError(redact(str(fault)), type="StoreDown") from None

        return Patient(next)


async def _hold(store: Store, seconds: float) -> None:
    """Until the store answers, or for so long."""
    began = time.monotonic()
    while time.monotonic() - began < seconds:
        asking = asyncio.create_task(asyncio.to_thread(_answers, store))
        while not asking.done():
            activity.heartbeat()
            await asyncio.sleep(_ASK_EVERY_SECONDS)
        if asking.result() and time.monotonic() - began > seconds * _LEAST_SHARE:
            return


def _answers(store: Store) -> bool:
    with suppress(StoreFault):
        store.get("probes/none")
        return True
    return False
