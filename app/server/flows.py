"""Flows. The files are the truth: these routes read and write them."""

import re
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from app.server.answers import HttpError, body_text, json_answer, page_of, parameter, refuse_others
from app.server.places import path_for_new_flow
from app.server.service import Service, service_of
from engine.analysis import diagnose
from engine.errors import FlowdeckError
from engine.execution.context import in_thread
from engine.execution.launch import Refusal
from engine.model.data import to_data
from engine.model.document import Document
from engine.model.nodes import data_of
from engine.model.options import label_map
from engine.model.problems import Problem, Severity, Source
from engine.workspace import Workspace
from engine.workspace.flows import FlowFile
from engine.workspace.saving import write_atomically


def _flow_json(service: Service, document: Document, *, with_source: bool = False) -> dict[str, Any]:
    flow = document.flow
    shown = (data_of(document.root) if document.root else {}) | {
        "id": flow.id,
        "namespace": flow.namespace,
        "tenantId": "main",
        "revision": service.engine.revision_of(document),
        "disabled": flow.disabled,
        "deleted": False,
        "labels": [{"key": key, "value": value} for key, value in label_map(flow.labels).items()],
    }
    if flow.concurrency:
        shown["concurrency"] = to_data(flow.concurrency)  # Kestra's clients require its default "behavior" too
    if document.errors:
        shown["exception"] = str(Refusal(document, document.errors))
    return shown | ({"source": document.source.text} if with_source else {})


async def _saved(service: Service) -> list[FlowFile]:
    return [file for file in await in_thread(service.workspace.flows.scan) if file.namespace and file.id]


def _named(request: Request) -> tuple[str, str]:
    return request.path_params["namespace"], request.path_params["flow_id"]


async def read(request: Request) -> Response:
    service, revision = service_of(request), parameter(request, "revision", int)
    try:
        document = service.engine.find_flow(*_named(request), revision)
    except FlowdeckError as error:
        raise HttpError(404, error.message, hint=error.hint) from None
    return json_answer(_flow_json(service, document, with_source=bool(parameter(request, "source", bool))))


async def revisions(request: Request) -> Response:
    service, name = service_of(request), _named(request)
    service.engine.revision_of(service.engine.find_flow(*name))
    documents = (service.engine.find_flow(*name, each.number) for each in service.store.revisions.history(*name)[::-1])
    return json_answer([_flow_json(service, document, with_source=True) for document in documents])


async def of_namespace(request: Request) -> Response:
    service = service_of(request)
    files = [file for file in await _saved(service) if file.namespace == request.path_params["namespace"]]
    return json_answer([_flow_json(service, service.workspace.flows.load(file.path)) for file in files])


async def namespaces(request: Request) -> Response:
    wanted = request.query_params.get("q", "")
    return json_answer(
        sorted({file.namespace for file in await _saved(service_of(request)) if wanted in file.namespace})
    )


async def search(request: Request) -> Response:
    words, prefixes = ("q", "filters[q][EQUALS]"), ("namespace", "filters[namespace][PREFIX]")
    refuse_others(request, "page", "size", *words, *prefixes, "filters[namespace][EQUALS]")
    service, given = service_of(request), request.query_params
    files = [
        file
        for file in await _saved(service)
        if all(given.get(name, "").lower() in file.name.lower() for name in words)
        and all(f"{file.namespace}.".startswith(f"{given[name]}.") for name in prefixes if name in given)
        and given.get("filters[namespace][EQUALS]") in (None, file.namespace)
    ]
    results = [_flow_json(service, service.workspace.flows.load(file.path)) for file in page_of(request, files)]
    return json_answer({"results": results, "total": len(files)})


def _examined(workspace: Workspace, text: str) -> tuple[Document, list[Problem]]:
    document = workspace.load(Source(text.replace("\r\n", "\n")))
    return document, diagnose(document, workspace)


def _in_words(document: Document, problems: list[Problem], severity: Severity) -> list[str]:
    return [
        f"line {document.source.position(each.start)[0]}: {FlowdeckError(each.message, hint=each.hint)}"
        for each in problems
        if each.severity == severity
    ]


async def _sent_flow(request: Request) -> Document:
    """It is refused if it has an error."""
    document, problems = await in_thread(_examined, service_of(request).workspace, await body_text(request))
    if errors := _in_words(document, problems, "error"):
        raise FlowdeckError("\n".join(errors))
    return document


async def validate(request: Request) -> Response:
    """Of one flow, or of several with `---` between them."""
    texts = [text for text in re.split(r"(?m)^---\s*\n", await body_text(request)) if text.strip()] or [""]
    results = []
    for index, text in enumerate(texts):
        document, problems = await in_thread(_examined, service_of(request).workspace, text)
        result: dict[str, Any] = {"index": index, "flow": document.flow.id, "namespace": document.flow.namespace}
        result |= {"warnings": _in_words(document, problems, "warning"), "infos": _in_words(document, problems, "hint")}
        if errors := _in_words(document, problems, "error"):
            result["constraints"] = "\n".join(errors)
        results.append(result)
    return json_answer(results)


async def create(request: Request) -> Response:
    service, document = service_of(request), await _sent_flow(request)
    if any(file.name == document.flow.name for file in await _saved(service)):
        raise FlowdeckError(f'the flow "{document.flow.name}" already exists', hint="change it with PUT")
    return await _save(
        service, path_for_new_flow(service.workspace, document.flow.namespace, document.flow.id), document
    )


async def update(request: Request) -> Response:
    service, document = service_of(request), await _sent_flow(request)
    saved = service.engine.find_flow(*_named(request))
    if (document.flow.namespace, document.flow.id) != _named(request):
        raise FlowdeckError("an update cannot change a flow's id or namespace")
    service.engine.revision_of(saved)  # so that the text which is replaced can be had back
    assert saved.source.path is not None
    return await _save(service, saved.source.path, document)


async def _save(service: Service, path: Path, document: Document) -> Response:
    try:
        write_atomically(path, document.source.text.encode())
    except OSError as error:
        raise HttpError(500, f"cannot write {path}: {error.strerror}") from None
    await service.scheduler.reload()
    return json_answer(_flow_json(service, document, with_source=True))


async def delete(request: Request) -> Response:
    service = service_of(request)
    path = service.engine.find_flow(*_named(request)).source.path
    assert path is not None
    service.workspace.files.discard(path)
    await service.scheduler.reload()
    return Response(status_code=204)


_ONE = "/api/flows/{namespace}/{flow_id}"
ROUTES = [
    Route("/api/flows", create, methods=["POST"]),
    Route("/api/flows/search", search),
    Route("/api/flows/distinct-namespaces", namespaces),
    Route("/api/flows/validate", validate, methods=["POST"]),
    Route("/api/flows/{namespace}", of_namespace),
    Route(_ONE, read),
    Route(_ONE, update, methods=["PUT"]),
    Route(_ONE, delete, methods=["DELETE"]),
    Route(f"{_ONE}/revisions", revisions),
]
