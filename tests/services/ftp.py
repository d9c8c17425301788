"""A real FTP server in this process."""

import threading
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.services.harness import HOST, find_module


class Ftp(NamedTuple):
    port: int
    files: Path

    @property
    def login(self):
        return {"host": HOST, "port": self.port, "username": "files", "password": "ftp-s3cret"}


@pytest.fixture
def ftp_server(tmp_path, certificate, monkeypatch):
    """Starts a server: with "EXPLICIT" or "IMPLICIT" `tls`, with pyftpdlib's `rights`, `without` some commands."""
    handlers = find_module("pyftpdlib.handlers")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.authority))
    stopping, threads = threading.Event(), []

    def serve(server):
        while not stopping.is_set():
            server.serve_forever(timeout=0.01, blocking=False, handle_exit=False)
        server.close_all()

    def start(tls=None, rights="elradfmwMT", without=()):
        base = handlers.TLS_FTPHandler if tls else handlers.FTPHandler

        class Handler(base):
            authorizer = find_module("pyftpdlib.authorizers").DummyAuthorizer()
            proto_cmds = {name: command for name, command in base.proto_cmds.items() if name not in without}
            certfile, tls_control_required, tls_data_required = str(certificate.pem), True, True
            auth_failed_timeout = 0.001

            def handle(self):
                if tls == "IMPLICIT":
                    self.secure_connection(self.ssl_context)
                else:
                    super().handle()

            def handle_ssl_established(self):
                if tls == "IMPLICIT":
                    super().handle()

        (files := tmp_path / "ftp").mkdir()
        Handler.authorizer.add_user("files", "ftp-s3cret", str(files), rights)
        loop = find_module("pyftpdlib.ioloop").IOLoop()
        server = find_module("pyftpdlib.servers").FTPServer((HOST, 0), Handler, loop)
        threads.append(thread := threading.Thread(target=serve, args=(server,), daemon=True))
        thread.start()
        return Ftp(server.address[1], files)

    yield start
    stopping.set()
    for thread in threads:
        thread.join()
