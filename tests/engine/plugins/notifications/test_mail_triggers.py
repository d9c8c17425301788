import asyncio
from datetime import UTC, datetime
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import TaskError
from engine.expressions import to_json
from engine.model.data import to_data
from engine.plugins.email.imap import read_email
from tests.support.tasks import as_data, poll, trigger
from tests.support.workspace import eventually

RECEIVED = "email.MailReceivedTrigger"


def letter(subject):
    message = EmailMessage()
    message["Subject"], message["From"], message["To"] = subject, "Ada <ada@a.test>", "b@a.test, c@a.test"
    message.set_content("Grüße")
    message.add_alternative("<p>Grüße</p>", subtype="html")
    message.add_attachment(b"abc", "text", "csv", filename="a.csv")
    return message


async def test_each_new_mail_fires_once_and_stays_unread(workspace, imap):
    imap.deliver(letter("old"))
    async with trigger(workspace, RECEIVED, **imap.login) as (watcher, context):
        assert await watcher.poll(context) is None
        imap.deliver(letter("one"))
        imap.deliver(letter("zwei ✨"))
        fired = as_data(await watcher.poll(context)).variables
        assert await watcher.poll(context) is None
    assert [email["subject"] for email in fired["emails"]] == ["one", "zwei ✨"]
    latest = fired["latestEmail"]
    assert (latest["from"], latest["to"], latest["body"].strip()) == ("ada@a.test", ["b@a.test", "c@a.test"], "Grüße")
    assert latest["attachments"] == [{"filename": "a.csv", "contentType": "text/csv", "size": 3}]
    with imap.connect() as client:
        assert b"UNSEEN 3" in client.status("INBOX", "(UNSEEN)")[1][0]


async def test_the_realtime_trigger_fires_for_each_mail_in_a_folder_of_any_name(workspace, imap):
    imap.deliver(letter("old"), folder := '"B&APw-ro &- Co"')
    task = imap.login | {"folder": "Büro & Co", "interval": "PT0.02S", "ssl": False, "port": imap.port}
    async with trigger(workspace, "notifications.mail.RealTimeTrigger", **task) as (watcher, context):
        first = asyncio.ensure_future(anext(events := watcher.listen(context)))
        await eventually(lambda: "uid" in context.memory or first.done())
        imap.deliver(letter("one"), folder)
        imap.deliver(letter("two"), folder)
        assert [event.variables.subject for event in (await first, await anext(events))] == ["one", "two"]
        await events.aclose()


async def test_failures_name_the_server_and_the_cause(workspace, imap, monkeypatch):
    for change, cause in (({"password": "wrong"}, "Authentication failed"), ({"folder": "Gone"}, "Gone")):
        with pytest.raises(TaskError, match=f"{imap.tls_port}: .*{cause}"):
            await poll(workspace, RECEIVED, **imap.login | change)
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(TaskError, match="certificate"):
        await poll(workspace, RECEIVED, **imap.login)
    assert await poll(workspace, RECEIVED, **imap.login, trustAllCertificates=True) is None


@given(
    st.sampled_from(["From", "To", "Subject", "Message-ID", "Content-Type", "Content-Disposition"]),
    st.binary(max_size=30),
)
def test_a_malformed_mail_can_still_be_stored(header, value):
    email = read_email(header.encode() + b": " + value + b"\r\n\r\n\xff", datetime.now(UTC))
    assert to_json(to_data(email)).encode()
