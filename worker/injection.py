"""Giving every activity the adapters that its worker was built with."""

from typing import Any

from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from activities.injected import ADAPTERS, Adapters


class Injection(Interceptor):
    def __init__(self, adapters: Adapters) -> None:
        self._adapters = adapters

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        adapters = self._adapters

        class WithAdapters(ActivityInboundInterceptor):
            async def execute_activity(self, input: ExecuteActivityInput) -> Any:
                ADAPTERS.set(adapters)
                return await self.next.execute_activity(input)

        return WithAdapters(next)
