"""A web server on loopback, to stand in for GitHub, Jira, a ticket's page or a trace collector."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.seen, self.posted = {}, [], []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def serve(self, path, body, status=200, **headers):
        kind = "text/html; charset=utf-8" if isinstance(body, str) else "application/json"
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.pages[path] = (status, {"Content-Type": kind} | headers, data)

    def serve_pages(self, path, *pages):
        """As GitHub does: each page names the next in a Link header."""
        paths = [f"{path}?per_page=100", *(f"{path}?per_page=100&page={number + 2}" for number in range(len(pages)))]
        for number, page in enumerate(pages):
            link = {"Link": f'<{self.url}{paths[number + 1]}>; rel="next"'} if number + 1 < len(pages) else {}
            self.serve(paths[number], page, **link)

    @property
    def authorizations(self):
        return {authorization for _, authorization in self.seen}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.seen.append((self.path, self.headers.get("Authorization")))
        self._answer(*self.server.pages.get(self.path, (404, {}, b"{}")))

    def do_POST(self):
        self.server.posted.append(self.rfile.read(int(self.headers["Content-Length"])))
        self._answer(*self.server.pages.get(self.path, (200, {}, b"")))

    def _answer(self, status, headers, data):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
