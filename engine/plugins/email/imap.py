"""Reading new mail from an IMAP folder. The trigger's memory holds the highest UID that it has fired for."""

import imaplib
import re
import socket
import ssl
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any, Self, TypeVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.limits import MIB
from engine.plugins.email.watching import AttachedFile, Email, Mailbox

T = TypeVar("T")

_SECONDS = 60
_MOST_MAILS = 25  # at one look; the rest wait for the next
_MAIL_BYTES = 50 * MIB
_BODY_CHARACTERS = 100_000


class Inbox:
    """One connection, for the length of an `async with` block."""

    def __init__(self, context: RunContext, mailbox: Mailbox) -> None:
        self._context, self._mailbox = context, mailbox
        self._host, self._port = mailbox.host.strip(), mailbox.port or (993 if mailbox.ssl else 143)
        self._client: imaplib.IMAP4 | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._close()

    async def arrived(self) -> dict[int, Email]:
        """The mails that are not marked as seen, by UID, oldest first."""
        try:
            return await self._context.blocking(self._arrived, cancel=self._close)
        except (OSError, imaplib.IMAP4.error) as error:
            cause = error.args[-1] if error.args else "the connection was closed"
            cause = cause.decode(errors="replace") if isinstance(cause, bytes) else cause
            raise TaskError(f"could not read mail at {self._host}:{self._port}: {cause}") from None

    def mark_seen(self, uid: int) -> None:
        self._context.memory["uid"] = uid

    def _arrived(self) -> dict[int, Email]:
        client, memory = self._client or self._open(), self._context.memory
        client.noop()
        client.untagged_responses.clear()  # imaplib would keep the server's news for ever
        # "N:*" also gives the last mail when its UID is below N.
        uids = sorted(uid for uid in _uids(client, f"{memory['uid'] + 1}:*") if uid > memory["uid"])
        found = {uid: _fetch(client, uid) for uid in uids[:_MOST_MAILS]}
        return {uid: email for uid, email in found.items() if email}

    def _open(self) -> imaplib.IMAP4:
        mailbox, tls = self._mailbox, ssl.create_default_context()
        if mailbox.trust_all_certificates:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        if mailbox.ssl:
            self._client = imaplib.IMAP4_SSL(self._host, self._port, ssl_context=tls, timeout=_SECONDS)
        else:
            self._client = imaplib.IMAP4(self._host, self._port, timeout=_SECONDS)
        client, user, password = self._client, mailbox.username.strip(), mailbox.password.rstrip("\r\n")
        if "AUTH=PLAIN" in client.capabilities:
            client.authenticate("PLAIN", lambda _: f"\0{user}\0{password}".encode())
        elif (user + password).isascii() and (user + password).isprintable():
            client.login(_quoted(user), password)
        else:
            raise TaskError(f"{self._host} takes only a user and a password in plain ASCII")
        _data(client.select(_folder_name(mailbox.folder), readonly=True))
        # UIDs mean something only in one folder, and only while its UIDVALIDITY lasts.
        place = f"{self._host} {user} {mailbox.folder} {client.response('UIDVALIDITY')[1]}"
        if self._context.memory.get("place") != place:
            self._context.memory.update(place=place, uid=max(_uids(client, "*"), default=0))
        return client

    def _close(self) -> None:
        if self._client:
            with suppress(OSError):
                self._client.sock.shutdown(socket.SHUT_RDWR)
            self._client.sock.close()


def _data(reply: tuple[str, list[Any]]) -> list[Any]:
    if reply[0] != "OK":
        raise imaplib.IMAP4.error(reply[1][0])
    return reply[1]


def _uids(client: imaplib.IMAP4, which: str) -> list[int]:
    return [int(uid) for uid in (_data(client.uid("SEARCH", "UID", which))[0] or b"").split()]


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def _folder_name(name: str) -> str:
    """In IMAP's own form of UTF-7."""

    def encoded(match: re.Match[str]) -> str:
        return "&" + b64encode(match[0].encode("utf-16-be"), b"+,").decode().rstrip("=") + "-"

    return _quoted(re.sub(r"[^ -~]+", encoded, name.replace("&", "&-")))


def _fetch(client: imaplib.IMAP4, uid: int) -> Email | None:
    """None if the mail has been deleted meanwhile."""
    parts = _data(client.uid("FETCH", str(uid), f"(INTERNALDATE BODY.PEEK[]<0.{_MAIL_BYTES}>)"))
    for head, content in (part for part in parts if isinstance(part, tuple)):
        stamp = imaplib.Internaldate2tuple(head)
        return read_email(content, datetime.fromtimestamp(time.mktime(stamp) if stamp else time.time(), UTC))
    return None


def read_email(content: bytes, arrived: datetime) -> Email:
    """Anyone can send a mail, so a malformed one gives what it can and never stops the trigger."""
    message = _lenient(lambda: message_from_bytes(content, EmailMessage, policy=policy.default), EmailMessage())

    def addresses(header: str) -> list[str]:
        return _lenient(lambda: [_clean(each.addr_spec) for each in message[header].addresses], [])

    return Email(
        subject=_lenient(lambda: _clean(message["Subject"] or ""), ""),
        from_=next(iter(addresses("From")), None),
        to=addresses("To"),
        cc=addresses("Cc"),
        bcc=addresses("Bcc"),
        date=arrived,
        body=_lenient(lambda: _text_of(message.get_body(("plain", "html")))[:_BODY_CHARACTERS], ""),
        message_id=_lenient(lambda: _clean(message["Message-ID"]), None),
        attachments=_lenient(
            lambda: [_attached(part) for part in message.walk() if part.is_attachment() or part.get_filename()], []
        ),
    )


def _lenient(read: Callable[[], T], default: T) -> T:
    try:
        return read()
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        return default


def _clean(text: str) -> str:
    """Python keeps a header's stray bytes as surrogates, which cannot be stored."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _text_of(part: Any) -> str:
    content = part.get_payload(decode=True)
    return str(
        _lenient(lambda: content.decode(part.get_content_charset("utf-8"), "replace"), content.decode(errors="replace"))
    )


def _attached(part: Any) -> AttachedFile:
    name, size = part.get_filename(), len(part.get_payload(decode=True) or b"")
    return AttachedFile(filename=name and _clean(name), content_type=_clean(part.get_content_type()), size=size)
