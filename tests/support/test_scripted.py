import json

import pytest

from tests.support.messages import Request
from tests.support.scripted import PromptCache, faults_in

CACHED = {"cache_control": {"type": "ephemeral"}}
ASK = {"role": "user", "content": "Hi"}


def request(*messages, **body):
    return Request(json.dumps({"model": "m", "messages": messages, **body}).encode(), "key")


def says(role, *blocks):
    return {"role": role, "content": blocks}


def text(words, **more):
    return {"type": "text", "text": words, **more}


def used(name):
    use, result = (
        {"type": "tool_use", "id": name, "name": "t", "input": {}},
        {"type": "tool_result", "tool_use_id": name},
    )
    return says("assistant", use), says("user", result)


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (request(ASK, used("a")[0], ASK), "tool_result"),
        (request(ASK, used("a")[0], used("b")[1]), "tool_result"),
        (request(says("user", text(" "))), "empty"),
        (request(ASK, tool_choice={"type": "any"}), "forced"),
        (request(ASK, says("assistant", {"type": "thinking", "thinking": "t", "signature": "s"}), ASK), "modified"),
        (request(ASK, *used("toolu_thought1")), "removed"),
        (request(says("user", *[text("a", **CACHED)] * 5)), "maximum of 4"),
    ],
)
def test_it_turns_away_what_the_real_service_does(bad, words):
    assert words in next(faults_in(bad))


def test_the_cache_reads_only_a_long_prefix_that_a_begun_response_wrote():
    cache, shared = PromptCache(), text("x" * 8000, **CACHED)
    first, second = (request(says("user", shared, text(lens))) for lens in ("one", "two"))
    short, different = request(says("user", text("x", **CACHED))), request(says("user", shared), system="other")
    assert cache.usage(second)["cache_read_input_tokens"] == 0
    cache.write(first)
    cache.write(short)
    assert (
        cache.usage(second)["cache_read_input_tokens"] > 2000
        and cache.usage(second)["cache_creation_input_tokens"] == 0
    )
    assert cache.usage(short)["cache_read_input_tokens"] == cache.usage(different)["cache_read_input_tokens"] == 0
