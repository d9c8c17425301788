"""Flowables that run each of their children once: in order, together, or by their dependencies."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, Annotated

from engine.errors import did_you_mean, nearest
from engine.execution.executor import run_task
from engine.execution.flowable import Flowable, FlowContext, OnChildFailure
from engine.execution.scope import Scope
from engine.model.base import NOT_EMPTY, NOT_NEGATIVE, VERBATIM, Model
from engine.model.document import find_cycle, maps_under
from engine.model.nodes import scalars_in
from engine.model.reader import Reader, replacement
from engine.model.records import PASSED, State
from engine.model.specs import Spec, TaskSpec

if TYPE_CHECKING:
    from engine.model.flow import Flow


class Sequential(Flowable, tag="io.kestra.plugin.core.flow.Sequential"):
    """Run tasks one after another."""

    tasks: Annotated[list[TaskSpec], "The tasks, in order.", VERBATIM] = []

    async def run(self, context: FlowContext) -> State:
        return await context.sequence(self.tasks)


class AllowFailure(Sequential, tag="io.kestra.plugin.core.flow.AllowFailure"):
    """Run tasks in order, and end as WARNING if one fails."""

    async def run_with_handlers(self, context: FlowContext) -> State:
        state = await super().run_with_handlers(context)
        return State.WARNING if state is State.FAILED else state


class Concurrent(Flowable):
    concurrent: Annotated[int, "How many tasks may run at once. 0 is no limit.", NOT_NEGATIVE] = 0
    on_child_failure: Annotated[
        OnChildFailure | None, "Let running siblings finish (1.3's way), or interrupt them (2.0's: FAIL)."
    ] = None

    def failure_rule(self, context: FlowContext) -> OnChildFailure:
        return self.on_child_failure or ("FAIL" if context.run.document.compat == "2.0" else "CONTINUE")


class Parallel(Concurrent, tag="io.kestra.plugin.core.flow.Parallel"):
    """Run tasks at the same time."""

    layout = "parallel"

    tasks: Annotated[list[TaskSpec], "The tasks.", VERBATIM, NOT_EMPTY]

    async def run(self, context: FlowContext) -> State:
        branches = (partial(run_task, context.run, task) for task in self.tasks)
        return await context.together(branches, self.concurrent, self.failure_rule(context))


class DagTask(Model):
    task: Annotated[TaskSpec, "The task."]
    depends_on: Annotated[list[str], "The ids of the tasks that must end first."] = []


class Dag(Concurrent, tag="io.kestra.plugin.core.flow.Dag"):
    """Run each task as soon as those that it depends on have ended."""

    layout = "graph"

    tasks: Annotated[list[DagTask], "The tasks, each with its dependencies.", VERBATIM, NOT_EMPTY]

    @classmethod
    def check(cls, spec: Spec, flow: "Flow", reader: Reader) -> None:
        entries: list[DagTask] = spec.constant("tasks") or []
        needs = {entry.task.id: entry.depends_on for entry in entries}
        for entry in maps_under(spec.node, "tasks") if entries else ():
            for need in scalars_in(entry.entries["dependsOn"]) if "dependsOn" in entry.entries else ():
                if not need.is_null and need.text not in needs:
                    likely = nearest(need.text, needs)
                    hint, fix = did_you_mean(need.text, needs), replacement(need, likely) if likely else None
                    reader.report("error", "unknown-task", f'this Dag has no task "{need.text}"', need, hint, fix)
        if cycle := find_cycle(needs):
            place = next(entry.task.anchor for entry in entries if entry.task.id == cycle[0])
            reader.report("error", "dependency-cycle", f"these tasks wait for one another: {' -> '.join(cycle)}", place)

    async def run(self, context: FlowContext) -> State:
        ended = {entry.task.id: asyncio.Event() for entry in self.tasks}
        passed: set[str] = set()
        room = asyncio.Semaphore(self.concurrent or len(self.tasks))

        async def when_ready(entry: DagTask, scope: Scope) -> State:
            try:
                for name in entry.depends_on:
                    await ended[name].wait()
                if not passed.issuperset(entry.depends_on):
                    return State.SKIPPED
                async with room:
                    state = await run_task(context.run, entry.task, scope)
                if state in PASSED:
                    passed.add(entry.task.id)
                return state
            finally:
                ended[entry.task.id].set()

        return await context.together(
            (partial(when_ready, entry) for entry in self.tasks), 0, self.failure_rule(context)
        )
