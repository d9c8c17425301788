"""Files in DBFS, which go in blocks of at most 1 MB."""

from base64 import b64decode, b64encode
from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.databricks.login import DatabricksTask

BLOCK_BYTES = 720 * 1024  # under the limit even in base64


class Upload(DatabricksTask, tag="io.kestra.plugin.databricks.dbfs.Upload"):
    """Upload a file, in place of any that is there. If it fails, the part that was sent stays."""

    from_: Annotated[str, "The file's URI."]
    to: Annotated[str, "Its path in DBFS."]

    async def run(self, context: RunContext) -> None:
        api = await self.api(context)
        with context.path_of(self.from_).open("rb") as file:
            with await api.post("/2.0/dbfs/create", {"path": self.to, "overwrite": True}) as reply:
                handle = reply["handle"]
            while block := file.read(BLOCK_BYTES):
                await api.post("/2.0/dbfs/add-block", {"handle": handle, "data": b64encode(block).decode()})
            await api.post("/2.0/dbfs/close", {"handle": handle})
            context.metric("file.size", file.tell())


class Download(DatabricksTask, tag="io.kestra.plugin.databricks.dbfs.Download"):
    """Download a file."""

    from_: Annotated[str, "Its path in DBFS."]

    has_effects = False

    class Output(Model):
        uri: Annotated[str, "The stored file."]

    async def run(self, context: RunContext) -> Output:
        api, path = await self.api(context), context.temporary()
        with path.open("wb") as file:
            while True:
                place = {"path": self.from_, "offset": file.tell(), "length": BLOCK_BYTES}
                with await api.get("/2.0/dbfs/read", place) as reply:
                    if file.write(b64decode(reply.get("data", ""))) < BLOCK_BYTES:
                        break
        context.metric("file.size", path.stat().st_size)
        return self.Output(uri=context.store(path, self.from_.rpartition("/")[2] or None))
