import asyncio
import os

import pytest

from adapters.models.backend import Meter
from adapters.models.faults import ModelFault, NeedsUser, Transient, WindowFull
from adapters.models.providers import Providers
from cli.demo.messages import HttpError
from cli.demo.server import ScriptedServer
from domain.agent.messages import Message, text_block
from domain.models import choose_model
from domain.run.settings import Settings


@pytest.fixture
def fault_for(monkeypatch):
    def ask(error):
        system = Message(parent=None, role="system", content=[text_block("Hi")], tools=[])
        messages = [system, Message(parent=None, role="user", content=[text_block("Hi")])]
        with ScriptedServer(lambda _: error) as server, pytest.raises(ModelFault) as raised:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
            asyncio.run(Providers().ask(choose_model(Settings(), ""), messages, Meter()))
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
