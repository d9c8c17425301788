"""A server that speaks enough of TDS for Microsoft's client to log in. It runs no SQL, and gives canned results."""

import re
import socketserver
import struct
import threading
from contextlib import suppress

import pytest

from tests.services.harness import HOST, find_module

_BATCH, _CALL, _REPLY, _ATTENTION, _LOGIN, _PRELOGIN = 1, 3, 4, 6, 16, 18
_COLLATION = bytes.fromhex("0904d00034")
_MORE, _FAILED, _COUNTED, _CANCELLED = 0x01, 0x02, 0x10, 0x20


def _text(text, length="B"):
    return struct.pack(f"<{length}", len(text)) + text.encode("utf-16-le")


def _token(kind, body):
    return struct.pack("<BH", kind, len(body)) + body


def _done(status=0, count=0, kind=0xFD):
    return struct.pack("<BHHQ", kind, status, 0xC1, count)


def _error(message, number=50000):
    return _token(0xAA, struct.pack("<IBB", number, 1, 16) + _text(message, "H") + _text("") * 2 + bytes(4))


def _table(rows):
    """Each column is a BIGINT or an NVARCHAR, as in the first row."""
    body = struct.pack("<BH", 0x81, len(rows[0]))
    for name, value in rows[0].items():
        kind = b"\x26\x08" if isinstance(value, int) else b"\xe7\x40\x1f" + _COLLATION
        body += struct.pack("<IH", 0, 1) + kind + _text(name)
    for row in rows:
        body += b"\xd1"
        for value in row.values():
            content = b"" if isinstance(value, int) else value.encode("utf-16-le")
            body += (
                struct.pack("<Bq", 8, value) if isinstance(value, int) else struct.pack("<H", len(content)) + content
            )
    return body


class SqlServer(socketserver.ThreadingTCPServer):
    """`answers` maps a word of the SQL to its results in turn: rows, an error's text, or None to wait for a cancel."""

    daemon_threads = True
    username, password = "sa", "pa55;w}rd"

    def __init__(self):
        super().__init__((HOST, 0), _Session)
        self.url = f"jdbc:sqlserver://{HOST}:{self.server_address[1]};databaseName=shop"
        self.answers, self.requests, self.databases = {}, [], []
        self.was_cancelled = False

    def asked(self, text):
        return [request for request in self.requests if text.encode("utf-16-le") in request]


class _Session(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError, struct.error):  # the client has left
            while True:
                content, is_last = b"", False
                while not is_last:
                    kind, status, size = struct.unpack(">BBH4x", self.rfile.read(8))
                    content, is_last = content + self.rfile.read(size - 8), status & 1
                if reply := self._answer(kind, content):
                    self.wfile.write(struct.pack(">BBH4x", _REPLY, 1, len(reply) + 8) + reply)

    def _answer(self, kind, content):
        if kind == _PRELOGIN:  # a version, and no encryption
            return bytes.fromhex("00000b0006 0100110001 ff 100003e80000 02")
        if kind == _LOGIN:
            return self._log_in(content)
        if kind == _ATTENTION:
            self.server.was_cancelled = True
            return _done(_CANCELLED)
        self.server.requests.append(content)
        results = next((each for word, each in self.server.answers.items() if word.encode("utf-16-le") in content), [])
        if results is None:
            return None
        ending = 0xFF if kind == _CALL else 0xFD
        replies = [
            _error(each) + _done(_MORE | _FAILED, kind=ending)
            if isinstance(each, str)
            else _table(each) + _done(_MORE | _COUNTED, len(each), ending)
            for each in results
        ]
        if kind == _BATCH:
            return b"".join(replies) + _done()
        calls = 1 + len(re.findall(rb"\xff\xff\xff[\x0a\x0c\x0d]\x00", content))
        one_call = (b"".join(replies) or _done(_MORE | _COUNTED, 1, ending)) + b"\x79" + bytes(4)
        return (one_call + _done(_MORE, kind=0xFE)) * (calls - 1) + one_call + _done(kind=0xFE)

    def _log_in(self, content):
        def field(place):
            start, length = struct.unpack_from("<HH", content, place)
            return content[start : start + 2 * length]

        password = bytes((byte ^ 0xA5) >> 4 | (byte ^ 0xA5) << 4 & 0xF0 for byte in field(44))
        user, password, database = (each.decode("utf-16-le") for each in (field(40), password, field(68)))
        if (user, password) != (self.server.username, self.server.password):
            return _error(f"Login failed for user '{user}'.", 18456) + _done(_FAILED)
        self.server.databases.append(database)
        collation = _token(0xE3, b"\x07\x05" + _COLLATION + b"\0")
        welcome = _token(0xAD, b"\x01\x74\0\0\x04" + _text("Microsoft SQL Server") + b"\x10\0\x03\xe8")
        return collation + welcome + _token(0xE3, b"\x04" + _text("4096") * 2) + _done()


@pytest.fixture
def sqlserver():
    find_module("mssql_python")
    with SqlServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
