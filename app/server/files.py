"""Namespace files, which here are the workspace's own. What a request replaces or deletes goes to the trash."""

from pathlib import Path
from typing import Any

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from app.server.answers import HttpError, json_answer, required
from app.server.executions import save_upload
from app.server.places import is_exchanged
from app.server.service import service_of
from engine.errors import FlowdeckError
from engine.execution.context import in_thread
from engine.paths import remove_tree


def _path(request: Request, name: str) -> Path:
    if not is_exchanged(name):
        raise HttpError(403, f'"{name}" is hidden, or holds settings, and so is not served')
    return service_of(request).workspace.files.path(request.path_params["namespace"], name)


def _existing_file(request: Request) -> Path:
    if not (path := _path(request, name := required(request, "path"))).is_file():
        raise HttpError(404, f'there is no file "{name}"')
    return path


def _attributes(path: Path) -> dict[str, Any]:
    status = path.stat()
    modified = int(status.st_mtime * 1000)
    kind, size = ("Directory", 0) if path.is_dir() else ("File", status.st_size)
    return {"fileName": path.name, "type": kind, "size": size, "lastModifiedTime": modified, "creationTime": modified}


async def _names(request: Request) -> list[str]:
    names = service_of(request).workspace.files.names(request.path_params["namespace"])
    return await in_thread(lambda: [f"/{name}" for name in names if is_exchanged(name)])


async def read(request: Request) -> Response:
    return FileResponse(_existing_file(request), media_type="application/octet-stream")


async def stats(request: Request) -> Response:
    if not (path := _path(request, name := request.query_params.get("path", "/"))).exists():
        raise HttpError(404, f'there is no file "{name}"')
    return json_answer(_attributes(path))


async def search(request: Request) -> Response:
    wanted = required(request, "q").strip("*").casefold()
    return json_answer([name for name in await _names(request) if wanted in name.casefold()])


async def directory(request: Request) -> Response:
    prefix = f"/{request.query_params.get('path', '').strip('/')}/".replace("//", "/")
    folder = _path(request, prefix)
    if prefix != "/" and not folder.is_dir():
        raise HttpError(404, f'there is no folder "{prefix}"')
    children = {
        name.removeprefix(prefix).partition("/")[0] for name in await _names(request) if name.startswith(prefix)
    }
    return json_answer([_attributes(folder / name) for name in sorted(children)])


async def write(request: Request) -> Response:
    service, path = service_of(request), _path(request, required(request, "path"))
    async with request.form(max_files=1) as form:
        if not isinstance(part := form.get("fileContent"), UploadFile):
            raise HttpError(
                400, 'the file must be sent as the part "fileContent"', hint="with curl: -F fileContent=@FILE"
            )
        folder = service.engine.new_folder()
        try:
            upload = await in_thread(save_upload, part, folder / "upload")
            await in_thread(service.workspace.files.replace, path, upload)
        except OSError as error:
            raise FlowdeckError(f"cannot write {path}: {error.strerror}") from None
        finally:
            remove_tree(folder)
    return Response()


async def delete(request: Request) -> Response:
    service_of(request).workspace.files.discard(_existing_file(request))
    return Response()


_FILES = "/api/namespaces/{namespace}/files"
ROUTES = [
    Route(_FILES, read),
    Route(_FILES, write, methods=["POST"]),
    Route(_FILES, delete, methods=["DELETE"]),
    Route(f"{_FILES}/search", search),
    Route(f"{_FILES}/stats", stats),
    Route(f"{_FILES}/directory", directory),
]
