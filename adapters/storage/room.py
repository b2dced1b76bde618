"""Telling a full disk from other faults, because it passes."""

import errno
import shutil
from contextlib import suppress

from adapters.storage.home import home_path

_LEAST_FREE_BYTES = 256 * 1024


def is_disk_full(error: Exception) -> bool:
    """Git says so only in words, so the disk itself is looked at too."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return True
    with suppress(OSError):
        disk = shutil.disk_usage(home_path())
        return disk.free < _LEAST_FREE_BYTES < disk.total
    return False
