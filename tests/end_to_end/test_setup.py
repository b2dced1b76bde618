"""A machine that lacks something that a run needs."""

import socket

import pytest

EDIT = ("reviewed-edit", "Do it", "--criteria", "Done", "--verify", "true")


@pytest.fixture(autouse=True)
def _leaves_nothing_behind(burnish):
    runs = set(burnish.home.glob("runs/*"))
    yield
    assert not burnish.model.script.requests and set(burnish.home.glob("runs/*")) == runs


def test_a_missing_key(burnish):
    assert burnish(*EDIT, env={"ANTHROPIC_API_KEY": None, "BURNISH_TASK_QUEUE": None}).is_refusal("ANTHROPIC_API_KEY")


def test_a_machine_without_git(burnish):
    assert burnish(*EDIT, env={"PATH": "/nowhere"}, afresh=True).is_refusal("git is not on PATH")


def test_an_unreachable_temporal(burnish):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert burnish(*EDIT, env={"TEMPORAL_ADDRESS": address}).is_refusal(address, "TEMPORAL_ADDRESS")
