"""Creating, reading, following and controlling executions."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from app.server.answers import HttpError, event_stream, json_answer, page_of, parameter, refuse_others, required
from app.server.guard import BODY_BYTES
from app.server.service import POLL_SECONDS, Service, run_json, service_of
from engine.errors import FlowdeckError, nearest
from engine.execution import control, reruns
from engine.execution.context import in_thread
from engine.execution.engine import CORRELATION_LABEL
from engine.execution.kestra_json import execution_json
from engine.execution.launch import Launch
from engine.model.data import new_id
from engine.model.document import flat_inputs
from engine.model.inputs import FileInput, InputBase
from engine.model.options import USER_LABELS
from engine.model.records import Execution, State
from engine.paths import remove_tree
from engine.store.executions import ExecutionNotFound, Follower
from engine.store.search import Search, by_keys, parse_filter

# The parameters of a search, as Kestra had them before 0.22 and since, in the words of the app's filter.
_FILTERS = {
    "namespace": "namespace:",
    "flowId": "flow:",
    "state": "state:",
    "labels": "label:",
    "startDate": "since:",
    "endDate": "until:",
    "q": "",
    "filters[namespace][EQUALS]": "namespace:",
    "filters[namespace][PREFIX]": "namespace:",
    "filters[flowId][EQUALS]": "flow:",
    "filters[state][IN]": "state:",
    "filters[state][EQUALS]": "state:",
    "filters[startDate][GREATER_THAN_OR_EQUAL_TO]": "since:",
    "filters[endDate][LESS_THAN_OR_EQUAL_TO]": "until:",
    "filters[q][EQUALS]": "",
}


def find_execution(request: Request) -> Execution:
    execution_id = request.path_params["execution_id"]
    if execution := service_of(request).store.executions.get(execution_id):
        return execution
    raise ExecutionNotFound(f'there is no execution "{execution_id}"')


async def create(request: Request) -> Response:
    refuse_others(request, "labels", "wait", "revision", "scheduleDate")
    service, names = service_of(request), request.path_params
    document = service.engine.find_flow(names["namespace"], names["flow_id"], parameter(request, "revision", int))
    service.admit(document)
    date, waits = parameter(request, "scheduleDate", datetime), parameter(request, "wait", bool)
    launch = Launch(origin="api", labels=_labels(request), not_before=date.timestamp() if date else None)
    declared = flat_inputs(document.flow.inputs)
    async with _form_inputs(request, declared) as inputs:
        _refuse_slips(inputs, declared)
        launch.inputs = inputs
        size = sum(len(value) for value in inputs.values() if isinstance(value, str))
        uploads = [value for value in inputs.values() if isinstance(value, Path)]
        run = await service.start(document, launch, size, uploads)
    return json_answer(run_json(await service.outcome(run) if waits else run))


def _refuse_slips(given: dict[str, Any], declared: dict[str, InputBase]) -> None:
    """Callers may send more than a flow takes. But a slip would have it run on its defaults, and answer 200."""
    for name in given.keys() - declared.keys():
        if name.lstrip().startswith("{"):
            raise _not_a_form()
        unset = (each for each in declared.keys() - given.keys() if not each.startswith(f"{name}."))
        if likely := nearest(name, unset, 0.85):
            raise FlowdeckError(f'the flow has no input "{name}"', hint=f'did you mean "{likely}"?')


def _not_a_form() -> HttpError:
    return HttpError(415, "inputs are sent as multipart/form-data", hint="with curl, use -F name=value")


def _labels(request: Request) -> dict[str, str]:
    labels = {"system.from": "api"}
    for text in request.query_params.getlist("labels"):
        key, colon, value = text.partition(":")
        if not (colon and key.strip()):
            raise FlowdeckError(f'the label "{text}" is not written as key:value')
        labels[key.strip()] = value.strip()
    USER_LABELS.test({key: value for key, value in labels.items() if key not in ("system.from", CORRELATION_LABEL)})
    return labels


@asynccontextmanager
async def _form_inputs(request: Request, declared: dict[str, InputBase]) -> AsyncIterator[dict[str, Any]]:
    """Each part as text or, for a FILE input, as the path of a temporary copy."""
    content_type = request.headers.get("content-type", "")
    if not content_type.startswith(("multipart/form-data", "application/x-www-form-urlencoded")):
        if await request.body():
            raise _not_a_form()
        yield {}
        return
    inputs: dict[str, Any] = {}
    folder: Path | None = None
    try:
        async with request.form(max_part_size=BODY_BYTES) as form:
            for name, part in form.multi_items():
                if not isinstance(part, UploadFile):
                    inputs[name] = part
                    continue
                filename = Path((part.filename or "").replace("\0", "")).name[-60:].strip(".")
                if name == "files" and name not in declared:  # Kestra's older form names the input in the file's name
                    name = part.filename or ""
                if isinstance(declared.get(name), FileInput):
                    folder = folder or service_of(request).engine.new_folder()
                    inputs[name] = await in_thread(save_upload, part, folder / new_id() / (filename or "upload"))
                elif (part.size or 0) > BODY_BYTES:
                    raise HttpError(413, f'"{name}" is too large for an input that is not a FILE')
                else:
                    inputs[name] = (await part.read()).decode(errors="replace")
        yield inputs
    finally:
        if folder:
            remove_tree(folder)


def save_upload(part: UploadFile, path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(part.file, file)
    return path


async def read(request: Request) -> Response:
    execution = find_execution(request)
    return json_answer(execution_json(execution, service_of(request).store.executions.task_runs(execution.id)))


async def search(request: Request) -> Response:
    refuse_others(request, "page", "size", "sort", *_FILTERS)
    sort = request.query_params.get("sort", "state.startDate:desc")
    if sort not in ("state.startDate:desc", "state.startDate:asc"):
        raise FlowdeckError("flowdeck sorts executions only by state.startDate")
    words = []
    for name in request.query_params.keys() & _FILTERS.keys():
        values = [value.replace('"', "") for value in request.query_params.getlist(name)]
        words += [f'"{_FILTERS[name]}{value}"' for value in (values if name == "labels" else [",".join(values)])]
    reader, chosen = service_of(request).reader, parse_filter(" ".join(words))
    keys = await in_thread(Search(reader, chosen).keys)
    page = page_of(request, keys if sort.endswith("desc") else keys[::-1])

    def results() -> list[dict[str, Any]]:
        found = by_keys(reader, page)
        return [execution_json(found[key], reader.executions.task_runs(found[key].id)) for key in page if key in found]

    return json_answer({"results": await in_thread(results), "total": len(keys)})


async def changes_of(service: Service, execution: Execution) -> AsyncIterator[Follower]:
    """The execution now and after each commit, until nothing more will run or the server closes."""
    follower = Follower(service.store.executions, execution)
    while True:
        yield follower
        if follower.execution.owner is None or service.is_closing:
            return
        await asyncio.sleep(POLL_SECONDS)
        follower.refresh()


async def follow(request: Request) -> Response:
    execution = find_execution(request)

    async def events() -> AsyncIterator[tuple[str, Any]]:
        yield "start", {"id": execution.id}
        sent = None
        async for follower in changes_of(service_of(request), execution):
            is_over = follower.execution.owner is None
            if sent != (sent := (follower.execution, list(follower.task_runs.values()))):
                yield "end" if is_over else "progress", execution_json(*sent)

    return event_stream(events())


async def kill(request: Request) -> Response:
    service, execution = service_of(request), find_execution(request)
    if parameter(request, "isOnKillCascade", bool) is False:
        raise FlowdeckError("flowdeck always kills an execution's subflows with it")
    if execution.owner is not None:
        control.kill(service.workspace, execution.id)
    return Response(status_code=202)


async def resume(request: Request) -> Response:
    service, execution = service_of(request), find_execution(request)
    if execution.state is not State.PAUSED:
        raise HttpError(409, f"the execution is {execution.state}, not PAUSED")
    paused = control.held_task_run(service.workspace, execution, State.PAUSED)
    document = service.engine.find_flow(execution.namespace, execution.flow_id, execution.revision)
    declared = flat_inputs(document.tasks_by_id[paused.task_id].constant("on_resume") or [])
    async with _form_inputs(request, declared) as inputs:
        for name, value in inputs.items():
            if isinstance(declared.get(name), FileInput) and not isinstance(value, Path):
                raise FlowdeckError(f'input "{name}": a request cannot name a file', hint="upload it")
        await in_thread(lambda: control.resume(service.workspace, execution.id, inputs, by_hand=False))
    return Response(status_code=204)


async def restart(request: Request) -> Response:
    refuse_others(request)
    service, execution = service_of(request), find_execution(request)
    if service.is_draining:
        raise HttpError(503, "the server is shutting down")
    try:
        run = reruns.restart(service.engine, execution.id)
    except FlowdeckError as error:
        raise HttpError(409, error.message, hint=error.hint) from None
    await service.engine.journal.sync()
    return json_answer(run_json(run))


async def delete(request: Request) -> Response:
    refuse_others(request)
    if not control.delete(service_of(request).workspace, [find_execution(request).id]):
        raise HttpError(409, "the execution has not ended", hint="kill it first")
    return Response(status_code=204)


async def _stored_file(request: Request) -> Path:
    find_execution(request)
    path = await in_thread(service_of(request).store.storage.path, uri := required(request, "path"))
    if not path.is_file():
        raise HttpError(404, f"there is no file {uri}")
    return path


async def download(request: Request) -> Response:
    path = await _stored_file(request)
    return FileResponse(path, media_type="application/octet-stream", filename=path.name)


async def file_metas(request: Request) -> Response:
    return json_answer({"size": (await _stored_file(request)).stat().st_size})


_ONE = "/api/executions/{execution_id}"
ROUTES = [
    Route("/api/executions", search),
    Route("/api/executions/search", search),
    Route(_ONE, read),
    Route(_ONE, delete, methods=["DELETE"]),
    Route(f"{_ONE}/follow", follow),
    *(
        Route(f"{_ONE}{under}/{action.__name__}", action, methods=[method])
        for action, method in ((kill, "DELETE"), (resume, "POST"), (restart, "POST"))
        for under in ("", "/actions")  # where Kestra 2.0 has them
    ),
    Route(f"{_ONE}/file", download),
    Route(f"{_ONE}/file/metas", file_metas),
    Route("/api/executions/trigger/{namespace}/{flow_id}", create, methods=["POST"]),
    Route("/api/executions/{namespace}/{flow_id}", create, methods=["POST"]),
]
