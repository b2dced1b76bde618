import subprocess
import sys

import pytest

from burnish.errors import BurnishError
from burnish.store.base import StoreDown, StoreRefused
from burnish.store.bucket import BucketStore
from burnish.store.home import FOLDERS, open_store
from tests.support import forking
from tests.support.bucket import Relay
from tests.support.rig import BURNISH


@pytest.fixture
def relay(s3, bucket, monkeypatch):
    with Relay(s3) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
        yield relay


def test_a_server_that_ignores_conditions_is_refused(relay, bucket):
    relay.drops_conditions = True
    with pytest.raises(BurnishError, match="ignores conditional writes"):
        BucketStore(bucket).check()


@pytest.mark.parametrize("how", [503, "hang up"])
def test_a_server_in_trouble_is_down_and_not_empty(relay, bucket, how):
    relay.fault = how
    with pytest.raises(StoreDown, match=relay.url):
        BucketStore(bucket).get("key")


@pytest.mark.parametrize("use", [lambda store: store.get("key"), lambda store: store.list("a"), BucketStore.check])
@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_bad_credentials_are_told_apart_from_an_outage(bucket, monkeypatch, variable, use):
    monkeypatch.setenv(variable, "wrong")
    with pytest.raises(StoreRefused, match="AWS_"):
        use(BucketStore(bucket))


def test_a_bucket_that_is_not_there_is_not_an_empty_one(bucket):
    with pytest.raises(StoreRefused, match="NoSuchBucket"):
        BucketStore("s3://mistyped").get("key")


def test_without_credentials_the_library_is_not_left_to_search_for_some(bucket, monkeypatch):
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setattr("burnish.store.bucket.S3Store", lambda *_, **__: pytest.fail("the library was used"))
    with pytest.raises(StoreRefused, match="no credentials"):
        BucketStore(bucket)


def test_knowing_the_spend_takes_one_request_however_many_calls_there_were(relay, bucket):
    journal = BucketStore(bucket).journal("spend")
    for _ in range(30):
        journal.append(b"{}")
    relay.seen.clear()
    assert (len(journal.read(29)), len(relay.seen)) == (1, 1)


@pytest.mark.parametrize("url", ["bucket", "gs://bucket", "s3://", "s3://bucket/../x", "s3://bucket/" + "x" * 500])
def test_a_store_that_is_no_bucket_is_refused(monkeypatch, url):
    monkeypatch.setenv("BURNISH_STORE", url)
    with pytest.raises(BurnishError, match="BURNISH_STORE is not valid"):
        open_store()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_config_file_can_name_the_store(bucket, monkeypatch, encoding):
    monkeypatch.delenv("BURNISH_STORE")
    FOLDERS.user_config_path.mkdir(parents=True)
    (FOLDERS.user_config_path / "config.toml").write_text(f'store = "{bucket}"\r\n', encoding)
    assert open_store().address("") == bucket


def test_the_library_is_not_loaded_for_the_home_folder():
    code = "import sys, burnish.worker.serving as it; it.default_adapters(); sys.exit('obstore' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0


def test_a_wrong_region_is_no_outage(relay, bucket):
    relay.fault = 301
    with pytest.raises(StoreRefused, match="set AWS_REGION"):
        BucketStore(bucket).get("key")


def test_a_command_reaches_a_bucket_on_loopback_past_any_proxy(bucket, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")
    assert forking.start([BURNISH, "list", "--all"], stdout=subprocess.DEVNULL).wait(60) == 0
