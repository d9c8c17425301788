"""Elasticsearch, through its REST API."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import parse_qsl

from msgspec import structs

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_EMPTY, SAVED_WITHOUT, Lacking, Model
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.fetching import FETCH_DOC, Fetched, FetchType, fetch_rows, store_pages
from engine.plugins.common.payloads import as_text
from engine.plugins.common.web_api import Api, basic, reading, segment
from engine.plugins.core.http.client import StatusError
from engine.plugins.core.http.options import HttpOptions, SslOptions

ContentType = Annotated[Literal["JSON"], "How the body is written.", Lacking(("CBOR", "SMILE", "YAML"))]

_SCROLL_LASTS = "60s"
_REFRESH = {"IMMEDIATE": "true", "WAIT_UNTIL": "wait_for", "NONE": None}


class BasicAuth(Model):
    """A user and a password."""

    username: Annotated[str, "The user.", SAVED_WITHOUT]
    password: Annotated[str, "The password.", CREDENTIAL, SAVED_WITHOUT]


class Connection(Model):
    """Where the cluster is, and how to log in."""

    hosts: Annotated[list[str], "The addresses of its nodes. The first that answers is used.", NOT_EMPTY]
    basic_auth: Annotated[BasicAuth | None, "How to log in."] = None
    headers: Annotated[list[str], "Headers, each as Name: value.", CREDENTIAL] = []
    path_prefix: Annotated[str, "What stands before every path, behind a proxy."] = ""
    trust_all_ssl: Annotated[bool, "Accept any certificate, even an impostor's."] = False

    unsupported: ClassVar[tuple[str, ...]] = ("strictDeprecationMode",)
    obsolete: ClassVar[dict[str, str]] = {"targetServerVersion": "plain JSON is sent, which every version takes"}

    async def open(self, context: RunContext) -> Api:
        if not all(":" in line for line in self.headers):
            raise TaskError('each of "headers" must be written as Name: value')
        headers = basic(self.basic_auth.username, self.basic_auth.password) if self.basic_auth else {}
        headers |= {name.strip().title(): value.strip() for name, value in (h.split(":", 1) for h in self.headers)}
        options = HttpOptions(ssl=SslOptions(insecure_trust_all_certificates=self.trust_all_ssl))
        sites = (f"{host.strip().rstrip('/')}/{self.path_prefix.strip('/')}" for host in self.hosts)
        *others, last = (Api(context, site, {"Content-Type": "application/json"} | headers, options) for site in sites)
        for api in others:
            try:
                with suppress(StatusError):  # a refusal is an answer too
                    await api.send("HEAD", "/")
                return api
            except TaskError as error:
                context.log.warn(f"{error.message}; trying the next host")
        return last


class ClusterTask(Task):
    tested_with = REQUEST_CHECK

    connection: Annotated[Connection, "Where the cluster is, and how to log in."]
    routing: Annotated[str | None, "The value that chooses the shard."] = None


class Request(ClusterTask, tag="io.kestra.plugin.elasticsearch.Request"):
    """Send any request."""

    endpoint: Annotated[str, "The path, such as /_cat/indices."]
    method: Annotated[Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"], "The method."] = "GET"
    parameters: Annotated[dict[str, str], "The parameters of the query."] = {}
    body: Annotated[Any, "The body, as a map or as text."] = None

    class Output(Model):
        status: Annotated[int, "The answer's status."]
        response: Annotated[Any, "Its body: a value if it is JSON, and else text."]

    async def run(self, context: RunContext) -> Output:
        api, (path, _, query) = await self.connection.open(context), self.endpoint.strip().partition("?")
        params = {"routing": self.routing, **dict(parse_qsl(query, keep_blank_values=True)), **self.parameters}
        content = None if self.body is None else as_text(self.body).encode()
        reply = await api.send(self.method, "/" + path.lstrip("/"), params=params, content=content)
        is_json = reply.content and "application/json" in reply.headers.get("content-type", [""])[0]
        return self.Output(status=reply.code, response=reply.json() if is_json else reply.text)


class Put(ClusterTask, tag="io.kestra.plugin.elasticsearch.Put"):
    """Write one document."""

    index: Annotated[str, "The index."]
    value: Annotated[Any, "The document, as a map or as JSON.", SAVED_WITHOUT]
    key: Annotated[str | None, "Its id. By default, a new one."] = None
    op_type: Annotated[Literal["INDEX", "CREATE"], "CREATE fails if the id is taken."] = "INDEX"
    refresh_policy: Annotated[Literal["IMMEDIATE", "WAIT_UNTIL", "NONE"], "When searches must see it."] = "NONE"
    content_type: ContentType = "JSON"

    class Output(Model):
        id: Annotated[str, "The document's id."]
        result: Annotated[str, "Created or Updated."]
        version: Annotated[int, "Its version."]

    async def run(self, context: RunContext) -> Output:
        api, path = await self.connection.open(context), f"/{segment(self.index)}/_doc"
        params = {"routing": self.routing, "refresh": _REFRESH[self.refresh_policy]}
        if self.key is not None:
            path, params["op_type"] = f"{path}/{segment(self.key)}", self.op_type.lower()
        with reading(await api.send("POST", path, params=params, content=as_text(self.value).encode())) as reply:
            return self.Output(id=reply["_id"], result=reply["result"].title(), version=reply["_version"])


class SearchTask(ClusterTask):
    request: Annotated[Any, "The search, as a map or as JSON."]
    indexes: Annotated[list[str], "The indexes to search. By default, all."] = []
    content_type: ContentType = "JSON"

    async def search(self, api: Api, **params: str) -> Any:
        path = f"/{','.join(map(segment, self.indexes))}/_search" if self.indexes else "/_search"
        content = as_text(self.request).encode()
        return await api.send("POST", path, params={"routing": self.routing, **params}, content=content)


def _documents(answer: Any) -> list[Any]:
    """An answer that lacks some shards' hits has the status 200 too."""
    if answer.get("timed_out") or answer.get("_shards", {}).get("failed"):
        cause = as_text(answer.get("_shards", {}).get("failures", ["the search timed out"])[0])
        raise TaskError(f"Elasticsearch gave only part of the hits: {cause[:500]}")
    return [hit.get("_source") for hit in answer["hits"]["hits"]]


class Search(SearchTask, tag="io.kestra.plugin.elasticsearch.Search"):
    """Read one page of the documents that match."""

    fetch_type: Annotated[FetchType, FETCH_DOC] = "FETCH"

    class Output(Fetched):
        total: Annotated[int | None, "How many documents match, as far as they were counted."] = None

    async def run(self, context: RunContext) -> Output:
        with reading(await self.search(await self.connection.open(context))) as answer:
            rows, total = _documents(answer), answer["hits"].get("total", {}).get("value")
        context.metric("records", len(rows))
        fetched = await context.blocking(fetch_rows, context, rows, self.fetch_type)
        return self.Output(**structs.asdict(fetched), total=total)


class Scroll(SearchTask, tag="io.kestra.plugin.elasticsearch.Scroll"):
    """Read all the documents that match into an Ion file."""

    class Output(Model):
        size: Annotated[int, "How many documents there are."]
        uri: Annotated[str, "The Ion file of them."]

    async def run(self, context: RunContext) -> Output:
        uri, size = await store_pages(context, self._pages(await self.connection.open(context)))
        context.metric("records", size)
        return self.Output(size=size, uri=uri)

    async def _pages(self, api: Api) -> AsyncIterator[list[Any]]:
        reply = await self.search(api, scroll=_SCROLL_LASTS)
        while True:
            with reading(reply) as answer:
                rows, place = _documents(answer), {"scroll_id": answer.get("_scroll_id")}
            if not rows:
                break
            yield rows
            reply = await api.send("POST", "/_search/scroll", json=place | {"scroll": _SCROLL_LASTS})
        with suppress(TaskError):  # it lapses by itself
            await api.send("DELETE", "/_search/scroll", json=place)
