"""Alerts through Opsgenie's Alert API."""

from typing import Annotated, Any, Literal

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.notifications.sender import Payload, Webhook, shortened
from engine.plugins.notifications.summary import Summarising

_MESSAGE_CHARACTERS = 130
_DESCRIPTION_CHARACTERS = 15_000


class _Alerting(Webhook):
    authorization_token: Annotated[str | None, 'The API key, with or without "GenieKey ".', CREDENTIAL] = None

    async def alert(self, context: RunContext, body: str | dict[str, Any]) -> None:
        token = (self.authorization_token or "").strip()
        login = {"Authorization": token if " " in token else f"GenieKey {token}"} if token else {}
        await self.post(context, self.url, body, login)


class OpsgenieAlert(_Alerting, tag="io.kestra.plugin.opsgenie.OpsgenieAlert"):
    """Create an alert in Opsgenie."""

    payload: Payload

    async def run(self, context: RunContext) -> None:
        await self.alert(context, self.payload)


class OpsgenieExecution(Summarising, _Alerting, metaclass=Grouped, tag="io.kestra.plugin.opsgenie.OpsgenieExecution"):
    """Create an alert in Opsgenie from a summary of an execution."""

    message: Annotated[str | None, "The alert's title. By default, the flow and how it ended."] = None
    alias: Annotated[str | None, "Open alerts with the same alias are one alert."] = None
    responders: Annotated[dict[str, str], "Ids, each with its kind: team, user, escalation or schedule."] = {}
    visible_to: Annotated[dict[str, str], "Ids, each with its kind: team or user."] = {}
    tags: Annotated[list[str], "The alert's tags."] = []
    priority: Annotated[Literal["P1", "P2", "P3", "P4", "P5"] | None, "By default, P3."] = None

    async def run(self, context: RunContext) -> None:
        summary = await self.summary(context)
        alert = {
            "message": shortened(self.message or summary.headline, _MESSAGE_CHARACTERS),
            "alias": self.alias,
            "description": shortened(summary.text, _DESCRIPTION_CHARACTERS),
            "responders": [{"id": key, "type": kind} for key, kind in self.responders.items()],
            "visibleTo": [{"id": key, "type": kind} for key, kind in self.visible_to.items()],
            "tags": self.tags,
            "details": summary.facts,
            "priority": self.priority,
        }
        await self.alert(context, given(alert))
