"""Email through an SMTP server."""

from typing import Annotated, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_EMPTY, POSITIVE, SAVED_WITHOUT, Between, Code
from engine.model.plugin import Task
from engine.plugins.common.groups import Grouped
from engine.plugins.notifications.letters import Attachment, Letter, contents_of, mailboxes, one_line
from engine.plugins.notifications.summary import Summarising

_ATTACHED_MIB = 100


class MailServer(Task):
    """Where to hand mail in, and as whom."""

    tested_with = "a real SMTP server (aiosmtpd), with TLS and STARTTLS"

    host: Annotated[str, "The SMTP server.", NOT_EMPTY, SAVED_WITHOUT]
    port: Annotated[int | None, "By default 465 for SMTPS, 25 for SMTP, and otherwise 587.", Between(1, 65535)] = None
    username: Annotated[str | None, "The user to log in as."] = None
    password: Annotated[str | None, "The user's password.", CREDENTIAL] = None
    access_token: Annotated[str | None, "The token for SMTP_OAUTH2.", CREDENTIAL] = None
    transport_strategy: Annotated[
        Literal["SMTP", "SMTPS", "SMTP_TLS", "SMTP_OAUTH2"],
        "SMTPS starts in TLS, SMTP_TLS and SMTP_OAUTH2 demand STARTTLS, and SMTP uses it if it is offered.",
    ] = "SMTPS"
    session_timeout: Annotated[int, "The longest silence of the server, in milliseconds.", POSITIVE] = 10_000
    verify_server_identity: Annotated[bool, "Check that the certificate names the host."] = True
    trusted_hosts: Annotated[list[str], "Hosts whose certificate is accepted unchecked."] = []


class _Mail(Letter, MailServer, metaclass=Grouped):
    to: Annotated[str, "The recipients, separated by semicolons or commas.", NOT_EMPTY]
    cc: Annotated[str, "Who gets a copy."] = ""
    embedded_images: Annotated[list[Attachment], "Pictures for the HTML to show."] = []

    async def send(self, context: RunContext, text: str | None, html: str | None) -> None:
        from engine.plugins.email.smtp import Delivery

        headers = {"From": [self.sender], "To": mailboxes([self.to], "to"), "Cc": mailboxes([self.cc], "cc")}
        recipients = list(dict.fromkeys(address for _, address in headers["To"] + headers["Cc"]))
        if not recipients:
            raise TaskError('"to" holds no address')
        message = await context.blocking(self._compose, context, headers, text, html)
        delivery = Delivery(self)
        await context.blocking(delivery.send, self.sender[1], recipients, message, cancel=delivery.cancel)
        context.log.info(f"Sent to {', '.join(recipients)}")

    def _compose(
        self, context: RunContext, headers: dict[str, list[tuple[str, str]]], text: str | None, html: str | None
    ) -> bytes:
        from email import policy, utils
        from email.headerregistry import Address
        from email.message import EmailMessage

        is_ascii = all(address.isascii() for people in headers.values() for _, address in people)
        message = EmailMessage((policy.SMTP if is_ascii else policy.SMTPUTF8).clone(cte_type="7bit"))
        for name, people in headers.items():
            if people:
                message[name] = [Address(person, *address.split("@")) for person, address in people]
        message["Subject"] = self.subject_line
        message["Date"] = utils.formatdate(localtime=True)
        message["Message-ID"] = utils.make_msgid(domain=self.sender[1].partition("@")[2])
        if text is not None or html is None:
            message.set_content(text or "")
        if html is not None:
            (message.set_content if text is None else message.add_alternative)(html, subtype="html")
        body = message.get_body()
        assert body is not None
        files = [*self.embedded_images, *self.attachments]
        for index, (file, content) in enumerate(zip(files, contents_of(context, files, _ATTACHED_MIB), strict=True)):
            name = one_line(file.name)
            kind, _, subtype = one_line(file.content_type).partition("/")
            if index < len(self.embedded_images):
                body.add_related(content, kind, subtype, cid=f"<{name}>", filename=name, disposition="inline")
            else:
                message.add_attachment(content, kind, subtype, filename=name)
        return message.as_bytes()


class MailSend(_Mail, tag="io.kestra.plugin.email.MailSend"):
    """Send an email."""

    html_text_content: Annotated[str | None, "The body, in HTML.", Code("html")] = None
    plain_text_content: Annotated[str | None, "The body, as plain text."] = None

    async def run(self, context: RunContext) -> None:
        await self.send(context, self.plain_text_content, self.html_text_content)


class MailExecution(Summarising, _Mail, tag="io.kestra.plugin.email.MailExecution"):
    """Send a summary of an execution by email."""

    async def run(self, context: RunContext) -> None:
        summary = await self.summary(context)
        await self.send(context, summary.text, summary.html)
