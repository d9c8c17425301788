"""A web server on loopback that gives canned replies and records what it was asked."""

import json as jsonlib
import threading
from contextlib import contextmanager, suppress
from email import policy
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.services.harness import HOST


class Asked(NamedTuple):
    """One request. `headers` ignores letter case; `query` and `form` give a list for each name."""

    method: str
    target: str
    headers: Any
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return parse_qs(urlsplit(self.target).query, keep_blank_values=True)

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return jsonlib.loads(self.body)

    @property
    def form(self):
        return parse_qs(self.text, keep_blank_values=True)

    @property
    def parts(self):
        """The file name and content of each field of a multipart form."""
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        return {
            part.get_param("name", header="content-disposition"): (part.get_filename(), part.get_payload(decode=True))
            for part in BytesParser(policy=policy.HTTP).parsebytes(head + self.body).iter_parts()
        }


class Canned(NamedTuple):
    """A reply. `body` is text, bytes, or an iterator of bytes, which is sent until it ends."""

    body: Any = b""
    status: int = 200
    headers: Any = None
    json: Any = None


class HttpServer:
    """A path with no reply is answered 404. The path "*" stands for all others."""

    def __init__(self, url, port):
        self.url, self.port, self.host = url, port, HOST
        self.requests = []
        self.closing = threading.Event()
        """Set when the test ends: a handler that must hang waits for it."""
        self._handlers = {}

    def reply(self, path, body=b"", **details):
        """Always answer `path` so, with `status`, `headers` or `json`. Gives the full address."""
        return self.replies(path, Canned(body, **details))

    def replies(self, path, *canned):
        """Give each reply in turn, and the last from then on."""
        queue = list(canned)
        return self.handle(path, lambda _asked: queue.pop(0) if len(queue) > 1 else queue[0])

    def handle(self, path, handler):
        """Answer with the `Canned` that `handler` makes of each `Asked`."""
        self._handlers[path] = handler
        return self.url + path.removeprefix("*")

    def asked(self, path):
        return [request for request in self.requests if request.path == path]

    def answer(self, asked):
        self.requests.append(asked)
        handler = self._handlers.get(asked.path) or self._handlers.get("*")
        return handler(asked) if handler else Canned(f"nothing at {asked.path}", 404)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def log_message(self, *_):
        pass

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _serve(self):
        canned = self.server.canned.answer(Asked(self.command, self.path, self.headers, self._body()))
        body, headers = canned.body, {"Connection": "close"}
        if canned.json is not None:
            body, headers["Content-Type"] = jsonlib.dumps(canned.json), "application/json"
        body = body.encode() if isinstance(body, str) else body
        if isinstance(body, bytes):
            body, headers["Content-Length"] = [body], len(body)
        with suppress(OSError):  # the client has left
            self.send_response(canned.status)
            for name, value in (headers | (canned.headers or {})).items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in body if self.command != "HEAD" else ():
                self.wfile.write(chunk)


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):
        """Without the base class's look-up of this host's name."""
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()


@contextmanager
def http_server_running(tls=None):
    """A server of its own, which speaks HTTPS if given an `ssl.SSLContext`."""
    with _Listener((HOST, 0), _Handler) as listener:
        port = listener.server_address[1]
        if tls:
            listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        listener.canned = server = HttpServer(f"http{'s' if tls else ''}://{HOST}:{port}", port)
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            listener.shutdown()


@pytest.fixture
def http_server():
    with http_server_running() as server:
        yield server
