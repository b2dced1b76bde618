"""Temporal and a worker in this process, behind the SDK's real client. Workflows and activities are the real ones.

It has no histories, timeouts, task queues or payload codec: what rests on those is tested end to end.
"""

import asyncio
import dataclasses
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

from temporalio import activity
from temporalio.api.failure.v1 import Failure
from temporalio.client import WorkflowExecutionStatus
from temporalio.service import ConnectConfig, RPCError, RPCStatusCode, ServiceClient
from temporalio.testing import ActivityEnvironment

from burnish.activities.durable import ACTIVITIES, ADAPTERS
from burnish.worker.payloads import CONVERTER
from burnish.worker.serving import MAX_ACTIVITIES, default_adapters
from tests.support.contrary.server import Server

_PAYLOADS, _FAILURES = CONVERTER.payload_converter, CONVERTER.failure_converter
_ACTIVITIES = {name: activity._Definition.must_from_callable(one) for name, one in ACTIVITIES.items()}


class TemporalInProcess(ServiceClient):
    """One thread has all of the state and runs the workflows. Another has the activities' event loop."""

    worker_service_client = update_rpc_metadata = update_api_key = None

    def __init__(self):
        super().__init__(ConnectConfig(target_host="in-process"))
        self.runs, self.fault = {}, None
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(ThreadPoolExecutor(MAX_ACTIVITIES))
        self._workflows, self._worker = ThreadPoolExecutor(1), threading.Thread(target=self.loop.run_forever)

    def __enter__(self):
        self._worker.start()
        return self

    def __exit__(self, *_):
        self.change(lambda: [run.__exit__() for run in self.runs.values()]).exception()
        asyncio.run_coroutine_threadsafe(self._wind_up(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._worker.join()
        self.loop.close()
        self._workflows.shutdown()

    async def _wind_up(self):
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
        await self.loop.shutdown_asyncgens()
        await self.loop.shutdown_default_executor()

    async def connect(self, _config):
        return self

    def change(self, function, *arguments):
        """A future of the function's result, which is ready once every workflow has acted on what it did."""

        def change_and_settle():
            result = function(*arguments)
            try:
                for run in self.runs.values():
                    run.settle()
            except Exception as fault:  # Temporal would retry the task for ever. Here the next call fails the test.
                self.fault = self.fault or fault
            if self.fault:
                raise self.fault
            return result

        return self._workflows.submit(change_and_settle)

    def execution(self, workflow_id, *, must_be_open=False):
        run = self.runs.get(workflow_id.partition("/")[0])
        executions = [*run.run.family(), *([] if must_be_open else [run.run])] if run else []
        if found := next((one for one in executions if one.name == workflow_id), None):
            return run, found
        raise RPCError(f"workflow not found for ID: {workflow_id}", RPCStatusCode.NOT_FOUND, b"")

    async def _rpc_call(self, rpc, req, resp_type, **_):
        return resp_type(**await asyncio.wrap_future(self.change(getattr(self, f"_{rpc}"), req)) or {})

    def _describe_namespace(self, _):
        pass

    def _describe_task_queue(self, _):
        return {"pollers": [{"last_access_time": {"seconds": int(time.time())}}]}

    def _start_workflow_execution(self, request):
        run = self.runs[request.workflow_id] = _Run(self, default_adapters(request.workflow_id))
        run.begin(request.workflow_id, request.workflow_type.name, request.input.payloads)
        return {"run_id": run.run.run_id, "started": True}

    def _signal_workflow_execution(self, request):
        _, execution = self.execution(request.workflow_execution.workflow_id, must_be_open=True)
        execution.signal(request.signal_name, request.input.payloads)

    def _request_cancel_workflow_execution(self, request):
        _, execution = self.execution(request.workflow_execution.workflow_id, must_be_open=True)
        execution.tell(cancel_workflow={})

    def _terminate_workflow_execution(self, request):
        run, execution = self.execution(request.workflow_execution.workflow_id, must_be_open=True)
        if execution.parent:
            run.terminate(execution)
        else:
            run.why_terminated = request.reason
            execution.close()

    def _get_workflow_execution_history_reverse(self, request):
        run, _ = self.execution(request.execution.workflow_id)
        ending = {"workflow_execution_terminated_event_attributes": {"reason": run.why_terminated}}
        return {"history": {"events": [] if run.why_terminated is None else [ending]}}

    def _describe_workflow_execution(self, request):
        run, execution = self.execution(request.execution.workflow_id)
        ended = WorkflowExecutionStatus.TERMINATED if execution.result is None else WorkflowExecutionStatus.COMPLETED
        return {
            "workflow_execution_info": {
                "execution": {"workflow_id": execution.name, "run_id": execution.run_id},
                "type": {"name": execution.kind},
                "status": WorkflowExecutionStatus.RUNNING if execution.is_open else ended,
                "memo": {"fields": {"progress": execution.memo} if execution.memo else {}},
            },
            "pending_children": [
                {"workflow_id": child.name, "workflow_type_name": child.kind}
                for child in execution.children.values()
                if child.is_open
            ],
            "pending_activities": [one.pending for one in run.under_way if one.execution is execution],
        }


class _Run(Server):
    def __init__(self, temporal, adapters):
        super().__init__(chance=None, activities=None)
        self.temporal, self.adapters = temporal, adapters
        self.under_way, self.why_terminated = [], None

    def settle(self):
        self.time = int(time.time())
        while ready := [execution for execution in self.run.family() if execution.jobs]:
            self.work(ready[0])
        for orphan in [one for one in self.under_way if not one.execution.is_open]:
            self.under_way.remove(orphan)
            orphan.cancel()

    def _on_schedule_activity(self, execution, call):
        self.under_way.append(started := _Activity(execution, call, self.temporal.loop))

        def resolve(ending):
            if started in self.under_way:
                self.under_way.remove(started)
                execution.tell(resolve_activity={"seq": call.seq, "result": ending})

        async def work():
            ADAPTERS.set(self.adapters)
            self.temporal.change(resolve, await started.until_it_ends())

        asyncio.run_coroutine_threadsafe(work(), started.loop)

    def _on_request_cancel_activity(self, execution, request):
        for one in self.under_way:
            if one.execution is execution and one.call.seq == request.seq:
                one.cancel()


class _Activity:
    def __init__(self, execution, call, loop):
        self.execution, self.call, self.loop, self.pending = execution, call, loop, {"attempt": 1}
        self._environment, self._cancelled = ActivityEnvironment(), asyncio.Event()

    def cancel(self):
        self.loop.call_soon_threadsafe(self._environment.cancel)
        self.loop.call_soon_threadsafe(self._cancelled.set)

    async def until_it_ends(self):
        """What the workflow is told, after as many attempts as its policy allows."""
        policy = self.call.retry_policy
        while not self._cancelled.is_set():
            attempt = self.pending["attempt"]
            try:
                return {"completed": {"result": _PAYLOADS.to_payload(await self._attempt(attempt))}}
            except asyncio.CancelledError:
                break
            except Exception as error:
                _FAILURES.to_failure(error, _PAYLOADS, cause := Failure())
            how = cause.application_failure_info
            if how.non_retryable or attempt == policy.maximum_attempts:
                return {"failed": {"failure": {"activity_failure_info": {}, "cause": cause}}}
            delay = (
                how.next_retry_delay if how.HasField("next_retry_delay") else policy.initial_interval
            ).ToTimedelta()
            due = datetime.now(UTC) + delay
            self.pending = {"attempt": attempt + 1, "last_failure": cause, "next_attempt_schedule_time": due}
            with suppress(TimeoutError):
                await asyncio.wait_for(self._cancelled.wait(), delay.total_seconds())
        return {"cancelled": {"failure": {"activity_failure_info": {}, "cause": {"canceled_failure_info": {}}}}}

    async def _attempt(self, number):
        definition = _ACTIVITIES[self.call.activity_type]
        self._environment.info = dataclasses.replace(
            self._environment.info,
            activity_id=self.call.activity_id,
            attempt=number,
            workflow_id=self.execution.name,
            workflow_run_id=self.execution.run_id,
        )
        arguments = _PAYLOADS.from_payloads(self.call.arguments, definition.arg_types)
        return await self._environment.run(definition.fn, *arguments)
