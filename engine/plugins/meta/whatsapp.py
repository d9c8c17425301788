"""Messages to a webhook that takes WhatsApp's form of an incoming message."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.notifications.sender import PayloadWebhook, Webhook
from engine.plugins.notifications.summary import Summarising


class WhatsAppIncomingWebhook(PayloadWebhook, tag="io.kestra.plugin.meta.whatsapp.WhatsAppIncomingWebhook"):
    """Post a message to a WhatsApp webhook."""


class WhatsAppExecution(
    Summarising, Webhook, metaclass=Grouped, tag="io.kestra.plugin.meta.whatsapp.WhatsAppExecution"
):
    """Post a summary of an execution to a WhatsApp webhook."""

    profile_name: Annotated[str | None, "The name of the contacts' profile."] = None
    whats_app_ids: Annotated[list[str], "The contacts' WhatsApp ids."] = []
    from_: Annotated[str | None, "The sender's WhatsApp id."] = None
    message_id: Annotated[str | None, "The message's id."] = None
    text_body: Annotated[str | None, "Text to post instead of the summary."] = None
    recipient_id: Annotated[str | None, "The recipient's WhatsApp id."] = None

    async def run(self, context: RunContext) -> None:
        text = self.text_body or (await self.summary(context)).text
        profile = given({"name": self.profile_name})
        body = {
            "contacts": [given({"profile": profile, "wa_id": contact}) for contact in self.whats_app_ids],
            "messages": [given({"from": self.from_, "id": self.message_id, "type": "text", "text": {"body": text}})],
            "recipient_id": self.recipient_id,
        }
        await self.post(context, self.url, given(body))
