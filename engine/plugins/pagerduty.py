"""Alerts through PagerDuty's Events API, version 2."""

from typing import Annotated, Literal

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.notifications.sender import PayloadWebhook, Webhook, shortened
from engine.plugins.notifications.summary import Summarising

_SUMMARY_CHARACTERS = 1024


class PagerDutyAlert(PayloadWebhook, tag="io.kestra.plugin.pagerduty.PagerDutyAlert"):
    """Send an event to PagerDuty."""


class PagerDutyExecution(Summarising, Webhook, metaclass=Grouped, tag="io.kestra.plugin.pagerduty.PagerDutyExecution"):
    """Send a summary of an execution to PagerDuty."""

    routing_key: Annotated[str | None, "The service's integration key.", CREDENTIAL] = None
    deduplication_key: Annotated[str | None, "Events with the same key belong to one alert."] = None
    event_action: Annotated[Literal["trigger", "acknowledge", "resolve"], "What to do to the alert."] = "trigger"
    payload_summary: Annotated[str | None, "The alert's title. By default, the flow and how it ended."] = None

    async def run(self, context: RunContext) -> None:
        summary = await self.summary(context)
        event = {
            "routing_key": self.routing_key and self.routing_key.strip(),
            "dedup_key": self.deduplication_key,
            "event_action": self.event_action,
            "payload": {
                "summary": shortened(self.payload_summary or summary.headline, _SUMMARY_CHARACTERS),
                "source": f"{summary.execution.namespace} {summary.execution.id}",
                "severity": "error" if summary.has_failed else "info",
                "custom_details": given({"Message": summary.message, "Outcome": summary.outcome}) | summary.facts,
            },
            "links": summary.link and [{"href": summary.link, "text": "Details"}],
        }
        await self.post(context, self.url, given(event))
