"""The KV store. A value that holds a secret is answered masked."""

from datetime import timedelta
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from app.server.answers import HttpError, body_text, json_answer, page_of, refuse_others
from app.server.service import service_of
from engine.errors import FlowdeckError
from engine.expressions import parse_json
from engine.model.kv_values import typed_value
from engine.model.models import shape_of
from engine.model.times import format_instant
from engine.store.kv import KvEntry, lineage


def _listed(entry: KvEntry) -> dict[str, Any]:
    listed = {
        "namespace": entry.namespace,
        "key": entry.key,
        "version": entry.version,
        "description": entry.description,
        "updateDate": format_instant(entry.updated),
        "expirationDate": entry.expires and format_instant(entry.expires),
    }
    return {name: value for name, value in listed.items() if value is not None}


async def list_all(request: Request) -> Response:
    refuse_others(request, "page", "size", "filters[namespace][EQUALS]")
    entries = service_of(request).store.kv.entries(request.query_params.get("filters[namespace][EQUALS]"))
    return json_answer({"results": [_listed(entry) for entry in page_of(request, entries)], "total": len(entries)})


async def list_namespace(request: Request) -> Response:
    return json_answer(
        [_listed(entry) for entry in service_of(request).store.kv.entries(request.path_params["namespace"])]
    )


async def list_inherited(request: Request) -> Response:
    kv, parents = service_of(request).store.kv, lineage(request.path_params["namespace"])[1:]
    nearest = {entry.key: entry for parent in reversed(parents) for entry in kv.entries(parent)}
    return json_answer([_listed(entry) for entry in nearest.values()])


async def read(request: Request) -> Response:
    namespace, key = request.path_params["namespace"], request.path_params["key"]
    if (entry := service_of(request).store.kv.get(namespace, key)) is None:
        raise HttpError(404, f'there is no key "{key}" in {namespace}')
    updated = format_instant(entry.updated)
    return json_answer({"type": entry.type, "value": entry.value, "revision": entry.version, "updated": updated})


async def write(request: Request) -> Response:
    """The body is a value as Kestra's UI writes it: a text may be in quotes, and is then never taken for a number."""
    text = await body_text(request)
    value, kind = typed_value(text)
    if text.startswith('"'):
        try:
            value = parse_json(text)
        except (FlowdeckError, ValueError):
            value = text
    ttl = request.headers.get("ttl")
    service_of(request).store.kv.set(
        request.path_params["namespace"],
        request.path_params["key"],
        value,
        kind,
        ttl=shape_of(timedelta).convert(ttl) if ttl else None,
        description=request.headers.get("description"),
    )
    return Response()


async def delete(request: Request) -> Response:
    return json_answer(
        service_of(request).store.kv.delete(request.path_params["namespace"], request.path_params["key"])
    )


_KV = "/api/namespaces/{namespace}/kv"
ROUTES = [
    Route("/api/kv", list_all),
    Route(_KV, list_namespace),
    Route(f"{_KV}/inheritance", list_inherited),
    Route(_KV + "/{key}", read),
    Route(_KV + "/{key}", write, methods=["PUT"]),
    Route(_KV + "/{key}", delete, methods=["DELETE"]),
]
