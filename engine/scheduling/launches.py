"""From a trigger's event to an execution, and on to its end."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from engine.errors import FlowdeckError
from engine.execution.context import RunContext, in_thread
from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.execution.recovery import adopt
from engine.execution.run import Run
from engine.model.document import Document
from engine.model.options import label_map
from engine.model.records import Execution
from engine.model.specs import TriggerSpec
from engine.scheduling.conditions import Occasion
from engine.store.executions import UNCLAIMED

T = TypeVar("T")

FROM_TRIGGER = {"system.from": "trigger"}
_POLL_SECONDS = 0.2


def trigger_context(
    engine: Engine, document: Document, spec: TriggerSpec, variables: dict[str, Any] | None = None
) -> RunContext:
    """Where a trigger renders its properties. Its execution is never stored, but lends its id to the real one."""
    run = engine.prepare(document, Launch(origin="trigger", trigger_id=spec.id, trigger=variables))
    run.log_sink = lambda level, lines: None
    return run.context(spec)


def bare_launch(spec: TriggerSpec, variables: dict[str, Any]) -> Launch:
    return Launch(origin="trigger", trigger_id=spec.id, trigger=variables, labels=dict(FROM_TRIGGER))


def launch_for(occasion: Occasion, spec: TriggerSpec, variables: dict[str, Any]) -> Launch:
    """With the trigger's own inputs and labels rendered."""
    launch = bare_launch(spec, variables)
    if spec.options.labels:
        launch.labels |= label_map(occasion.resolve(spec.options.labels))
    if inputs := getattr(spec.properties, "inputs", None):
        launch.inputs = dict(occasion.resolve(inputs))
    launch.secrets = list(occasion.context.run.masker.values)
    return launch


async def off_loop_if(may_block: bool, work: Callable[..., T], *arguments: Any) -> T:
    """Rendering that could take long goes to a thread, so that one trigger doesn't hold up another."""
    return await in_thread(work, *arguments) if may_block else work(*arguments)


def start_failed(engine: Engine, document: Document, launch: Launch, error: FlowdeckError) -> Run:
    """An execution that fails at once, so that a firing which could not start is seen, and can raise an alert."""
    run = engine.prepare(document, launch)
    run.execution.revision = engine.revision_of(document)
    run.execution.memory["failedCheck"] = f'the trigger "{launch.trigger_id}" could not start the flow: {error}'
    engine.set_going(run)
    return run


async def wait_for_end(engine: Engine, awaited: Run | str) -> Execution | None:
    """The finished execution, or the last of its retries, wherever it runs. None if it has been purged.

    Passing its run rather than its id spares a commit if it has already ended.
    """
    while True:
        run = awaited if isinstance(awaited, Run) else engine.runs.get(awaited)
        awaited = awaited.execution.id if isinstance(awaited, Run) else awaited
        if run and run.task:
            await asyncio.wait([run.task])
            execution: Execution | None = run.execution
        else:
            engine.journal.commit()
            execution = engine.workspace.store.executions.get(awaited)
        if execution is None or (execution.owner is None and execution.successor_id is None):
            return execution
        if execution.owner is None and execution.successor_id:
            awaited = execution.successor_id
        elif run:  # this engine is shutting down, and has left it for the next
            await asyncio.sleep(_POLL_SECONDS)
        elif execution.owner == UNCLAIMED:
            adopt(engine, awaited)
        elif not engine.recover():
            await asyncio.sleep(_POLL_SECONDS)
