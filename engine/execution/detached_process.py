"""The main program of a detached engine. See `detached.py`."""

import asyncio
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

from engine import limits
from engine.errors import FlowdeckError
from engine.execution.context import explain
from engine.execution.detached import Adopt, Reply, Request
from engine.execution.engine import Engine
from engine.execution.launch import Refusal
from engine.execution.requests import AlreadyOwned, carry_out
from engine.model.problems import Source
from engine.model.records import State
from engine.store.codec import decode, encode
from engine.workspace import Workspace

# Loading this ahead of need imports what nearly every flow uses.
_TYPICAL_FLOW = """
id: typical
namespace: typical
inputs: [{id: name, type: STRING}]
tasks:
  - {id: log, type: io.kestra.plugin.core.log.Log, message: ""}
  - {id: group, type: io.kestra.plugin.core.flow.Parallel, tasks: []}
  - {id: shell, type: io.kestra.plugin.scripts.shell.Commands, taskRunner: {type: io.kestra.plugin.core.runner.Process}}
"""


async def serve(workspace: Workspace) -> None:
    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=0), limit=16 * limits.FLOW_BYTES)
    _warm_up(workspace)
    with suppress(ConnectionError):
        while line := await reader.readline():
            try:
                workspace.reload_settings()
                async with Engine(workspace) as engine:
                    await _answer_all(engine, line, reader, writer)
                return
            except FlowdeckError as error:  # the settings or the store are unusable, until the user mends them
                writer.write(encode(Reply(error=error.message, hint=error.hint)) + b"\n")


async def _answer_all(engine: Engine, line: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    def terminate() -> None:
        engine.stop_all(State.KILLED)
        writer.close()

    engine.loop.add_signal_handler(signal.SIGTERM, terminate)
    with suppress(ConnectionError):
        while line:
            writer.write(encode(await _answer(engine, decode(line, Request))) + b"\n")
            line = await reader.readline()


async def _answer(engine: Engine, request: Request) -> Reply:
    try:
        engine.workspace.reload_settings()
        run = await carry_out(engine, request)
        engine.journal.commit()
    except AlreadyOwned:
        assert isinstance(request, Adopt)
        return Reply(request.execution_id)
    except FlowdeckError as error:
        problems = list(error.problems) if isinstance(error, Refusal) else []
        return Reply(error=error.message, hint=error.hint, problems=problems)
    except Exception as error:  # a bug in one request must not take the other executions with it
        return Reply(error=explain(error))
    return Reply(run.execution.id)


def _warm_up(workspace: Workspace) -> None:
    from engine.expressions import render

    with suppress(FlowdeckError):
        workspace.load(Source(_TYPICAL_FLOW))
    render("{{ 'a' | upper }}", {})


if __name__ == "__main__":
    asyncio.run(serve(Workspace(Path(sys.argv[1]), state=Path(sys.argv[2]))))
