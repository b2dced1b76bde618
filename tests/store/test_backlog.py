import pytest

from burnish.store.base import StoreDown
from burnish.store.bucket import BucketStore
from burnish.store.runs import RunStore
from tests.support.bucket import Relay
from tests.support.rig import wait_for


@pytest.fixture
def relay(s3, bucket, monkeypatch):
    with Relay(s3) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
        yield relay


@pytest.fixture
def store(relay, bucket):
    store = RunStore("run", BucketStore(bucket))
    store.write_behind()
    return store


def lose_a_text(store, relay):
    relay.fault = 503
    ref = store.put("a reply")
    with pytest.raises(StoreDown):
        store.catch_up()
    relay.fault = None
    return ref


@pytest.mark.parametrize("name_it", [RunStore.write, RunStore.write_once])
def test_a_text_is_in_the_store_before_anything_that_names_it(store, relay, name_it):
    name_it(store, "pointer", ref := lose_a_text(store, relay))
    written = [path.rpartition("/")[2] for method, path in relay.seen if method == "PUT"]
    assert written[-2:] == [ref, "pointer"] and store.read(f"blobs/{ref}") == b"a reply"


def test_a_status_arrives_by_itself_and_a_burst_of_them_is_few_requests(store, relay):
    for number in range(100):
        store.write("status", str(number), durable=False)
    wait_for(lambda: store.read("status") == b"99")
    assert [method for method, _ in relay.seen].count("PUT") < 10
