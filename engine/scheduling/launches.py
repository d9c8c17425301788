"""From a trigger's event to an execution."""

from collections.abc import Callable
from typing import Any, TypeVar

from engine.errors import FlowdeckError
from engine.execution.context import RunContext, in_thread
from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.execution.run import Run
from engine.model.document import Document
from engine.model.options import label_map
from engine.model.specs import TriggerSpec
from engine.scheduling.conditions import Occasion

T = TypeVar("T")

FROM_TRIGGER = {"system.from": "trigger"}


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
