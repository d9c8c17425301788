"""Running an MCP server for the length of a conversation, with its stdin and stdout joined to a link."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from engine.execution.context import RunContext, in_thread
from engine.model.data import new_id
from engine.plugins.ai.tool.mcp_session import PipeLink
from engine.runners.daemons import require_daemon
from engine.runners.options import DaemonOptions
from engine.runners.process import run_process

_STDOUT = 1


@asynccontextmanager
async def as_process(
    context: RunContext, link: PipeLink, command: list[str], env: dict[str, str]
) -> AsyncIterator[None]:
    """It runs as a script does, so nothing that it starts outlives the task. A named pipe gives it a stdin."""
    os.mkfifo(pipe := context.temporary())
    arguments = ["/bin/sh", "-c", 'exec "$@" <"$0"', str(pipe), *command]
    # A reader of our own lets the writing end open before the server has started.
    reader, inlet = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), pipe.open("wb")
    server = asyncio.create_task(
        run_process(context, arguments, context.folder, context.environment | env, link.feed, link.complain)
    )
    server.add_done_callback(lambda _: (os.close(reader), link.end()))  # type: ignore[func-returns-value]

    def write(data: bytes) -> None:
        inlet.write(data)
        inlet.flush()

    link.write = partial(in_thread, write)
    try:
        yield
    finally:
        server.cancel()
        await asyncio.wait([server])
        with suppress(OSError):
            inlet.close()
        pipe.unlink()
        if not server.cancelled():
            server.result()


class ServerContainer:
    """A container whose stdin stays open."""

    def __init__(self, context: RunContext, link: PipeLink, host: str | None) -> None:
        self._context, self._link = context, link
        self._name, self._host = f"flowdeck-{new_id()[:12]}", require_daemon(context.environment, host)

    @asynccontextmanager
    async def running(
        self, image: str, command: list[str], env: dict[str, str], binds: list[str]
    ) -> AsyncIterator[None]:
        from engine.runners.containers import remove_abandoned

        watchdog, entry = self._context.run.engine.watchdog, f"{self._name} {self._host}"
        watchdog.guard("container", entry)
        try:
            stream = await self._context.blocking(self._start, image, command, env, binds)
            # The SDK gives a socket, or over a Unix socket a file around one.
            self._link.write = partial(in_thread, getattr(stream, "_sock", stream).sendall)
            in_thread(self._pass_on, stream, asyncio.get_running_loop()).add_done_callback(lambda _: self._link.end())
            yield
        finally:
            await asyncio.shield(in_thread(remove_abandoned, self._name, self._host))
            watchdog.release("container", entry)

    def _start(self, image: str, command: list[str], env: dict[str, str], binds: list[str]) -> Any:
        from engine.runners.images import connect, ensure_image

        with connect(self._host, self._context.environment) as client:
            ensure_image(self._context, client, DaemonOptions(), image, "IF_NOT_PRESENT")
            self._context.checkpoint()
            # The daemon's own log would hold secrets unmasked.
            host_config = client.create_host_config(binds=binds, log_config={"type": "none"})
            client.create_container(
                image, command or None, name=self._name, environment=env, stdin_open=True, host_config=host_config
            )
            stream = client.attach_socket(self._name, dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1))
            client.start(self._name)
            return stream

    def _pass_on(self, stream: Any, loop: asyncio.AbstractEventLoop) -> None:
        from docker.utils.socket import frames_iter

        with stream, suppress(OSError, RuntimeError):
            for source, data in frames_iter(stream, tty=False):
                loop.call_soon_threadsafe(self._link.feed if source == _STDOUT else self._link.complain, data)
