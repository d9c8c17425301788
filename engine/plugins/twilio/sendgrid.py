"""Email through SendGrid's Mail Send API."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_EMPTY, Code, Model
from engine.model.data import to_data
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import base_url, bearer, call_api
from engine.plugins.core.http.client import Call
from engine.plugins.notifications.letters import Attachment, Letter, contents_of, mailboxes, one_line
from engine.plugins.notifications.summary import Summarising

_ATTACHED_MIB = 30


class _SendGrid(Letter, Task, metaclass=Grouped):
    tested_with = REQUEST_CHECK

    sendgrid_api_key: Annotated[str, "The API key.", CREDENTIAL, NOT_EMPTY]
    to: Annotated[list[str], "The recipients.", NOT_EMPTY]
    cc: Annotated[list[str], "Who gets a copy."] = []
    embedded_images: Annotated[list[Attachment], "Pictures for the HTML to show."] = []

    class Output(Model):
        status_code: Annotated[int, "The status of SendGrid's answer."]
        headers: Annotated[dict[str, str], "Its headers, among them X-Message-Id."]
        body: Annotated[str, "Its body."]

    async def send(self, context: RunContext, text: str | None, html: str | None) -> Output:
        files = [*self.embedded_images, *self.attachments]
        contents = await context.blocking(contents_of, context, files, _ATTACHED_MIB)
        # SendGrid refuses an address that occurs twice.
        to = {address.lower(): _person(name, address) for name, address in mailboxes(self.to, "to")}
        cc = {address.lower(): _person(name, address) for name, address in mailboxes(self.cc, "cc")}
        mail = {
            "personalizations": [given({"to": list(to.values()), "cc": [cc[key] for key in cc if key not in to]})],
            "from": _person(*self.sender),
            "subject": self.subject_line,
            "content": [
                {"type": kind, "value": body} for kind, body in (("text/plain", text), ("text/html", html)) if body
            ],
            "attachments": [
                {"content": to_data(content), "filename": one_line(file.name), "type": file.content_type}
                | ({"disposition": "inline", "content_id": file.name} if index < len(self.embedded_images) else {})
                for index, (file, content) in enumerate(zip(files, contents, strict=True))
            ],
        }
        url = base_url(context, "SENDGRID", "https://api.sendgrid.com") + "/v3/mail/send"
        reply = await call_api(
            context, Call("POST", url, bearer(self.sendgrid_api_key), json=given(mail), shows_path=True)
        )
        headers = {name.title(): values[-1] for name, values in reply.headers.items()}
        return self.Output(status_code=reply.code, headers=headers, body=reply.text)


def _person(name: str, address: str) -> dict[str, str]:
    return given({"email": address, "name": name or None})


class SendGridMailSend(_SendGrid, tag="io.kestra.plugin.twilio.sendgrid.SendGridMailSend"):
    """Send an email through SendGrid."""

    html_content: Annotated[str | None, "The body, in HTML.", Code("html")] = None
    text_content: Annotated[str | None, "The body, as plain text."] = None

    async def run(self, context: RunContext) -> _SendGrid.Output:
        return await self.send(context, self.text_content, self.html_content)


class SendGridMailExecution(Summarising, _SendGrid, tag="io.kestra.plugin.twilio.sendgrid.SendGridMailExecution"):
    """Send a summary of an execution through SendGrid."""

    async def run(self, context: RunContext) -> _SendGrid.Output:
        summary = await self.summary(context)
        return await self.send(context, summary.text, summary.html)
