"""A dead worker is noticed by its silence. These bound how long a survivor waits to take over."""

from datetime import timedelta

HEARTBEAT_INTERVAL = timedelta(seconds=1)
HEARTBEAT_TIMEOUT = timedelta(seconds=6)
WORKFLOW_TASK_TIMEOUT = timedelta(seconds=6)
