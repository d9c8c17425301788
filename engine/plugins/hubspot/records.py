"""What HubSpot's kinds of record share: creating one, and searching them."""

from collections.abc import AsyncIterator
from typing import Annotated, Any, ClassVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Between, Model
from engine.plugins.common.fetching import fetch_rows, store_pages
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import Api, ApiTask, base_url, bearer


class RecordTask(ApiTask):
    kind: ClassVar[str]

    api_key: Annotated[str | None, "A private app's token.", CREDENTIAL] = None
    oauth_token: Annotated[str | None, "An OAuth token, instead.", CREDENTIAL] = None

    def api(self, context: RunContext, *, is_repeatable: bool = False) -> Api:
        if not (token := self.api_key or self.oauth_token):
            raise TaskError('give "apiKey" or "oauthToken"')
        url = f"{base_url(context, 'HUBSPOT', 'https://api.hubapi.com')}/crm/v3/objects/{self.kind}"
        return Api(context, url, bearer(token), self.options, is_repeatable=is_repeatable)


class CreateTask(RecordTask):
    additional_properties: Annotated[dict[str, Any], "More properties, by HubSpot's names."] = {}

    class Output(Model):
        id: Annotated[int, "The new record's id."]
        uri: Annotated[str | None, "An Ion file of its properties."]

    def record(self) -> dict[str, Any]:
        """The task's own properties, by HubSpot's names."""
        raise NotImplementedError

    async def run(self, context: RunContext) -> Output:
        properties = given(self.record()) | self.additional_properties
        with await self.api(context).post("", {"properties": properties}) as reply:
            number, rows = int(reply["id"]), [reply["properties"]]
        return self.Output(id=number, uri=(await context.blocking(fetch_rows, context, rows, "STORE")).uri)


class SearchTask(RecordTask):
    query: Annotated[str | None, "Text to look for."] = None
    filter_groups: Annotated[list[dict[str, Any]], "Groups of filters, of which a record must pass one."] = []
    properties: Annotated[list[str], "The properties to read."] = []
    sorts: Annotated[list[dict[str, str]], "The order: a propertyName and a direction."] = []
    limit: Annotated[int, "How many records a page has.", Between(1, 200)] = 10
    after: Annotated[str | None, "The cursor of the page to start at."] = None
    fetch_all_pages: Annotated[bool, "Read every page, not only one."] = False

    class Output(Model):
        total: Annotated[int, "How many records were read."]
        uri: Annotated[str, "An Ion file of their properties."]

    async def run(self, context: RunContext) -> Output:
        uri, total = await store_pages(context, self._pages(self.api(context, is_repeatable=True)))
        return self.Output(total=total, uri=uri)

    async def _pages(self, api: Api) -> AsyncIterator[list[Any]]:
        search = given(query=self.query, filterGroups=self.filter_groups, properties=self.properties, sorts=self.sorts)
        after = self.after
        while True:
            with await api.post("/search", {**search, "limit": self.limit, "after": after}) as reply:
                rows = [result["properties"] for result in reply["results"]]
                after = ((reply.get("paging") or {}).get("next") or {}).get("after")
            yield rows
            if not (rows and after and self.fetch_all_pages):
                return
