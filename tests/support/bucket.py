"""A real S3 server on loopback, with made-up keys."""

import subprocess
import threading
import uuid
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
from obstore.exceptions import BaseError
from obstore.store import S3Store

from burnish.store.home import find_program
from burnish.worker.embedded import ANY, Reservations
from tests.support.install import SEAWEEDFS
from tests.support.rig import wait_for

KEYS = {"AWS_ACCESS_KEY_ID": "made-up-id", "AWS_SECRET_ACCESS_KEY": "made-up-secret-0000"}
_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


class S3Server:
    def __init__(self, folder):
        self.folder = Path(folder)

    def __enter__(self):
        """Another program can take a port before the server binds it, and then the server exits."""
        for _ in range(3):
            with Reservations() as free:
                self._ports = {name: free.take(ANY) for name in _PORTS}
                self.port = self._ports["s3.port"]
                self.url = f"http://127.0.0.1:{self.port}"
                if self._start():
                    return self
        raise AssertionError((self.folder / "log").read_text()[-2000:])

    def _start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        options = self._ports | {
            "dir": ".",
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 100,
            "volume.minFreeSpace": "10MiB",
            "s3.port.iceberg": 0,
            "s3.localSocket": "s3.sock",
            "filer.localSocket": "filer.sock",
        }
        command = [find_program(*SEAWEEDFS), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        with (self.folder / "log").open("w") as log:
            env = KEYS | {"HOME": str(self.folder), "GOGC": "800"}
            self._process = subprocess.Popen(command, cwd=self.folder, env=env, stdout=log, stderr=log)
        try:
            wait_for(lambda: self._process.poll() is not None or self._takes_writes(), pause=0.1)
        except BaseException:
            self.__exit__()
            raise
        return self._process.poll() is None

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def environment(self):
        """For a store of its own."""
        return KEYS | {"AWS_ENDPOINT_URL": self.url, "BURNISH_STORE": f"s3://runs/{uuid.uuid4().hex[:8]}"}

    def client(self):
        options = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
        return S3Store("runs", endpoint=self.url, **{name.lower(): key for name, key in KEYS.items()}, **options)

    def _takes_writes(self):
        with suppress(httpx2.TransportError, BaseError, FileNotFoundError):
            filer = f"http://127.0.0.1:{self._ports['filer.port']}"
            httpx2.post(f"{filer}/buckets/runs/", trust_env=False, verify=False)  # It would load the certificates.
            return self.client().put("ready", b"x" * 5000)
        return None


class Relay(ThreadingHTTPServer):
    """In front of the server, to count what passes and to be at fault."""

    def __init__(self, s3):
        super().__init__(("127.0.0.1", 0), _Relaying)
        self.s3, self.url = s3, f"http://127.0.0.1:{self.server_port}"
        self.seen, self.bytes_put, self.faults_made = [], 0, 0
        self.fault, self.drops_conditions = None, False
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relaying(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def relay(self):
        relay, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        relay.seen.append((self.command, self.path))
        relay.bytes_put += len(body)
        if fault := relay.fault:
            relay.faults_made += 1
            return self.send_error(fault) if isinstance(fault, int) else None
        headers = dict(self.headers)
        if relay.drops_conditions and headers.pop("if-none-match", None):
            # The signature covers the condition, so this write is made anew.
            relay.s3.client().put(self.path.removeprefix("/runs/"), body)
            return self._answer(200, [("ETag", '"0"'), ("Content-Length", "0")], b"")
        with closing(HTTPConnection("127.0.0.1", relay.s3.port)) as server:
            server.request(self.command, self.path, body, headers)
            answer = server.getresponse()
            kept = [header for header in answer.getheaders() if header[0] != "Transfer-Encoding"]
            return self._answer(answer.status, kept, answer.read())

    do_GET = do_PUT = do_POST = do_DELETE = do_HEAD = relay

    def _answer(self, status, headers, body):
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)
