"""Messages through a Slack incoming webhook."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import Code
from engine.plugins.notifications.sender import Webhook
from engine.plugins.notifications.slack_format import SlackSummary, message_of


class SlackIncomingWebhook(Webhook, tag="io.kestra.plugin.slack.notifications.SlackIncomingWebhook"):
    """Post a message to Slack."""

    payload: Annotated[str | None, "The whole message, in Slack's JSON.", Code("json")] = None
    message_text: Annotated[str | None, "The text to post, in Markdown, if there is no payload."] = None

    async def run(self, context: RunContext) -> None:
        await self.post(context, self.url, message_of(self.payload, self.message_text))


class SlackExecution(SlackSummary, tag="io.kestra.plugin.slack.notifications.SlackExecution"):
    """Post a summary of an execution to Slack."""
