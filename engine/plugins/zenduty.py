"""Alerts through Zenduty's events API."""

from typing import Annotated, Literal

from engine.execution.context import RunContext
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.notifications.sender import PayloadWebhook, Webhook
from engine.plugins.notifications.summary import Summarising


class ZendutyAlert(PayloadWebhook, tag="io.kestra.plugin.zenduty.ZendutyAlert"):
    """Send an event to Zenduty."""


class ZendutyExecution(Summarising, Webhook, metaclass=Grouped, tag="io.kestra.plugin.zenduty.ZendutyExecution"):
    """Send a summary of an execution to Zenduty."""

    message: Annotated[str | None, "The incident's title. By default, the flow and how it ended."] = None
    summary_: Annotated[str | None, "The incident's text. By default, the summary."] = None
    alert_type: Annotated[
        Literal["CRITICAL", "ACKNOWLEDGED", "RESOLVED", "ERROR", "WARNING", "INFO"] | None,
        "By default ERROR after a failure, and otherwise RESOLVED.",
    ] = None
    entity_id: Annotated[str | None, "Events with the same id are one incident. By default, the execution's."] = None
    urls: Annotated[list[str], "Links to show."] = []

    async def run(self, context: RunContext) -> None:
        summary = await self.summary(context)
        event = {
            "message": self.message or summary.headline,
            "summary": self.summary_ or summary.text,
            "alert_type": (self.alert_type or ("ERROR" if summary.has_failed else "RESOLVED")).lower(),
            "entity_id": self.entity_id or summary.execution.id,
            "urls": [{"link_url": url, "link_text": url} for url in (summary.link, *self.urls) if url],
            "payload": summary.facts,
        }
        await self.post(context, self.url, given(event))
