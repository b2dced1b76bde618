"""The store that is an S3 bucket. Importing this module loads the S3 library."""

import os
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache

from obstore import exceptions
from obstore.store import S3Store

from burnish.content.text import one_line
from burnish.errors import BurnishError
from burnish.store.base import Backlog, Journal, Memory, StoreDown, StoreRefused
from burnish.store.journals import SegmentedJournal

# Given none of these, the library would ask the machine's metadata address.
_CREDENTIALS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("AWS_METADATA_ENDPOINT",),
)
_STATUS = re.compile(r"status code: (\d{3})")
_S3_CODE = re.compile(r"<Code>(\w+)</Code>")
_WRONG_REGION = {"PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException"}
_PASSING = {"408", "409", "429"}


class BucketStore:
    is_remote = True

    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")
        if not any(all(map(os.environ.get, names)) for names in _CREDENTIALS):
            raise StoreRefused(f"there are no credentials for {url}; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        self._endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        if self._endpoint and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", self._endpoint):
            raise BurnishError(
                "AWS_ENDPOINT_URL is not a server's address; give it as https://host or http://host:port"
            )
        bucket, _, prefix = self._url.removeprefix("s3://").partition("/")
        with self._asking():
            self._bucket = S3Store(
                bucket,
                prefix=prefix or None,
                client_options={
                    "allow_http": (self._endpoint or "").startswith("http://"),
                    "connect_timeout": "5s",
                    "timeout": "120s",
                },
                # Enough for a dropped connection. An outage is for the caller to wait out.
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
            )
        self.memory = Memory(64 * 1024 * 1024)
        self._journal = lru_cache(maxsize=256)(lambda key: SegmentedJournal(self, key))

    def get(self, key: str) -> bytes | None:
        with self._asking(may_be_absent=True):
            return bytes(self._bucket.get(key).bytes())
        return None

    def put(self, key: str, data: bytes, *, durable: bool = True) -> None:
        with self._asking():
            self._bucket.put(key, data, use_multipart=False)

    def put_if_absent(self, key: str, data: bytes) -> bytes:
        # Asking first keeps writers from contending for a key that is settled, which some servers make very slow.
        while (held := self.get(key)) is None:
            if self._create(key, data):
                return data
        return held

    def list(self, prefix: str) -> list[str]:
        with self._asking():
            found = self._bucket.list_with_delimiter(prefix)
        paths = [*found["common_prefixes"], *(one["path"] for one in found["objects"])]
        return sorted({path.rpartition("/")[2] for path in paths})

    def sizes(self, prefix: str) -> dict[str, int]:
        with self._asking():
            return {one["path"]: one["size"] for one in self._bucket.list(prefix).collect()}

    def delete(self, prefix: str) -> None:
        self.delete_each([*self.sizes(prefix)] or [prefix])

    def delete_each(self, keys: Sequence[str]) -> None:
        with self._asking(may_be_absent=True):
            self._bucket.delete(keys)

    def journal(self, key: str) -> Journal:
        return self._journal(key)

    def backlog(self) -> Backlog:
        return Backlog(self)

    def address(self, key: str) -> str:
        return f"{self._url}/{key}".removesuffix("/")

    def check(self) -> str:
        key = f"probes/{uuid.uuid4().hex}"
        honours_conditions = self._create(key, b"first") and not self._create(key, b"second")
        honours_conditions &= self.get(key) == b"first"
        self.delete(key)
        if not honours_conditions:
            raise BurnishError(
                f"the server of {self._url} ignores conditional writes (If-None-Match), so one worker could "
                "overwrite another's work; upgrade it, or use one that honours them"
            )
        return f"{self._url} can be written to, and honours conditions"

    def _create(self, key: str, data: bytes) -> bool:
        with self._asking(), suppress(exceptions.AlreadyExistsError):
            self._bucket.put(key, data, mode="create")
            return True
        return False

    @contextmanager
    def _asking(self, *, may_be_absent: bool = False) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, FileNotFoundError) as error:
            said = str(error).partition("\n\nDebug source")[0]
            status, code = (found[1] if (found := one.search(said)) else "" for one in (_STATUS, _S3_CODE))
            if may_be_absent and isinstance(error, FileNotFoundError) and code != "NoSuchBucket":
                return
            where = f"{self._url} at {self._endpoint}" if self._endpoint else self._url
            if code in _WRONG_REGION or "redirect without LOCATION" in said:
                raise StoreRefused(f"the store {where} is in another region; set AWS_REGION to the bucket's") from None
            if status and status < "500" and status not in _PASSING and code != "RequestTimeout":
                raise StoreRefused(
                    f"the store {where} refused ({code or status}); check the bucket's name and the AWS_* variables"
                ) from None
            cause = code or status or one_line(said.rpartition(" - ")[2], 100)
            raise StoreDown(
                f"the store {where} does not answer ({cause}); check it, AWS_REGION and the network"
            ) from None
