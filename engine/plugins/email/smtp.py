"""Handing one message to an SMTP server."""

import smtplib
import socket
import ssl
from base64 import b64encode
from contextlib import suppress
from typing import TYPE_CHECKING

from engine.errors import TaskError

if TYPE_CHECKING:
    from engine.plugins.email.sending import MailServer

_PORTS = {"SMTP": 25, "SMTPS": 465, "SMTP_TLS": 587, "SMTP_OAUTH2": 587}
_STRATEGY_HINT = 'port 465 usually wants "transportStrategy: SMTPS", and port 587 "SMTP_TLS"'


class Delivery:
    """`send` blocks, and another thread may `cancel` it."""

    def __init__(self, server: "MailServer") -> None:
        self._server = server
        self._host, self._port = server.host.strip(), server.port or _PORTS[server.transport_strategy]
        self._client: smtplib.SMTP | None = None
        self._is_cancelled = False

    def send(self, sender: str, recipients: list[str], message: bytes) -> None:
        """To all the recipients or to none, so that a retry sends nobody a second copy."""
        try:
            self._client = client = self._connect()
            try:
                self._secure(client)
                self._log_in(client)
                options = [] if "".join([sender, *recipients]).isascii() else ["SMTPUTF8"]
                self._expect(client.mail(sender, options), f"the sender {sender}")
                for recipient in recipients:
                    self._expect(client.rcpt(recipient), f"the recipient {recipient}")
                if not self._is_cancelled:
                    self._expect(client.data(message), "the message")
                with suppress(OSError):  # the message is accepted, however the server takes its leave
                    client.quit()
            finally:
                client.close()
        except OSError as error:
            raise self._failure(error) from None

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._client and self._client.sock:
            with suppress(OSError):
                socket.socket.shutdown(self._client.sock, socket.SHUT_RDWR)

    def _connect(self) -> smtplib.SMTP:
        # Without a name of ours, smtplib would ask the DNS for one.
        name, seconds = socket.gethostname(), self._server.session_timeout / 1000
        if self._server.transport_strategy == "SMTPS":
            return smtplib.SMTP_SSL(self._host, self._port, name, timeout=seconds, context=self._tls())
        return smtplib.SMTP(self._host, self._port, name, timeout=seconds)

    def _secure(self, client: smtplib.SMTP) -> None:
        client.ehlo_or_helo_if_needed()
        strategy = self._server.transport_strategy
        if strategy in ("SMTP_TLS", "SMTP_OAUTH2") or (strategy == "SMTP" and client.has_extn("starttls")):
            client.starttls(context=self._tls())
            client.ehlo()

    def _tls(self) -> ssl.SSLContext:
        """Plain SMTP encrypts where it can, and so has no reason to refuse a certificate."""
        server = self._server
        is_trusted = server.transport_strategy == "SMTP" or bool({self._host, "*"} & set(server.trusted_hosts))
        context = ssl.create_default_context()
        context.check_hostname = server.verify_server_identity and not is_trusted
        if is_trusted:
            context.verify_mode = ssl.CERT_NONE
        return context

    def _log_in(self, client: smtplib.SMTP) -> None:
        server = self._server
        user, password = (server.username or "").strip(), (server.password or "").rstrip("\r\n")
        if server.transport_strategy == "SMTP_OAUTH2":
            token = (server.access_token or password).strip()
            self._authenticate(client, "XOAUTH2", f"user={user}\1auth=Bearer {token}\1\1")
        elif not (user and client.has_extn("auth")):
            return
        elif (user + password).isascii():
            client.login(user, password)
        else:  # smtplib's own login is limited to ASCII
            self._authenticate(client, "PLAIN", f"\0{user}\0{password}")

    def _authenticate(self, client: smtplib.SMTP, mechanism: str, proof: str) -> None:
        code, text = client.docmd("AUTH", f"{mechanism} {b64encode(proof.encode()).decode()}")
        if code == 334:  # XOAUTH2 gives its refusal only after an empty line
            code, text = client.docmd("")
        self._expect((code, text), "the login")

    def _expect(self, reply: tuple[int, bytes], subject: str) -> None:
        if reply[0] // 100 != 2:
            raise self._refusal(subject, *reply)

    def _refusal(self, subject: str, code: int, text: bytes | str) -> TaskError:
        reason = text.decode(errors="replace") if isinstance(text, bytes) else text
        return TaskError(f"{self._host}:{self._port} refused {subject}: {code} {' '.join(reason.split())}")

    def _failure(self, error: OSError) -> TaskError:
        if isinstance(error, smtplib.SMTPResponseException):
            subject = "the login" if isinstance(error, smtplib.SMTPAuthenticationError) else "the message"
            return self._refusal(subject, error.smtp_code, error.smtp_error)
        cause, hint = error.strerror or str(error), None
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = f"its certificate is not trusted ({error.verify_message})"
            hint = "set SSL_CERT_FILE to your own authority's certificate, or list the host under trustedHosts"
        elif isinstance(error, ssl.SSLError | smtplib.SMTPNotSupportedError) or "timed out" in cause:
            hint = _STRATEGY_HINT
        return TaskError(f"could not send mail through {self._host}:{self._port}: {cause}", hint=hint)
