"""Flowables that choose one list of tasks."""

from typing import TYPE_CHECKING, Annotated

from engine.errors import TaskError
from engine.execution.flowable import Flowable, FlowContext
from engine.model.base import NOT_EMPTY, VERBATIM, Later, Model
from engine.model.records import State
from engine.model.specs import Spec, TaskSpec

if TYPE_CHECKING:
    from engine.model.flow import Flow
    from engine.model.reader import Reader


class If(Flowable, tag="io.kestra.plugin.core.flow.If"):
    """Run one of two lists of tasks, by a condition."""

    layout = "choice"

    condition: Annotated[Later[str], "False if it renders to false, 0, -0 or empty text; else true."]
    then: Annotated[list[TaskSpec], "The tasks to run if it is true.", VERBATIM, NOT_EMPTY]
    else_: Annotated[list[TaskSpec], "The tasks to run if it is false.", VERBATIM] = []

    class Output(Model):
        evaluation_result: Annotated[bool, "What the condition came to."]

    async def run(self, context: FlowContext) -> State:
        is_true = context.decide("condition", lambda: context.is_true(self.condition))
        context.set_outputs(self.Output(evaluation_result=is_true))
        return await context.sequence(self.then if is_true else self.else_)


class Switch(Flowable, tag="io.kestra.plugin.core.flow.Switch"):
    """Run the list of tasks whose key equals a value."""

    layout = "choice"

    value: Annotated[Later[str], "Compared, as text, with the keys of the cases."]
    cases: Annotated[dict[str, list[TaskSpec]], "The tasks for each value.", VERBATIM] = {}
    defaults: Annotated[list[TaskSpec] | None, "The tasks for any other value.", VERBATIM] = None

    class Output(Model):
        value: Annotated[str, "The rendered value."]
        defaults: Annotated[bool, "Whether no case matched."]

    @classmethod
    def check(cls, spec: Spec, flow: "Flow", reader: "Reader") -> None:
        if not (spec.constant("cases") or spec.constant("defaults")):
            reader.report("error", "missing-property", f'"{spec.id}" needs "cases" or "defaults"', spec.anchor)

    async def run(self, context: FlowContext) -> State:
        value = context.decide("value", lambda: context.resolve(self.value))
        context.set_outputs(self.Output(value=value, defaults=value not in self.cases))
        tasks = self.cases.get(value, self.defaults)
        if tasks is None:
            raise TaskError(f'no case matches "{value}"', hint=f'the cases are {", ".join(self.cases)}; add "defaults"')
        return await context.sequence(tasks)
