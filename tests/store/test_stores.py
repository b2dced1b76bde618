"""What every store must do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from burnish.core.spend import Charge
from burnish.store.base import Damaged
from burnish.store.bucket import BucketStore
from burnish.store.home import FolderStore
from burnish.store.runs import RunStore


@pytest.fixture(params=["folder", "bucket"])
def connect(request, tmp_path):
    """Each call stands for another process."""
    if request.param == "folder":
        return lambda: FolderStore(tmp_path / "store")
    url = request.getfixturevalue("bucket")
    return lambda: BucketStore(url)


@pytest.fixture
def store(connect):
    return connect()


def charge(dollars):
    tokens = dict.fromkeys(["input_tokens", "cache_write_tokens", "cache_read_tokens", "output_tokens"], 1)
    return Charge(role="reviewer", model="m", cost_usd=dollars, **tokens)


@pytest.mark.parametrize("data", [b"", b"\0\xff\r\n", b"x" * 6_000_000], ids=len)
@pytest.mark.parametrize("durable", [True, False])
def test_what_was_put_last_comes_back(store, data, durable):
    store.put("a/b", b"earlier", durable=durable)
    store.put("a/b", data, durable=durable)
    assert store.get("a/b") == data


@pytest.mark.parametrize("key", ["absent", "a/absent"])
def test_a_key_that_was_not_put_holds_nothing(store, key):
    store.put("a/b", b"x")
    assert store.get(key) is None


@pytest.mark.parametrize("name", ["größe-日本", "a b+c", "50%#?[x]~"])
def test_names_stay_as_they_are(store, name):
    store.put(f"a/{name}/b", b"x")
    assert [store.get(f"a/{listed}/b") for listed in store.list("a") if listed == name] == [b"x"]


def test_the_first_writer_wins(connect):
    assert [connect().put_if_absent("key", data) for data in (b"first", b"second")] == [b"first", b"first"]


def test_writers_that_race_agree_on_the_winner(connect):
    with ThreadPoolExecutor() as threads:
        held = set(threads.map(lambda data: connect().put_if_absent("key", data), [b"a", b"b"]))
    assert held == {connect().get("key")}


def test_a_listing_has_the_names_directly_below_in_order(store):
    for key in ("run/z", "run/a/deep", "run/a/deeper/still", "run-2/other"):
        store.put(key, b"x")
    assert (store.list("run"), store.list("absent")) == (["a", "z"], [])


def test_sizes_reach_every_depth(store):
    for key in ("run/z", "run/a/deep", "run-2/other"):
        store.put(key, key.encode())
    assert store.sizes("run") == {"run/z": 5, "run/a/deep": 10}


def test_deleting_spares_keys_that_only_start_alike(store):
    for key in ("x/run/z", "x/run/a/deep", "x/run-2/other", "x/one", "x/one-2"):
        store.put(key, b"x")
    for prefix in ("x/run", "x/one", "x/absent"):
        store.delete(prefix)
    assert set(store.sizes("x")) == {"x/run-2/other", "x/one-2"}


def test_it_passes_its_own_check_and_leaves_nothing(store):
    store.check()
    assert not store.sizes("probes")


def test_every_worker_counts_every_charge_once(connect):
    workers = [RunStore("run", connect()) for _ in range(3)]

    def spend(number):
        workers[number % 3].charge(charge(number))
        workers[number % 2].spending()

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(spend, range(60)))
    seen = [sorted(one.cost_usd for one in worker.spending().charges) for worker in workers]
    assert seen == [list(range(60))] * 3


def test_a_long_journal_is_whole(connect):
    writer, lines = connect(), [b"%d" % number for number in range(210)]
    for line in lines:
        writer.journal("spend").append(line)
    assert sorted(entry.data for entry in connect().journal("spend").read()) == sorted(lines)


def test_a_text_that_does_not_match_its_hash_is_never_used(store):
    ref = RunStore("other", store).put("I refuse")
    RunStore("run", store).write(f"blobs/{ref}", "I approve")
    with pytest.raises(Damaged, match=ref):
        RunStore("run", store).get(ref)


@pytest.mark.parametrize(("keys", "left"), [([], {"y/a", "y/b"}), (["y/a", "y/absent"], {"y/b"})])
def test_deleting_each_spares_the_rest(store, keys, left):
    for key in ("y/a", "y/b"):
        store.put(key, b"x")
    store.delete_each(keys)
    assert set(store.sizes("y")) == left
