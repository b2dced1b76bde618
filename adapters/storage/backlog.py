"""Writes to a bucket that an activity need not wait for until something names them."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from adapters.storage.store import Store, StoreFault

_NEWS_EVERY_SECONDS = 0.3
_UPLOADERS = ThreadPoolExecutor(32)


class Backlog:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock, self._publishing = threading.Lock(), threading.Lock()
        self._texts: dict[str, tuple[bytes, Future[None]]] = {}
        self._news: dict[str, bytes] = {}

    def add_text(self, key: str, data: bytes) -> None:
        with self._lock:
            self._texts[key] = data, _UPLOADERS.submit(self._store.put, key, data)

    def add_news(self, key: str, data: bytes) -> None:
        """Only the latest for a key is written, and only after the texts that it may name."""
        with self._lock:
            if not self._news:
                timer = threading.Timer(_NEWS_EVERY_SECONDS, self._try_to_finish)
                timer.daemon = True
                timer.start()
            self._news[key] = data

    def store_texts(self) -> None:
        """One that cannot be stored stays, for the next call to try again."""
        with self._lock:
            texts = dict(self._texts)
        for key, (data, upload) in texts.items():
            if upload.exception():
                self._store.put(key, data)
            with self._lock:
                self._texts.pop(key, None)

    def finish(self) -> None:
        with self._publishing:
            with self._lock:
                news, self._news = self._news, {}
            self.store_texts()
            for key, data in news.items():
                self._store.put(key, data, durable=False)

    def _try_to_finish(self) -> None:
        with suppress(StoreFault):
            self.finish()
