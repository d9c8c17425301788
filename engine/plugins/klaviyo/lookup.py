"""What Klaviyo's tasks share: reading resources by their ids."""

from typing import Annotated

from msgspec.structs import replace

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.fetching import FETCH_DOC, Fetched, FetchType, fetch_rows
from engine.plugins.common.web_api import Api, base_url, segment

_REVISION = "2025-10-15"


class LookupTask(Task):
    tested_with = REQUEST_CHECK

    api_key: Annotated[str, "A private API key.", CREDENTIAL]
    base_url: Annotated[str | None, "The API's address. By default, Klaviyo's."] = None
    fetch_type: Annotated[FetchType, FETCH_DOC] = "FETCH"

    Output = Fetched

    async def look_up(self, context: RunContext, kind: str, ids: list[str]) -> Fetched:
        headers = {
            "Authorization": f"Klaviyo-API-Key {self.api_key.strip()}",
            "Accept": "application/vnd.api+json",
            "revision": _REVISION,
        }
        api = Api(context, self.base_url or base_url(context, "KLAVIYO", "https://a.klaviyo.com/api"), headers)
        rows = []
        for each in ids:
            with await api.get(f"/{kind}/{segment(each)}") as reply:
                rows.append(reply["data"])
        return replace(await context.blocking(fetch_rows, context, rows, self.fetch_type), size=len(rows))
