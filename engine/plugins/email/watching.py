"""Triggers for arriving mail."""

import asyncio
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from typing import Annotated, Literal

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Between, Lacking, Model
from engine.model.plugin import Event, PollingTrigger, RealtimeTrigger
from engine.plugins.common.groups import Group, Grouped

_LONGEST_PAUSE = 5.0


class AttachedFile(Model):
    """What is known of an attachment."""

    filename: Annotated[str | None, "Its name."]
    content_type: Annotated[str, "Its media type."]
    size: Annotated[int, "Its size in bytes."]


class Email(Model):
    """A mail that has arrived."""

    subject: Annotated[str, "Its subject."]
    from_: Annotated[str | None, "The sender's address."]
    to: Annotated[list[str], "The recipients' addresses."]
    cc: Annotated[list[str], "Who got a copy."]
    bcc: Annotated[list[str], "Who got a hidden copy, if the mail tells."]
    date: Annotated[datetime, "When it arrived."]
    body: Annotated[str, "Its plain text, or else its HTML."]
    message_id: Annotated[str | None, "Its Message-ID."]
    attachments: Annotated[list[AttachedFile], "Its attachments."]


class Mailbox(Group):
    """The folder to watch. Mail that is there at the first look is passed over, and none is marked as read."""

    __slots__ = ()
    tested_with = "a real IMAP server (Dovecot)"

    protocol: Annotated[Literal["IMAP"], "How to reach the mailbox.", Lacking(("POP3",))] = "IMAP"
    host: Annotated[str, "The server."]
    port: Annotated[int | None, "By default 993, or 143 without TLS.", Between(1, 65535)] = None
    username: Annotated[str, "The user to log in as."]
    password: Annotated[str, "The user's password.", CREDENTIAL]
    folder: Annotated[str, "The folder."] = "INBOX"
    ssl: Annotated[bool, "Speak TLS from the start."] = True
    trust_all_certificates: Annotated[bool, "Accept any certificate, even an impostor's."] = False


class MailReceivedTrigger(Mailbox, PollingTrigger, metaclass=Grouped, tag="io.kestra.plugin.email.MailReceivedTrigger"):
    """Start an execution for the mails that have arrived since the last poll."""

    class Output(Model):
        latest_email: Annotated[Email, "The last of them."]
        emails: Annotated[list[Email], "All of them, oldest first."]
        total: Annotated[int, "How many they are."]

    async def poll(self, context: RunContext) -> Event | None:
        from engine.plugins.email.imap import Inbox

        async with Inbox(context, self) as inbox:
            arrived = await inbox.arrived()
            if not arrived:
                return None
            inbox.mark_seen(max(arrived))
        emails = list(arrived.values())
        return Event(self.Output(latest_email=emails[-1], emails=emails, total=len(emails)))


class RealTimeTrigger(Mailbox, RealtimeTrigger, metaclass=Grouped, tag="io.kestra.plugin.email.RealTimeTrigger"):
    """Start an execution for each mail, within seconds of its arrival."""

    interval: Annotated[timedelta, "The wait between two looks, of which at most 5 s is used.", Between(0.01)] = (
        timedelta(seconds=60)
    )

    Output = Email

    async def listen(self, context: RunContext) -> AsyncIterator[Event]:
        from engine.plugins.email.imap import Inbox

        async with Inbox(context, self) as inbox:
            while True:
                for uid, email in (await inbox.arrived()).items():
                    inbox.mark_seen(uid)
                    yield Event(email)
                await asyncio.sleep(min(self.interval.total_seconds(), _LONGEST_PAUSE))
