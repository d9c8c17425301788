"""The loops of Kestra 1.x, whose children read `taskrun.value`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.flowable import Branch, Flowable, FlowContext
from engine.execution.scope import Scope
from engine.expressions import to_json
from engine.model.base import NOT_EMPTY, NOT_NEGATIVE, VERBATIM, Later
from engine.model.records import State
from engine.model.specs import TaskSpec

Values = Annotated[Later[list[Any]], "A list, or an expression that gives one. Repeats are dropped."]


def value_text(value: Any) -> str:
    if value is None:
        raise TaskError("one of the loop's values is null")
    return value if isinstance(value, str) else to_json(value)


class _Each(Flowable):
    iterates = "each"

    tasks: Annotated[list[TaskSpec], "The tasks to run for each value.", VERBATIM, NOT_EMPTY]

    def branches(
        self, context: FlowContext, values: Later[list[Any]], groups: Sequence[Sequence[TaskSpec]]
    ) -> Iterator[Branch]:
        """One branch for each value and group of tasks."""

        async def run_one(index: int, value: str, tasks: Sequence[TaskSpec], scope: Scope) -> State:
            return await context.sequence(tasks, scope.of_value(index, value))

        chosen = context.decide("values", lambda: list(dict.fromkeys(map(value_text, context.resolve(values)))))
        return (partial(run_one, index, value, tasks) for index, value in enumerate(chosen) for tasks in groups)


class ForEach(_Each, tag="io.kestra.plugin.core.flow.ForEach"):
    """Run a list of tasks for each value."""

    values: Values
    concurrency_limit: Annotated[int, "How many values at once. 0 is no limit.", NOT_NEGATIVE] = 1

    async def run(self, context: FlowContext) -> State:
        return await context.together(self.branches(context, self.values, [self.tasks]), self.concurrency_limit)


class EachSequential(_Each, tag="io.kestra.plugin.core.flow.EachSequential"):
    """Run a list of tasks for one value after another. ForEach replaces it."""

    value: Values

    async def run(self, context: FlowContext) -> State:
        return await context.together(self.branches(context, self.value, [self.tasks]), 1)


class EachParallel(_Each, tag="io.kestra.plugin.core.flow.EachParallel"):
    """Run every task for every value, all at the same time. ForEach replaces it."""

    layout = "parallel"

    value: Values
    concurrent: Annotated[int, "How many task runs at once. 0 is no limit.", NOT_NEGATIVE] = 0

    async def run(self, context: FlowContext) -> State:
        return await context.together(
            self.branches(context, self.value, [[task] for task in self.tasks]), self.concurrent
        )
