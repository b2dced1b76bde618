import pytest

from burnish.core.spend import Charge
from burnish.store.home import run_folder
from burnish.store.runs import SPEND, RunStore


def charge(role="fixer"):
    return Charge(role=role, input_tokens=1, cache_write_tokens=0, cache_read_tokens=0, output_tokens=1, cost_usd=1)


LINE = charge().model_dump_json().encode()


@pytest.fixture
def store():
    store = RunStore("run")
    store.charge(charge())
    return store


def append(data):
    with (run_folder("run") / SPEND).open("ab") as file:
        file.write(data)


@pytest.mark.parametrize("role", ["release notes writer", "a\u2028b", "a\nb"])
def test_a_role_with_white_space_in_its_name_is_charged(store, role):
    store.charge(charge(role))
    assert store.spending() == ([charge(), charge(role)], [])


def test_a_line_that_was_cut_short_anywhere_is_forgiven_wherever_it_stands(store):
    for length in range(1, len(LINE)):
        append(b"\n" + LINE[:length] + b"\0" * (length % 3))
        assert store.spending() == ([charge()] * length, []), LINE[:length]
        store.charge(charge())


@pytest.mark.parametrize("line", [b"one dollar", b"{}", b'{"role": "fixer"} x', LINE + LINE, b"\xff", b'"cut'])
def test_any_other_line_is_unreadable_until_it_is_mended(store, line):
    append(b"\n" + line + b"\n")
    store.charge(charge())
    assert store.spending() == ([charge()] * 2, [line])

    (run_folder("run") / SPEND).write_bytes(LINE + b"\r\n" + LINE + b"\r\n")
    assert store.spending() == ([charge()] * 2, [])


def test_a_line_that_is_read_while_it_is_written_counts_once_it_is_whole(store):
    append(b"\n" + LINE[:20])
    store.spending()
    append(LINE[20:])
    assert store.spending().charges == [charge()] * 2
