"""What has been paid for and could not be stored yet. It waits in memory, and its run pays for no more until then."""

import threading
from collections import deque
from collections.abc import Callable

Write = Callable[[], object]

_RETRY_SECONDS = 0.5
_lock = threading.Lock()
_waiting: dict[str, deque[Write]] = {}


def save(run: str, *writes: Write) -> None:
    """Do these in order. If one fails, it and the rest are kept."""
    left = deque(writes)
    try:
        _drain(left)
    except Exception:
        with _lock:
            if run not in _waiting:
                _try_later(run)
            _waiting.setdefault(run, deque()).extend(left)
        raise


def save_waiting(run: str) -> None:
    with _lock:
        _drain(_waiting.get(run, deque()))
        _waiting.pop(run, None)


def _drain(writes: deque[Write]) -> None:
    while writes:
        writes[0]()
        writes.popleft()


def _try_later(run: str) -> None:
    """Without waiting for the run's next attempt, which another worker may get."""

    def attempt() -> None:
        try:
            save_waiting(run)
        except Exception:
            _try_later(run)

    timer = threading.Timer(_RETRY_SECONDS, attempt)
    timer.daemon = True
    timer.start()
