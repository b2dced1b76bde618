"""OpenTelemetry traces, exported by OTLP when an endpoint is set and costing nothing when none is."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from temporalio.client import Interceptor

_LAST_CHANCE_SECONDS = 0.5


@contextmanager
def tracing(span_name: str | None = None) -> Iterator[list[Interceptor]]:
    """The interceptors that carry a trace through Temporal. With a name, the block is the root of a new trace."""
    if not (os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")):
        yield []
        return

    import logging

    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from temporalio.contrib.opentelemetry import TracingInterceptor

    if span_name:  # A command's output is for its user. A worker's log is the place for a collector's troubles.
        logging.getLogger("opentelemetry").setLevel(logging.CRITICAL)
    resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "burnish")})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    try:
        if span_name:
            with provider.get_tracer("burnish").start_as_current_span(span_name):
                yield [TracingInterceptor(provider.get_tracer("burnish"))]
        else:
            trace.set_tracer_provider(provider)  # The model SDK finds it there, and adds the GenAI spans.
            yield [TracingInterceptor()]
    finally:
        # The exporter retries for many seconds, and a dead collector must not hold anything up.
        flush = threading.Thread(target=provider.shutdown, daemon=True)
        flush.start()
        flush.join(_LAST_CHANCE_SECONDS)
