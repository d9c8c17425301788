"""Tasks that fail or end their execution."""

from typing import Annotated, Literal

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import RunContext
from engine.model.base import Later
from engine.model.nodes import Scalar
from engine.model.plugin import Task
from engine.model.records import State


class Fail(Task, tag="io.kestra.plugin.core.execution.Fail"):
    """Fail, always or on a condition."""

    has_effects = False
    later_variables = ()

    condition: Annotated[str | None, "Fail only if this is true."] = None
    error_message: Annotated[Later[str] | None, 'What to log. By default, "Task failure".'] = None

    async def run(self, context: RunContext) -> None:
        if self.condition is None or context.is_true(self.condition):
            raise TaskError(context.resolve(self.error_message) if self.error_message else "Task failure")


class Assert(Task, tag="io.kestra.plugin.core.execution.Assert"):
    """Fail unless every condition is true."""

    has_effects = False

    conditions: Annotated[list[Later[str]], "Expressions that must be true."]
    error_message: Annotated[Later[str] | None, "What to add to the log on a failure."] = None

    async def run(self, context: RunContext) -> None:
        failed = sum(not self._holds(context, condition) for condition in self.conditions)
        context.metric("success", len(self.conditions) - failed)
        context.metric("failed", failed)
        if failed:
            advice = f"\n{context.resolve(self.error_message)}" if self.error_message else ""
            raise TaskError(f"{failed} assertion{'s' * (failed > 1)} failed!{advice}")

    def _holds(self, context: RunContext, condition: Later[str]) -> bool:
        written = condition.node.text if isinstance(condition.node, Scalar) else condition.value
        try:
            if context.is_true(condition):
                return True
            context.log.error(f"Assertion `{written}` failed!")
        except FlowdeckError as error:
            context.log.error(f"Assertion `{written}` failed to render: {error}")
        return False


class Exit(Task, tag="io.kestra.plugin.core.execution.Exit"):
    """End the execution now, in a chosen state."""

    has_effects = False
    runs_on_owner = True

    state: Annotated[
        Literal["SUCCESS", "WARNING", "FAILED", "KILLED", "CANCELLED", "CANCELED"], "The state to end in."
    ] = "SUCCESS"

    async def run(self, context: RunContext) -> None:
        await context.end_execution(State.CANCELLED if self.state == "CANCELED" else State(self.state))
