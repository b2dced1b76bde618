"""A Temporal server in one process. The SDK runs the real workflows, and chance picks what happens next."""

import asyncio
import dataclasses
import inspect
import uuid
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple, get_type_hints

from temporalio import workflow
from temporalio.api.common.v1 import Payloads
from temporalio.bridge.proto.workflow_activation import WorkflowActivation, WorkflowActivationJob
from temporalio.common import TypedSearchAttributes
from temporalio.worker import UnsandboxedWorkflowRunner, WorkflowInstanceDetails

from burnish.worker.payloads import CONVERTER
from burnish.worker.serving import DEFINITIONS

_PAYLOADS = CONVERTER.payload_converter
_DEFINITIONS = {one.name: one for one in map(workflow._Definition.must_from_class, DEFINITIONS)}
_AWAITED = {"schedule_activity", "start_child_workflow_execution", "signal_external_workflow_execution"}
_ANSWERS = {"resolve_activity", "resolve_child_workflow_execution", "resolve_signal_external_workflow"}


class ActivityFailed(Exception):
    """For good, with its retries used up."""


class Task(NamedTuple):
    """A workflow task, as a history holds it."""

    time: int
    jobs: list
    commands: list
    left_waiting: int
    """How many activities, children and signals it began without an answer from."""


class Execution:
    def __init__(self, name, kind, loop, parent=None, seq=0):
        self.name, self.kind, self.parent, self.seq = name, kind, parent, seq
        self.run_id, self.jobs, self.history, self.children = uuid.uuid4().hex, [], [], {}
        self.is_open, self.result, self.memo, self._waiting = True, None, None, 0
        self._instance = loop.run_until_complete(self._instantiate())

    async def _instantiate(self):
        info = dict.fromkeys(field.name for field in dataclasses.fields(workflow.Info)) | {
            "namespace": "default",
            "task_queue": "queue",
            "workflow_id": self.name,
            "workflow_type": self.kind,
            "run_id": self.name,
            "parent": self.parent and workflow.ParentInfo("default", self.parent.name, self.parent.name),
            "raw_memo": {},
            "search_attributes": {},
            "typed_search_attributes": TypedSearchAttributes.empty,
            "start_time": datetime.fromtimestamp(0, UTC),
        }
        details = WorkflowInstanceDetails(
            payload_converter_factory=lambda: _PAYLOADS,
            failure_converter_class=CONVERTER.failure_converter_class,
            interceptor_classes=[],
            defn=_DEFINITIONS[self.kind],
            info=workflow.Info(**info),
            randomness_seed=0,
            extern_functions={},
            disable_eager_activity_execution=True,
            worker_level_failure_exception_types=[],
            patch_activation_callback=None,
            last_completion_result=Payloads(),
            last_failure=None,
        )
        return UnsandboxedWorkflowRunner().create_instance(details)

    def tell(self, **job):
        if self.is_open:
            self.jobs.append(WorkflowActivationJob(**job))

    def signal(self, name, payloads):
        self.tell(signal_workflow={"signal_name": name, "input": payloads, "originating_event_id": 1})

    def work(self, time):
        jobs, self.jobs = self.jobs, []
        completion = self._instance.activate(WorkflowActivation(jobs=jobs, timestamp={"seconds": time}))
        failure = completion.failed.failure
        assert not completion.HasField("failed"), f"{self.name} is stuck: {failure.message}\n{failure.stack_trace}"
        commands = list(completion.successful.commands)
        self._waiting -= sum(job.WhichOneof("variant") in _ANSWERS for job in jobs)
        self.history.append(Task(time, jobs, commands, self._waiting))
        self._waiting += sum(command.WhichOneof("variant") in _AWAITED for command in commands)
        return commands

    def close(self):
        if self.is_open:
            self.is_open, self.jobs = False, []
            self._instance.activate(WorkflowActivation(jobs=[WorkflowActivationJob(remove_from_cache={})]))
            for child in self.children.values():
                child.close()

    def family(self):
        """It and all that it started, as far as they are open."""
        return [self, *(one for child in self.children.values() for one in child.family())] if self.is_open else []


class Server:
    """It holds one run. `activities` has a method for each activity, which is also told the workflow's id."""

    def __init__(self, chance, activities):
        self.chance, self.activities = chance, activities
        self.time, self.run = 0, None
        self._queue, self._loop = [], asyncio.new_event_loop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.run:
            self.run.close()
        self._loop.close()

    def start(self, name, kind, *arguments):
        self.begin(name, kind, _PAYLOADS.to_payloads(arguments))

    def begin(self, name, kind, payloads):
        self.run = Execution(name, kind, self._loop)
        self.run.tell(initialize_workflow={"arguments": payloads})

    def signal(self, name, *arguments):
        self.run.signal(name, _PAYLOADS.to_payloads(arguments))

    def progress(self, model):
        return _PAYLOADS.from_payload(self.run.memo, model)

    def result(self, model):
        return _PAYLOADS.from_payload(self.run.result, model)

    def terminate(self, child):
        child.close()
        failure = {"child_workflow_execution_failure_info": {}, "cause": {"terminated_failure_info": {}}}
        self._answer_parent(child, failed={"failure": failure})

    def reset(self):
        """Go on from a task that left nothing waiting, without the later signals. Returns that task's time."""
        old = self.run
        old.close()
        point = self.chance.choice([place for place, task in enumerate(old.history) if not task.left_waiting])
        self.run = Execution(old.name, old.kind, self._loop)
        for task in old.history[:point]:
            self.run.jobs = task.jobs
            assert self.run.work(task.time) == task.commands, f"{old.name} does not replay"
        self.run.jobs = list(old.history[point].jobs)
        return old.history[point].time

    def step(self):
        """False if nothing can happen until the user acts."""
        self._queue = [(execution, call) for execution, call in self._queue if execution.is_open]
        ready = [execution for execution in self.run.family() if execution.jobs]
        if not ready and not self._queue:
            return False
        self.time += 1
        if (chosen := self.chance.randrange(len(ready) + len(self._queue))) < len(self._queue):
            self._run_activity(*self._queue.pop(chosen))
        else:
            self.work(ready[chosen - len(self._queue)])
        return True

    def work(self, execution):
        for command in execution.work(self.time):
            kind = command.WhichOneof("variant")
            getattr(self, f"_on_{kind}")(execution, getattr(command, kind))

    def _run_activity(self, execution, call):
        activity = getattr(self.activities, call.activity_type)
        argument = _PAYLOADS.from_payload(call.arguments[0], _argument_type(activity.__func__))
        try:
            result = {"completed": {"result": _PAYLOADS.to_payload(activity(execution.name, argument))}}
        except ActivityFailed:
            result = {"failed": {"failure": {"activity_failure_info": {}, "cause": {"application_failure_info": {}}}}}
        execution.tell(resolve_activity={"seq": call.seq, "result": result})

    def _answer_parent(self, child, **result):
        child.parent.tell(resolve_child_workflow_execution={"seq": child.seq, "result": result})

    def _on_schedule_activity(self, execution, call):
        self._queue.append((execution, call))

    def _on_request_cancel_activity(self, execution, request):
        """Half of them finish all the same."""
        for place, (owner, call) in enumerate(self._queue):
            if owner is execution and call.seq == request.seq and self.chance.random() < 0.5:
                del self._queue[place]
                failure = {"activity_failure_info": {}, "cause": {"canceled_failure_info": {}}}
                execution.tell(resolve_activity={"seq": call.seq, "result": {"cancelled": {"failure": failure}}})
                return

    def _on_start_child_workflow_execution(self, execution, start):
        child = Execution(start.workflow_id, start.workflow_type, self._loop, execution, start.seq)
        child.tell(initialize_workflow={"arguments": start.input})
        execution.children[start.seq] = child
        execution.tell(resolve_child_workflow_execution_start={"seq": start.seq, "succeeded": {}})

    def _on_cancel_child_workflow_execution(self, execution, request):
        if child := execution.children.get(request.child_workflow_seq):  # Not one from before a reset.
            child.tell(cancel_workflow={})

    def _on_signal_external_workflow_execution(self, execution, signal):
        name = signal.child_workflow_id or signal.workflow_execution.workflow_id
        receiver = next((one for one in self.run.family() if one.name == name), None)
        if receiver:
            receiver.signal(signal.signal_name, signal.args)
        outcome = {} if receiver else {"failure": {"application_failure_info": {}}}
        execution.tell(resolve_signal_external_workflow={"seq": signal.seq, **outcome})

    def _on_modify_workflow_properties(self, execution, change):
        execution.memo = change.upserted_memo.fields["progress"]

    def _on_complete_workflow_execution(self, execution, completion):
        execution.result = completion.result
        execution.close()
        if execution.parent:
            self._answer_parent(execution, completed={"result": completion.result})

    def _on_set_patch_marker(self, execution, marker):
        pass


@cache
def _argument_type(method):
    return get_type_hints(method).get([*inspect.signature(method).parameters][-1])
