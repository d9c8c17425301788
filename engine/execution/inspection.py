"""Rendering expressions outside a live run: for the console, `eval` and the inputs form. Nothing here is stored."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import structs

from engine.errors import FlowdeckError
from engine.execution.context import RunContext
from engine.execution.engine import Engine
from engine.execution.inputs import Resolved, resolve_inputs
from engine.execution.launch import Launch
from engine.execution.run import Run
from engine.execution.scope import Scope
from engine.expressions import is_template
from engine.model.document import Document
from engine.model.inputs import InputBase
from engine.model.nodes import scalars_in
from engine.model.records import TaskRun
from engine.model.specs import TaskSpec
from engine.workspace import Workspace


def stored_context(workspace: Workspace, execution_id: str, task_run: int | None = None) -> RunContext:
    """What a task run of a stored execution sees, by its number, or without one what the flow's outputs see.

    It renders true values: pass what you show through `context.run.masker`.
    """
    stored = workspace.store.executions.unsealed(execution_id)
    execution = stored.execution
    run = Run(
        Engine(workspace), workspace.load_revision(execution.namespace, execution.flow_id, execution.revision), stored
    )
    run.log_sink = lambda level, lines: None
    for top in run.children.get(None, ()):
        run.read_back(top, run.scope.results[0], ())
    if task_run is None:
        return run.context()
    by_number = {each.number: each for each in stored.task_runs}
    if task_run not in by_number:
        raise FlowdeckError("that task run is no longer stored")
    chosen = by_number[task_run]
    return RunContext(run, _scope_of(run, chosen, by_number), run.document.tasks_by_id.get(chosen.task_id), chosen)


def draft_context(workspace: Workspace, document: Document, launch: Launch | None = None) -> RunContext:
    """What a flow sees before it has run."""
    run = Engine(workspace).prepare(document, launch)
    run.log_sink = lambda level, lines: None
    return run.context()


def preview_inputs(context: RunContext, declared: Sequence[InputBase], given: Mapping[str, Any]) -> list[Resolved]:
    """The state of a form as it is filled in. It calls no http(), and masks defaults that hold a secret."""
    context.run.host.may_wait = False
    resolved = list(resolve_inputs(context, declared, given, by_hand=True).values())
    mask = context.run.masker.mask_value
    return [structs.replace(each, default=mask(each.default), prefill=mask(each.prefill)) for each in resolved]


def preview_properties(context: RunContext) -> dict[str, str]:
    """What each template of a task that has not run would render to, masked. It calls no http().

    One that fails is left out, since it may read what only the running task has, such as `workingDir`.
    """
    context.run.host.may_wait = False
    spec, foreseen = context.spec, {}
    for scalar in scalars_in(spec.node) if isinstance(spec, TaskSpec) and not spec.children else ():
        if is_template(scalar.text):
            with suppress(FlowdeckError):
                foreseen[scalar.text] = context.run.masker.mask(context.render(scalar.text))
    return foreseen


def _scope_of(run: Run, task_run: TaskRun, by_number: Mapping[int, TaskRun]) -> Scope:
    if task_run.parent is None:
        return run.scope
    parent = by_number[task_run.parent]
    outer = _scope_of(run, parent, by_number)
    scope = structs.replace(outer, parent=parent, outer=outer, value=task_run.value, iteration=task_run.iteration)
    if task_run.value is not None:
        return structs.replace(scope, values=(*outer.values, task_run.value))
    if task_run.iteration is None:
        return scope
    scope = scope.of_item(task_run.iteration, *parent.memory["items"][task_run.iteration])
    for sibling in run.children[parent.number]:
        if sibling.iteration == task_run.iteration:
            run.read_back(sibling, scope.results[0], ())
    return scope
