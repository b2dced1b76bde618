"""What differs between Claude's models and between those who serve them."""

import pytest

from tests.support.cast import finding, findings, notes, turns
from tests.support.messages import HttpError, Reply
from tests.support.talk import READ


def extras_in(request):
    return request.sent.get("thinking"), {tool.get("eager_input_streaming") for tool in request.sent["tools"]}


@pytest.mark.parametrize(
    ("kind", "model", "thinks", "is_eager"),
    [
        ("anthropic", "claude-sonnet-5-5", True, True),
        ("anthropic", "claude-haiku-4-5", False, True),
        ("foundry", "our-deployment", True, True),
        ("vertex", "claude-opus-4-6", True, True),
        ("bedrock", "claude-sonnet-4-5", False, None),
    ],
)
def test_a_model_at_work_is_asked_to_show_it_where_it_can(talk, kind, model, thinks, is_eager):
    agent = talk(notes(), kind, model=model)
    agent.finish()
    assert extras_in(agent.requests[0]) == (
        {"type": "adaptive", "display": "summarized"} if thinks else None,
        {is_eager},
    )


def test_a_field_that_a_gateway_refuses_is_left_out_from_then_on(talk):
    refusal = HttpError(400, "invalid_request_error", "tools.0.custom.eager_input_streaming: not permitted")
    agent = talk(lambda request: refusal if True in extras_in(request)[1] else turns(READ, notes()))
    assert agent.attempt().submission and len(agent.requests) == 3


def test_half_of_a_tools_input_is_never_taken_for_the_whole(talk, provider_server):
    def cut_short(events):
        last = [event for event in events if "partial_json" in event.get("delta", {})][-1]["delta"]
        last["partial_json"] = last["partial_json"][:-2]
        return events

    provider_server.quirk = cut_short
    assert talk(findings(finding("one")), role="reviewer").finish().submission is None


@pytest.mark.parametrize(
    ("model", "served_as"),
    [
        ("claude-haiku-4-5", "claude-haiku-4-5-20251001-v1:0"),
        ("claude-haiku-4-5-20251001", "claude-haiku-4-5-20251001-v1:0"),
        ("claude-opus-4-6", "claude-opus-4-6-v1"),
        ("claude-sonnet-4-6", "claude-sonnet-4-6"),
        ("claude-sonnet-5-5", "claude-sonnet-5-5"),
    ],
)
def test_bedrock_gets_its_own_id_for_a_model_which_has_a_price(talk, model, served_as):
    agent = talk(notes(), "bedrock", model=model)
    assert agent.finish().submission and agent.charges[0].cost_usd > 0
    assert agent.requests[0].body["model"] == f"us.anthropic.{served_as}"


def test_bedrocks_quota_is_spared_until_a_reply_needs_the_room(talk):
    agent = talk(turns(Reply([READ], "max_tokens"), notes()), "bedrock")
    agent.finish()
    assert [request.sent["max_tokens"] for request in agent.requests] == [32_000, 128_000]


@pytest.mark.parametrize(
    ("model", "tokens"),
    [
        ("claude-sonnet-5-5", 128_000),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 64_000),
        ("my-deployment", 32_000),
    ],
)
def test_the_output_limit_is_the_models_own(talk, model, tokens):
    agent = talk(READ, model=model)
    agent.attempt(goes_on=False)
    assert agent.requests[0].body["max_tokens"] == tokens
