"""Records through ServiceNow's Table API."""

from typing import Annotated, Any, Literal

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_NEGATIVE, POSITIVE, Model
from engine.plugins.common.fetching import fetch_rows
from engine.plugins.common.web_api import Api, ApiTask, base_url, basic, bearer, reading, segment

_PAGE_RECORDS = 1000

Data = Annotated[dict[str, Any], "The record's fields."]
SysId = Annotated[str, "The record's sys_id."]


class Record(Model):
    result: Annotated[dict[str, Any], "The record as it is now."]


class _OnTable(ApiTask):
    domain: Annotated[str, "The instance's name, as in NAME.service-now.com."]
    username: Annotated[str, "The user to log in as."]
    password: Annotated[str, "The user's password.", CREDENTIAL]
    client_id: Annotated[str | None, "An OAuth client, to log in through instead of a basic login."] = None
    client_secret: Annotated[str, "The client's secret.", CREDENTIAL] = ""
    headers: Annotated[dict[str, str], "More headers for the request for a token."] = {}
    table: Annotated[str, "The table, such as incident."]

    async def api(self, context: RunContext) -> Api:
        site = base_url(context, "SERVICENOW", f"https://{segment(self.domain)}.service-now.com")
        login = basic(self.username, self.password)
        if self.client_id:
            form = {"grant_type": "password", "client_id": self.client_id, "client_secret": self.client_secret}
            form |= {"username": self.username, "password": self.password}
            with reading(
                await Api(context, site, self.headers, self.options).send("POST", "/oauth_token.do", form=form)
            ) as reply:
                login = bearer(reply["access_token"])
        return Api(
            context, f"{site}/api/now/table/{segment(self.table)}", login | {"Accept": "application/json"}, self.options
        )

    async def save(self, context: RunContext, method: str, path: str, data: dict[str, Any]) -> Record:
        with reading(await (await self.api(context)).send(method, path, json=data)) as reply:
            return Record(result=reply["result"])


class Get(_OnTable, tag="io.kestra.plugin.servicenow.Get"):
    """Read the records of a table."""

    query: Annotated[str | None, "An encoded query, such as active=true^priority=1."] = None
    fields: Annotated[list[str], "Only these fields."] = []
    limit: Annotated[int | None, "The most records to give. By default, all.", POSITIVE] = None
    offset: Annotated[int | None, "How many records to pass over.", NOT_NEGATIVE] = None
    fetch_type: Annotated[Literal["FETCH", "FETCH_ONE", "STORE", "NONE"], "How to give the records."] = "FETCH"

    class Output(Model):
        results: Annotated[list[dict[str, Any]] | None, "The records, unless they are stored."]
        uri: Annotated[str | None, "An Ion file of them, with STORE."]
        size: Annotated[int | None, "How many they are."]
        offset: Annotated[int | None, "As given."]

    async def run(self, context: RunContext) -> Output:
        records = await self._records(await self.api(context), 1 if self.fetch_type == "FETCH_ONE" else self.limit)
        fetched = await context.blocking(
            fetch_rows, context, records, "STORE" if self.fetch_type == "STORE" else "FETCH"
        )
        return self.Output(results=fetched.rows, uri=fetched.uri, size=fetched.size, offset=self.offset)

    async def _records(self, api: Api, most: int | None) -> list[dict[str, Any]]:
        """Access rules can shorten a page, or empty it, so only the Link header tells whether another follows."""
        records: list[dict[str, Any]] = []
        params = {"sysparm_query": self.query, "sysparm_fields": ",".join(self.fields) or None}
        offset, size = self.offset or 0, min(most or _PAGE_RECORDS, _PAGE_RECORDS)
        while most is None or len(records) < most:
            reply = await api.send("GET", "", params=params | {"sysparm_limit": size, "sysparm_offset": offset})
            with reading(reply) as page:
                records += page["result"]
            if 'rel="next"' not in "".join(reply.headers.get("link", ())):
                break
            offset += size
        return records[:most]


class Post(_OnTable, tag="io.kestra.plugin.servicenow.Post"):
    """Create a record."""

    data: Data

    Output = Record

    async def run(self, context: RunContext) -> Record:
        return await self.save(context, "POST", "", self.data)


class Update(_OnTable, tag="io.kestra.plugin.servicenow.Update"):
    """Change some fields of a record."""

    sys_id: SysId
    data: Data

    Output = Record

    async def run(self, context: RunContext) -> Record:
        return await self.save(context, "PUT", f"/{segment(self.sys_id)}", self.data)


class Delete(_OnTable, tag="io.kestra.plugin.servicenow.Delete"):
    """Delete a record."""

    sys_id: SysId

    class Output(Model):
        deleted: Annotated[bool, "Whether it was deleted."]

    async def run(self, context: RunContext) -> Output:
        reply = await (await self.api(context)).send("DELETE", f"/{segment(self.sys_id)}")
        return self.Output(deleted=reply.code == 204)
