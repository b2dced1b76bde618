import socket

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.cast import plan_review, question
from tests.support.rig import wait_for


def spans_in(collector):
    exports = [ExportTraceServiceRequest.FromString(body) for body in collector.posted]
    return [
        span for export in exports for one in export.resource_spans for scope in one.scope_spans for span in scope.spans
    ]


def test_a_run_is_one_trace_without_prompts_and_a_replay_adds_nothing(burnish, sites):
    collector = sites()
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
        "OTEL_BSP_SCHEDULE_DELAY": "100",
        "ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE": "content",
        "BURNISH_TASK_QUEUE": None,
    }
    cast = burnish.cast(plan_review=plan_review(question("layout")))
    run = burnish.json("refine-plan", "plan.md", "ticket.md", env=env)["run"]
    first = burnish.own_worker(run)
    first.terminate()
    wait_for(lambda: not burnish.own_worker(run))
    assert burnish.json("answer", run, "C1=THE ANSWER", env=env).code == 0
    wait_for(lambda: not burnish.own_worker(run))

    spans = spans_in(collector)
    names = [span.name for span in spans]
    assert len({span.trace_id for span in spans}) == 1
    for once in ("burnish RefinePlan", "RunWorkflow:RefinePlan", "StartActivity:write_review", "RunActivity:deliver"):
        assert names.count(once) == 1
    attributes = [{one.key: one.value for one in span.attributes} for span in spans]
    calls = [one for one in attributes if "gen_ai.request.model" in one]
    assert len(calls) == len(cast.requests) == 3
    assert all(one["gen_ai.request.model"].string_value == "claude-sonnet-5-5" for one in calls)
    assert all(one["gen_ai.usage.input_tokens"].int_value > 0 for one in calls)
    assert not any(
        word in b"".join(collector.posted) for word in (b"THE TICKET", b"THE ANSWER", b"Greet", b"scripted-key")
    )


def test_a_collector_that_never_answers_holds_nothing_up(burnish):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        # An export would outlast the test's own time limit, so passing shows that nothing waited for one.
        env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint,
            "OTEL_EXPORTER_OTLP_TIMEOUT": "3000",
            "BURNISH_TASK_QUEUE": None,
        }
        result = burnish.edit(env=env)
        assert result.code == 0
        wait_for(lambda: not burnish.own_worker(result["run"]))
