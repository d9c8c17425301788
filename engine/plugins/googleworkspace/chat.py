"""Messages through a Google Chat webhook."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.plugins.common.groups import Grouped
from engine.plugins.notifications.sender import PayloadWebhook, Webhook
from engine.plugins.notifications.summary import Summarising


class GoogleChatIncomingWebhook(PayloadWebhook, tag="io.kestra.plugin.googleworkspace.chat.GoogleChatIncomingWebhook"):
    """Post a message to Google Chat."""


class GoogleChatExecution(
    Summarising, Webhook, metaclass=Grouped, tag="io.kestra.plugin.googleworkspace.chat.GoogleChatExecution"
):
    """Post a summary of an execution to Google Chat."""

    text: Annotated[str | None, "Text to post instead of the summary."] = None

    async def run(self, context: RunContext) -> None:
        await self.post(context, self.url, {"text": self.text or (await self.summary(context)).text})
