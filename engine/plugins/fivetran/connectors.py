"""Syncs in Fivetran."""

from datetime import timedelta
from typing import Annotated

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL
from engine.plugins.common.jobs import MaxDuration, PollFrequency, Wait, wait_for_end
from engine.plugins.common.web_api import Api, ApiTask, base_url, basic, segment


class Sync(ApiTask, tag="io.kestra.plugin.fivetran.connectors.Sync"):
    """Sync a connector."""

    unsupported = ("maxAttempts", "initialRetryDelay")

    api_key: Annotated[str, "The API key.", CREDENTIAL]
    api_secret: Annotated[str, "Its secret.", CREDENTIAL]
    base_url: Annotated[str | None, "The API's address, if it is not Fivetran's own."] = None
    connector_id: Annotated[str, "The connector."]
    force: Annotated[bool, "Stop a sync that is under way, and start again."] = False
    wait: Wait = True
    max_duration: MaxDuration = timedelta(hours=1)
    poll_frequency: PollFrequency = timedelta(seconds=5)

    async def run(self, context: RunContext) -> None:
        site = (self.base_url or base_url(context, "FIVETRAN", "https://api.fivetran.com")).rstrip("/")
        headers = basic(self.api_key, self.api_secret) | {"Accept": "application/json;version=2"}
        api = Api(context, f"{site}/v2/connectors/{segment(self.connector_id)}", headers, self.options)
        # A sync has no id: it has ended once the connector's last success or failure is another than before.
        before = await _last_ends(api)
        await api.send("POST", "/sync", json={"force": self.force})

        async def has_failed() -> bool | None:
            succeeded, failed = now = await _last_ends(api)
            return None if now == before else failed != before[1] and failed > succeeded

        name = f"Fivetran's sync of {self.connector_id}"
        if self.wait and await wait_for_end(context, name, has_failed, self.poll_frequency, self.max_duration):
            raise TaskError(f"{name} failed")


async def _last_ends(api: Api) -> tuple[str, str]:
    """Times in UTC, which sort as text."""
    with await api.get("") as reply:
        return reply["data"].get("succeeded_at") or "", reply["data"].get("failed_at") or ""
