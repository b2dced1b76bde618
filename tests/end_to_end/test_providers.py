import json

from tests.support.cast import Cast, Gate, notes, text, turns, write
from tests.support.messages import Reply
from tests.support.wires.server import KEY, KEY_VARIABLE


def test_a_second_vendor_reviews_the_first_ones_code_through_a_crash(unpooled, provider_server):
    gate = Gate(notes())
    first = unpooled.cast(notes=turns(write("new.txt", "new"), gate))
    roles = {role: {"provider": "second", "model": "gpt-5"} for role in ("spec_reviewer", "quality_reviewer")}
    unpooled.env |= {"BURNISH_PROVIDERS": json.dumps({"second": provider_server.table("openai")}), KEY_VARIABLE: KEY}
    unpooled.env |= {"BURNISH_ROLES": json.dumps(roles)}

    run = unpooled.edit("--detach", verify=f'test -z "${KEY_VARIABLE}"')["run"]
    gate.wait()
    unpooled.own_worker(run).kill()
    result = unpooled.json("resume", run)
    gate.opened.set()

    assert result.code == 0 and "gpt-5 at second" in result.report, result
    assert [request.turn for request in first.requests] == [0, 1, 1]
    assert [request.key for request in provider_server.script.requests] == [KEY, KEY]
    assert not unpooled.files_with(KEY)


def test_doctor_needs_a_tool_call_of_each_provider(burnish, provider_server):
    provider_server.script = Cast(**{"": Reply([text("OK")], "end_turn")})
    env = {"BURNISH_PROVIDERS": json.dumps({"second": provider_server.table("openai-chat")}), KEY_VARIABLE: KEY}
    result = burnish("doctor", "--provider", "second", "--model", "gpt-5", env=env)
    assert result.code != 0 and "did not call the tool" in " ".join(result.out.split())
