"""Files in Google Drive."""

from typing import Annotated, Any

from msgspec.structs import replace

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.limits import MIB
from engine.model.base import Model
from engine.plugins.common.payloads import given, own_description
from engine.plugins.common.progress import Progress
from engine.plugins.common.web_api import reading, segment
from engine.plugins.core.http.client import Call, send
from engine.plugins.googleworkspace.login import WorkspaceTask

_CHUNK_BYTES = 8 * MIB  # Drive wants a multiple of 256 KiB
_INCOMPLETE = 308
_FIELDS = "id,name,version,createdTime,parents,trashed,mimeType"


class Upload(WorkspaceTask, tag="io.kestra.plugin.googleworkspace.drive.Upload"):
    """Send a file to Drive. Its description there is the task's own `description`."""

    service, site, own_scope = "GOOGLE_DRIVE", "https://www.googleapis.com", "drive"

    from_: Annotated[str, "The file, such as an earlier task's output."]
    content_type: Annotated[str, "Its media type."]
    name: Annotated[str | None, "Its name in Drive."] = None
    parents: Annotated[list[str], "The id of the folder for a new file."] = []
    mime_type: Annotated[str | None, "A type to convert it to, such as application/vnd.google-apps.spreadsheet."] = None
    file_id: Annotated[str | None, "A file whose content to replace, instead of making a new one."] = None
    team_drive_id: Annotated[str | None, "The shared drive."] = None

    class Output(Model):
        file: Annotated[dict[str, Any], "Its id, name, size, mimeType, parents and the rest."]

    async def run(self, context: RunContext) -> Output:
        source, api = context.path_of(self.from_), await self.api(context)
        details = {
            "name": self.name,
            "parents": None if self.file_id else self.parents,
            "mimeType": self.mime_type,
            "teamDriveId": self.team_drive_id,
            "description": own_description(context),
        }
        method, path = ("PATCH", f"/{segment(self.file_id)}") if self.file_id else ("POST", "")
        params = {"uploadType": "resumable", "supportsAllDrives": True, "fields": _FIELDS}
        opening = replace(api, headers={**api.headers, "X-Upload-Content-Type": self.content_type})
        reply = await opening.send(method, f"/upload/drive/v3/files{path}", params=params, json=given(details))
        if not (session := reply.headers.get("location")):
            raise TaskError(f"{reply.host} gave no address to upload to")
        options = replace(api.options, follow_redirects=False, allowed_response_codes=[200, 201, _INCOMPLETE])
        size, start = source.stat().st_size, 0
        progress = Progress(context, "uploaded", size)
        with source.open("rb") as file:
            while True:
                file.seek(start)
                chunk = file.read(_CHUNK_BYTES)
                span = f"{start}-{start + len(chunk) - 1}" if chunk else "*"
                call = Call("PUT", session[0], {"Content-Range": f"bytes {span}/{size}"}, content=chunk)
                if (reply := await send(context, call, options)).code != _INCOMPLETE:
                    with reading(reply) as uploaded:
                        return self.Output(file=uploaded | {"size": size})
                # Drive says how much it has, which may be less than was sent.
                if (kept := int(reply.headers.get("range", ["0"])[0].rpartition("-")[2]) + 1) <= max(start, 1):
                    raise TaskError(f"{reply.host} takes no more of the file after {start} bytes")
                progress.bytes_done(start := kept)
