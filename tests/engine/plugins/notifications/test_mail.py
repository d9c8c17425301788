import pytest

from engine.errors import TaskError
from engine.plugins.notifications.letters import mailboxes
from tests.services.harness import free_port
from tests.support.tasks import failure, outputs

SEND = "email.MailSend"
LETTER = {"from": "Flöw <flows@a.test>", "to": "ada@a.test", "subject": "Hi", "plainTextContent": "Hello"}


async def test_a_mail_arrives_with_its_bodies_files_and_recipients(workspace, smtp_server):
    server = smtp_server()
    letter = LETTER | {
        "to": '"Lee, Ada" <ada@a.test>; ben@a.test',
        "cc": "cy@a.test",
        "subject": "Größe ✨\n",
        "htmlTextContent": '<img src="cid:logo">é',
        "attachments": [{"name": "ré.csv", "uri": workspace.put("a,b\n"), "contentType": "text/csv"}],
        "embeddedImages": [{"name": "logo", "uri": workspace.put(b"\x89PNG"), "contentType": "image/png"}],
    }
    await outputs(workspace, "notifications.mail.MailSend", **server.login, **letter)
    (message,) = server.messages
    assert server.envelopes[0].rcpt_tos == ["ada@a.test", "ben@a.test", "cy@a.test"]
    assert (message["Subject"], message["From"]) == ("Größe ✨", "Flöw <flows@a.test>")
    assert [message.get_body([kind]).get_content().strip() for kind in ("plain", "html")] == [
        "Hello",
        letter["htmlTextContent"],
    ]
    files = {
        (part.get_filename(), part["Content-ID"], part.get_payload(decode=True))
        for part in message.walk()
        if part.get_filename()
    }
    assert files == {("ré.csv", None, b"a,b\n"), ("logo", "<logo>", b"\x89PNG")}


@pytest.mark.parametrize(
    ("strategy", "security"),
    [("SMTPS", "TLS"), ("SMTP_TLS", "STARTTLS"), ("SMTP_OAUTH2", "STARTTLS"), ("SMTP", "STARTTLS"), ("SMTP", "plain")],
)
async def test_each_strategy_encrypts_where_it_can(workspace, smtp_server, strategy, security):
    server = smtp_server(security)
    await outputs(workspace, SEND, **server.login, **LETTER, transportStrategy=strategy)
    assert server.was_encrypted is (security != "plain")


@pytest.mark.parametrize("strategy", ["SMTPS", "SMTP_TLS"])
async def test_nothing_is_sent_in_the_clear_when_tls_was_asked_for(workspace, smtp_server, strategy):
    server = smtp_server("plain")
    assert "transportStrategy" in await failure(workspace, SEND, **server.login, **LETTER, transportStrategy=strategy)
    assert not server.messages


async def test_an_unknown_certificate_is_refused_unless_the_host_is_trusted(workspace, smtp_server, monkeypatch):
    server = smtp_server()
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "not trusted" in await failure(workspace, SEND, **server.login, **LETTER, verifyServerIdentity=False)
    await outputs(workspace, SEND, **server.login, **LETTER, trustedHosts=[server.host])


async def test_refusals_name_the_server_and_send_to_nobody(workspace, smtp_server):
    server = smtp_server()
    for change, cause in (
        ({"password": "wröng-one"}, "refused the login: 535"),
        ({"password": "wrong-one"}, "refused the login: 535"),
        ({"to": "ada@a.test, nobody@a.test"}, "refused the recipient nobody@a.test"),
        ({"port": free_port()}, "Connection refused"),
    ):
        error = await failure(workspace, SEND, **server.login | LETTER | change)
        assert cause in error and server.host in error and "-one" not in error
    assert not server.messages


async def test_a_subject_cannot_add_a_header(workspace, smtp_server):
    server = smtp_server()
    await outputs(workspace, SEND, **server.login, **LETTER | {"subject": "Hi\r\nBcc: eve@a.test"})
    assert (server.messages[0]["Subject"], server.messages[0]["Bcc"]) == ("Hi Bcc: eve@a.test", None)


@pytest.mark.parametrize("written", ["ada", "ada@a.test ben@a.test", "Bcc: eve@a.test", "a@b@c"])
def test_what_is_not_an_address_is_refused_rather_than_guessed_at(written):
    with pytest.raises(TaskError, match="not an email address"):
        mailboxes([written], "to")


async def test_a_summary_by_mail_keeps_text_out_of_its_html(workspace, smtp_server):
    server = smtp_server()
    await outputs(workspace, "email.MailExecution", **server.login, **LETTER, customMessage="<script>")
    html = server.messages[0].get_body(["html"]).get_content()
    assert "&lt;script&gt;" in html and "[demo] test" in html


async def test_sendgrid_gets_each_address_once_and_plain_text_first(workspace, apis):
    apis.reply("/sendgrid/v3/mail/send", status=202, headers={"X-Message-Id": "m1"})
    letter = {
        "sendgridApiKey": "SG.key",
        "from": "Flow <f@a.test>",
        "to": ["a@a.test"],
        "cc": ["A@a.test", "b@a.test"],
        "subject": "Hi",
    }
    files = [{"name": "a.txt", "uri": workspace.put("abc")}]
    sent = await outputs(
        workspace,
        "notifications.sendgrid.SendGridMailSend",
        **letter,
        htmlContent="<p>",
        textContent="p",
        attachments=files,
    )
    assert (sent["statusCode"], sent["headers"]["X-Message-Id"]) == (202, "m1")
    assert apis.requests[0].headers["Authorization"] == "Bearer SG.key"
    assert apis.requests[0].json == {
        "personalizations": [{"to": [{"email": "a@a.test"}], "cc": [{"email": "b@a.test"}]}],
        "from": {"email": "f@a.test", "name": "Flow"},
        "subject": "Hi",
        "content": [{"type": "text/plain", "value": "p"}, {"type": "text/html", "value": "<p>"}],
        "attachments": [{"content": "YWJj", "filename": "a.txt", "type": "application/octet-stream"}],
    }
    await outputs(workspace, "twilio.sendgrid.SendGridMailExecution", **letter)
    assert "Flow ID: test" in apis.requests[1].json["content"][0]["value"]


async def test_a_mail_without_a_host_is_a_warning_until_it_is_sent(workspace):
    mail = {"from": "a@example.com", "to": "b@example.com"}

    assert '"host" is missing' in await failure(workspace, "email.MailSend", **mail)
