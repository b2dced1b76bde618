import asyncio
import os
import re
from typing import get_args

import anthropic
import pytest

from adapters.models import client
from adapters.models.faults import ModelFault, NeedsUser, Transient, WindowFull
from adapters.models.pricing import has_price
from cli.demo.messages import HttpError
from cli.demo.server import ScriptedServer
from domain.run.settings import DEFAULT_MODEL, RoleSettings, Settings


@pytest.fixture
def fault_for(monkeypatch):
    def ask(error):
        with ScriptedServer(lambda _: error) as server, pytest.raises(ModelFault) as raised:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
            client._client.cache_clear()
            asyncio.run(client.ask({"messages": [{"role": "user", "content": "Hi"}]}, RoleSettings(model="m"), 9))
        return raised.value

    return ask


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (HttpError(429, "rate_limit_error"), Transient),
        (HttpError(500, "api_error"), Transient),
        (HttpError(400, "api_error", headers={"x-should-retry": "true"}), Transient),
        (HttpError(500, "api_error", headers={"x-should-retry": "false"}), ModelFault),
        (HttpError(429, "rate_limit_error", error_code="enforced_spend_limit_reached"), NeedsUser),
        (HttpError(400, "invalid_request_error", "Your credit balance is too low"), NeedsUser),
        (HttpError(402, "billing_error"), NeedsUser),
        (HttpError(403, "permission_error"), NeedsUser),
        (HttpError(413, "request_too_large"), WindowFull),
        (HttpError(400, "invalid_request_error"), ModelFault),
    ],
)
def test_faults_are_sorted_by_what_to_do(fault_for, error, kind):
    assert type(fault_for(error)) is kind


def test_waits_grow_to_a_cap_unless_the_service_names_one(fault_for):
    assert fault_for(HttpError(429, "e", headers={"retry-after": "300"})).wait(1, longest=120) == 300
    unnamed = fault_for(HttpError(529, "e"))
    assert unnamed.wait(1, longest=120) <= 1 and 90 <= unnamed.wait(5000, longest=120) <= 120


def test_an_error_that_repeats_the_key_does_not_store_it(fault_for):
    key = os.environ["ANTHROPIC_API_KEY"]
    assert key not in str(fault_for(HttpError(401, "authentication_error", f"bad key {key}")))


def test_the_default_model_is_the_newest_sonnet_with_a_known_price():
    sonnets = [
        name
        for name in get_args(get_args(anthropic.types.Model)[0])
        if "sonnet" in name and has_price(name, Settings())
    ]
    assert max(sonnets, key=lambda name: list(map(int, re.findall(r"\d+", name)))) == DEFAULT_MODEL
