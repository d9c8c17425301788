"""Messages through a Microsoft Teams webhook."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.notifications.sender import PayloadWebhook, Webhook
from engine.plugins.notifications.summary import Summarising


class TeamsIncomingWebhook(PayloadWebhook, tag="io.kestra.plugin.microsoft365.teams.TeamsIncomingWebhook"):
    """Post a card to Microsoft Teams."""


class TeamsExecution(Summarising, Webhook, metaclass=Grouped, tag="io.kestra.plugin.microsoft365.teams.TeamsExecution"):
    """Post a summary of an execution to Microsoft Teams, as a message card."""

    theme_color: Annotated[str, "The card's colour, in hexadecimal."] = "0076D7"
    activity_title: Annotated[str | None, "By default, the flow and its state."] = None
    activity_subtitle: Annotated[str | None, "By default, how the execution ended."] = None

    async def run(self, context: RunContext) -> None:
        summary = await self.summary(context)
        section = {
            "activityTitle": self.activity_title or summary.title,
            "activitySubtitle": self.activity_subtitle or summary.outcome,
            "text": summary.message,
            "facts": [{"name": name, "value": value} for name, value in summary.facts.items()],
            "markdown": True,
        }
        button = {"@type": "OpenUri", "name": "Details", "targets": [{"os": "default", "uri": summary.link}]}
        card = {
            "@type": "MessageCard",
            "@context": "http://schema.org/extensions",
            "themeColor": self.theme_color,
            "summary": summary.headline,
            "sections": [given(section)],
            "potentialAction": summary.link and [button],
        }
        await self.post(context, self.url, given(card))
