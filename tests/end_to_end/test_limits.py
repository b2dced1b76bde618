"""Temporal's limits on a history and on a payload."""

import asyncio
import itertools
import json

import pytest
from temporalio.testing import WorkflowEnvironment

from burnish.store.home import TEMPORAL, find_program
from tests.support.cast import attempts, finding, findings, notes, write
from tests.support.messages import call


@pytest.fixture
def server_of_short_histories():
    """It ends a workflow at 200 events, so 20 commands meet what a thousand would."""
    limits = ("limit.historyCount.suggestContinueAsNew=100", "limit.historyCount.error=200")
    flags = [word for limit in limits for word in ("--dynamic-config-value", limit)]
    program = str(find_program(*TEMPORAL))
    server = asyncio.run(WorkflowEnvironment.start_local(dev_server_existing_path=program, dev_server_extra_args=flags))
    yield server.client.service_client.config.target_host
    asyncio.run(server.shutdown())


def test_an_agent_outlasts_the_limit_on_a_history_and_its_own_window(alone, repo, server_of_short_histories):
    pairs = ([call("read_file", path="app.py", limit=n), call("run", command=f"true {n}")] for n in range(1, 21))
    steps = itertools.chain.from_iterable(pairs)
    cast = alone.cast(notes=attempts(write("first.txt", "1"), *steps, write("last.txt", "2"), notes()))
    env = {"TEMPORAL_ADDRESS": server_of_short_histories, "BURNISH_CONTEXT_WINDOW": "4000"}

    result = alone.edit("--max-turns", 43, env=env)

    assert result.code == 0 and result["usage"]["by_role"]["implementer"]["calls"] == 43, result
    assert {"first.txt", "last.txt"} <= set(repo.files(result["branch"]))
    assert len([request for request in cast.of("notes") if request.turn == 0]) > 1, "it never handed over"


def test_more_findings_than_fit_in_a_payload_do_not_stop_the_run(burnish, a_change):
    numbers = itertools.count()

    def many(_):
        return findings(*(finding("x" * 9000, f"{next(numbers)}.py", "nit") for _ in range(25)))

    burnish.cast(findings=many)
    result = burnish.json("review-loop")
    assert result.code == 0 and len(json.dumps(result["findings"])) > 2 * 1024 * 1024
