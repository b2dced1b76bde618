"""A dead worker is noticed by its silence. These bound how long a survivor waits to take over."""

from datetime import timedelta

HEARTBEAT_INTERVAL = timedelta(seconds=1)
CLOUD_HEARTBEAT_INTERVAL = timedelta(seconds=10)
"""Temporal Cloud bills each heartbeat as an action."""
HEARTBEATS_MISSED = 6
HEARTBEAT_TIMEOUT = HEARTBEAT_INTERVAL * HEARTBEATS_MISSED
WORKFLOW_TASK_TIMEOUT = timedelta(seconds=6)
