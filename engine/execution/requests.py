"""Carrying out a request for an execution, whether it comes from this process or from the one that started it."""

from pathlib import Path

from engine.errors import FlowdeckError
from engine.execution.detached import FlowText, Replay, Request, Restart, Start
from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.execution.run import Run
from engine.model.document import Document
from engine.model.problems import Source


async def carry_out(engine: Engine, request: Request, document: Document | None = None) -> Run:
    """`document` spares loading the request's flow again, where the caller already has."""
    if isinstance(request, Start):
        document = document or _load(engine, request.flow)
        launch = Launch(inputs=request.inputs, labels=request.labels, options=request.options)
        if request.trigger_id or request.date or request.event is not None:
            from engine.scheduling.by_hand import as_trigger

            launch = as_trigger(engine, document, launch, request.trigger_id, request.date, request.event)
        return await engine.start(document, launch)

    from engine.execution import recovery, reruns

    engine.recover()
    if isinstance(request, Restart):
        return reruns.restart(engine, request.execution_id)
    if isinstance(request, Replay):
        document = document or (_load(engine, request.flow) if request.flow else None)
        return reruns.replay(
            engine,
            request.execution_id,
            start=request.start,
            document=document,
            options=request.options,
            inputs=request.inputs,
        )
    if run := engine.runs.get(request.execution_id) or recovery.adopt(engine, request.execution_id):
        return run
    raise AlreadyOwned(f"another process has taken up execution {request.execution_id}")


class AlreadyOwned(FlowdeckError):
    """No adoption was needed after all."""


def _load(engine: Engine, flow: FlowText) -> Document:
    return engine.workspace.load(Source(flow.text, Path(flow.path) if flow.path else None))
