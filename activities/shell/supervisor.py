"""A worker of the first release that outlives an upgrade still runs every command through this path.

Without the file it would read Python's exit code as a failed verify. It is ended instead, and its successor retries.
"""

import os
import signal
import sys

if __name__ == "__main__" and len(sys.argv) > 2:
    os.kill(os.getppid(), signal.SIGKILL)
