import pytest

from burnish.worker.connection import Temporal
from burnish.worker.interceptors import heartbeat_interval


@pytest.mark.parametrize(
    ("address", "setting", "seconds"),
    [
        ("temporal.example:7233", None, 1),
        ("team.a1b2c.tmprl.cloud:7233", None, 10),
        ("us-east-1.aws.api.temporal.io:7233", None, 10),
        ("team.a1b2c.tmprl.cloud:7233", 2, 2),
    ],
)
def test_heartbeats_are_slower_where_they_are_billed_unless_set(monkeypatch, address, setting, seconds):
    monkeypatch.setenv("TEMPORAL_ADDRESS", address)
    assert heartbeat_interval(setting, on_cloud=Temporal().is_cloud).total_seconds() == seconds
