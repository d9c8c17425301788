"""A real SMTP server in this process, which keeps what it receives."""

from base64 import b64decode
from email import message_from_bytes, policy

import pytest

from tests.services.harness import HOST, find_module, free_port


class Mailbox:
    """Refuses recipients called nobody, and any login but `username` with `password`, which is also its token."""

    host, username, password = HOST, "mailer", "smtp-s3cret"

    def __init__(self):
        self.port = free_port()
        self.envelopes, self.messages, self.was_encrypted = [], [], None

    @property
    def login(self):
        return {"host": self.host, "port": self.port, "username": self.username, "password": self.password}

    def authenticate(self, _server, _session, _envelope, _mechanism, proof):
        return self._verdict((proof.login.decode(), proof.password.decode()) == (self.username, self.password))

    async def auth_XOAUTH2(self, _server, arguments):
        return self._verdict(
            b64decode(arguments[1]).decode() == f"user={self.username}\1auth=Bearer {self.password}\1\1"
        )

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, _session, envelope):
        self.was_encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.envelopes.append(envelope)
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def _verdict(self, success):
        return find_module("aiosmtpd.smtp").AuthResult(success=success, handled=False)


@pytest.fixture
def smtp_server(certificate, monkeypatch):
    """Starts a server with a trusted certificate, which speaks "TLS" at once, offers "STARTTLS", or is "plain"."""
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.authority))
    controllers = []

    def start(security="TLS"):
        mailbox = Mailbox()
        tls = {"TLS": "ssl_context", "STARTTLS": "tls_context"}.get(security)
        controller = find_module("aiosmtpd.controller").Controller(
            mailbox,
            hostname=HOST,
            port=mailbox.port,
            server_hostname="localhost",
            ready_timeout=60,
            authenticator=mailbox.authenticate,
            auth_require_tls=security == "STARTTLS",
            **({tls: certificate.server_context()} if tls else {}),
        )
        controller.start()
        controllers.append(controller)
        return mailbox

    yield start
    for controller in controllers:
        controller.stop()
