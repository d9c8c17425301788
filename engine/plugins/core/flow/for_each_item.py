"""Splitting a file into batches, and running a subflow for each."""

import asyncio
from collections import Counter
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import structs

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import RunContext
from engine.execution.executor import roll_up
from engine.execution.flowable import Flowable, FlowContext
from engine.execution.subflows import follow_subflow
from engine.model.base import POSITIVE, Later, Model
from engine.model.options import USER_LABELS, Labels
from engine.model.plugin import Task
from engine.model.records import PASSED, State
from engine.model.specs import Spec, derived_task
from engine.plugins.core.flow.subflow import Subflow, refuse_recursion

if TYPE_CHECKING:
    from engine.model.flow import Flow
    from engine.model.reader import Reader


class Batch(Model):
    rows: Annotated[int, "Rows in each batch, unless another way is chosen.", POSITIVE] = 1
    partitions: Annotated[int | None, "How many batches to make.", POSITIVE] = None
    bytes: Annotated[str | None, "The size of each batch, such as 10MB."] = None
    regex_pattern: Annotated[str | None, "Rows with the same first group go in one batch."] = None
    separator: Annotated[str, "What stands between rows."] = "\n"


class ForEachItem(Flowable, tag="io.kestra.plugin.core.flow.ForEachItem"):
    """Split a stored file, and run a subflow for each batch.

    It makes three tasks, whose ids add `_split`, `_items` and `_merge` to its own. Those render its properties, so
    under a ForEach they read the value as `parent.taskrun.value`.
    """

    waits_outside = True

    items: Annotated[Later[str], "The file's kestra:// URI."]
    batch: Annotated[Later[Batch], "How to split it."] = Later(Batch())
    namespace: Annotated[Later[str], "The subflow's namespace."]
    flow_id: Annotated[Later[str], "The subflow's id."]
    revision: Annotated[int | None, "One of its past revisions.", POSITIVE] = None
    inputs: Annotated[Later[dict[str, Any]] | None, "Its inputs, which may read `taskrun.items` and `.iteration`."] = (
        None
    )
    labels: Annotated[Later[Labels] | None, "Labels for its executions.", USER_LABELS] = None
    inherit_labels: Annotated[bool, "Pass this execution's labels on."] = False
    wait: Annotated[bool, "Wait for every batch to end."] = True
    transmit_failed: Annotated[bool, "Fail if a batch does."] = True
    schedule_date: Annotated[Later[datetime] | None, "Start no batch sooner than this."] = None
    restart_behavior: Annotated[
        Literal["RETRY_FAILED", "NEW_EXECUTION"], "On a restart, continue the failed batches or start them anew."
    ] = "RETRY_FAILED"

    @classmethod
    def check(cls, spec: Spec, flow: "Flow", reader: "Reader") -> None:
        refuse_recursion(spec, flow, reader)

    async def run(self, context: FlowContext) -> State:
        spec, shared = context.task_spec, context.memory
        steps = {"split": _Split, "items": _Items, "merge": _Merge}
        tasks = [
            derived_task(spec, f"{spec.id}_{name}", step(each=self, shared=shared)) for name, step in steps.items()
        ]
        # An inherited retry would start every batch anew, also those that succeeded.
        return await context.sequence(tasks, structs.replace(context.inner, retry=None))


class _Step(Task):
    runs_on_owner = True

    each: ForEachItem
    shared: dict[str, Any]  # the memory of the ForEachItem's own task run

    def remember(self, context: RunContext, name: str, value: Any) -> None:
        self.shared[name] = value
        context.run.save(context.scope.parent)


class _Split(_Step):
    async def run(self, context: RunContext) -> dict[str, str]:
        from engine.plugins.core.storage.files import Split

        batch = context.resolve(self.each.batch)
        split = Split(
            from_=context.resolve(self.each.items),
            rows=None if batch.partitions or batch.bytes or batch.regex_pattern else batch.rows,
            partitions=batch.partitions,
            bytes=batch.bytes,
            regex_pattern=batch.regex_pattern,
            separator=batch.separator,
        )
        uris = (await split.run(context)).uris
        self.remember(context, "batches", uris)
        (listing := context.temporary(".txt")).write_text("\n".join(uris))
        return {"splits": context.store(listing)}


class _Items(_Step):
    reattaches = True

    async def run(self, context: RunContext) -> dict[str, Any]:
        batches = self.shared["batches"]
        try:
            async with asyncio.TaskGroup() as group:
                calls = [group.create_task(self._call(context, index, uri)) for index, uri in enumerate(batches)]
        except* FlowdeckError as errors:
            raise errors.exceptions[0] from None
        ended = [call.result() for call in calls]
        self.remember(context, "outputs", [outputs for _, outputs in ended if outputs])
        counts = Counter(state.value for state, _ in ended)
        passed_through = {"CREATED": 0, "RUNNING": 0} if self.each.wait else {"RUNNING": 0}
        result = {"numberOfBatches": len(batches), "iterations": passed_through | counts}
        state = roll_up(state for state, _ in ended if self.each.transmit_failed and state is not State.CANCELLED)
        if state not in PASSED:
            failed = len(batches) - counts["SUCCESS"] - counts["WARNING"]
            raise TaskError(f"{failed} of {len(batches)} batches did not succeed", outputs=result)
        context.end_state = state
        return result

    async def _call(self, context: RunContext, index: int, uri: str) -> tuple[State, dict[str, Any]]:
        each = self.each
        render = partial(context.resolve, taskrun=context.variables()["taskrun"] | {"items": uri, "iteration": index})
        subflow = Subflow(
            namespace=context.resolve(each.namespace),
            flow_id=context.resolve(each.flow_id),
            revision=each.revision,
            inputs=render(each.inputs) if each.inputs else {},
            labels=render(each.labels) if each.labels else None,
            inherit_labels=each.inherit_labels,
            wait=each.wait,
            schedule_date=context.resolve(each.schedule_date) if each.schedule_date else None,
            restart_behavior=each.restart_behavior,
        )
        execution_id = await subflow.start_once(context, index)
        if not each.wait:
            return State.SUCCESS, {}
        ended = (await follow_subflow(context.run, execution_id)).execution
        return ended.state, ended.outputs


class _Merge(_Step):
    async def run(self, context: RunContext) -> dict[str, str] | None:
        from engine.formats.ion import write_rows

        if not self.shared["outputs"]:
            return None
        await context.blocking(write_rows, path := context.temporary(".ion"), self.shared["outputs"])
        return {"subflowOutputs": await context.blocking(context.store, path)}
