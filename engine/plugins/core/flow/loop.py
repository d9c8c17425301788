"""Kestra 2.0's loop, whose children read `item`."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal

from engine.errors import FlowdeckError, TaskError
from engine.execution.attempts import fail
from engine.execution.context import RunContext
from engine.execution.flowable import Flowable, FlowContext
from engine.execution.lifecycle import render_outputs
from engine.execution.scope import Scope
from engine.expressions import parse_json
from engine.model import flow
from engine.model.base import NOT_EMPTY, NOT_NEGATIVE, VERBATIM, Later, Model
from engine.model.data import to_data
from engine.model.records import PASSED, State
from engine.model.shapes import describe
from engine.model.specs import TaskSpec
from engine.paths import is_file_uri
from engine.plugins.core.flow.each import value_text


class Loop(Flowable, tag="io.kestra.plugin.core.flow.Loop"):
    """Run a list of tasks for each item. What an iteration's tasks output stays inside it."""

    iterates = "item"

    values: Annotated[Later[Any], "A list, a map, or the URI of an Ion file."]
    tasks: Annotated[list[TaskSpec], "The tasks to run for each item.", VERBATIM, NOT_EMPTY]
    concurrency_limit: Annotated[int, "How many items at once. 0 is no limit.", NOT_NEGATIVE] = 1
    transmit_failed: Annotated[bool, "Fail at the first iteration that fails."] = True
    outputs: Annotated[list[flow.Output], "What each iteration gives back.", VERBATIM] = []
    fetch_type: Annotated[
        Literal["AUTO", "FETCH", "STORE"], "Give each iteration's outputs as data, or as a file. AUTO stores for a URI."
    ] = "AUTO"

    class Output(Model):
        iteration_count: Annotated[int, "How many items there are."]
        running_iterations: Annotated[int, "How many iterations are under way."]
        terminated_iterations: Annotated[int, "How many have ended."]
        outputs: Annotated[list[Any] | None, "Each iteration's `item` and `outputs`, in the order of their ends."]

    async def run_with_handlers(self, context: FlowContext) -> State:
        """`errors` and `finally` belong to each iteration."""
        if "items" not in context.memory:
            context.memory["items"] = await self._items(context)
        items = context.memory["items"]
        progress = self.Output(
            iteration_count=len(items),
            running_iterations=0,
            terminated_iterations=0,
            outputs=[] if self.outputs else None,
        )
        context.set_outputs(progress)
        branches = (partial(self._iterate, context, index, *item) for index, item in enumerate(items))
        return await context.together(branches, self.concurrency_limit)

    async def _items(self, context: FlowContext) -> list[tuple[str | None, str]]:
        values = context.resolve(self.values)
        if isinstance(values, str) and is_file_uri(values.strip()):
            from engine.formats.ion import read_rows

            context.memory["isFromFile"] = True
            values = await context.blocking(list, map(to_data, read_rows(context.path_of(values))))
        elif isinstance(values, str):
            with suppress(FlowdeckError):
                values = parse_json(values)
        if isinstance(values, dict):
            return [(key, value_text(value)) for key, value in values.items()]
        if not isinstance(values, list):
            raise TaskError(f'"values": expected a list, a map or a file\'s URI, not {describe(values)}')
        return [(None, value_text(value)) for value in values]

    async def _iterate(self, context: FlowContext, index: int, key: str | None, value: str, outer: Scope) -> State:
        scope, progress = outer.of_item(index, key, value), context.task_run.outputs
        progress["runningIterations"] += 1
        try:
            state = await context.sequence(self.tasks, scope)
            await self.handle(context, state, scope)
            if self.outputs and (state in PASSED or not self.transmit_failed):
                item = {"value": value, "iteration": index} | ({} if key is None else {"key": key})
                outputs = await self._outputs(context, RunContext(context.run, scope, context.spec, context.task_run))
                progress["outputs"].append({"item": item, "outputs": outputs})
        except FlowdeckError as error:
            state = fail(context, error)
        finally:
            progress["runningIterations"] -= 1
            progress["terminatedIterations"] += 1
        return state if self.transmit_failed and state not in PASSED else State.SUCCESS  # a WARNING stays inside

    async def _outputs(self, context: FlowContext, iteration: RunContext) -> dict[str, Any]:
        outputs = render_outputs(iteration, self.outputs)
        if self.fetch_type == "FETCH" or (self.fetch_type == "AUTO" and not context.memory.get("isFromFile")):
            return outputs
        from engine.formats.ion import write_rows

        write_rows(path := context.temporary(".ion"), [outputs])
        return {"uri": await context.blocking(context.store, path)}
