"""Text over a TCP connection."""

import asyncio
import os
from typing import Annotated

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Between, Model
from engine.model.plugin import Task

_SECONDS = 10


class Send(Task, tag="io.kestra.plugin.fs.tcp.Send"):
    """Connect to a port, send text, and hang up."""

    tested_with = "a real TCP listener"

    host: Annotated[str, "The server."]
    port: Annotated[int, "Its port.", Between(1, 65535)]
    payload: Annotated[str, "The text."]
    encoding: Annotated[str, "Its character set."] = "UTF-8"

    class Output(Model):
        host: Annotated[str, "As given."]
        port: Annotated[int, "As given."]
        sent_bytes: Annotated[int, "How many bytes were sent."]

    async def run(self, context: RunContext) -> Output:
        try:
            data = self.payload.encode(self.encoding)
        except (LookupError, UnicodeError):
            raise TaskError(f'the payload cannot be written in "{self.encoding}"') from None
        try:
            _, writer = await asyncio.wait_for(asyncio.open_connection(self.host, self.port), _SECONDS)
            writer.write(data)
            writer.close()
            await writer.wait_closed()
        except OSError as error:
            cause = os.strerror(error.errno) if (error.errno or 0) > 0 and error.errno else str(error) or "no answer"
            raise TaskError(f"tcp://{self.host}:{self.port}: {cause}") from None
        return self.Output(host=self.host, port=self.port, sent_bytes=len(data))
