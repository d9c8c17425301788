"""Giving values a name that later tasks can read."""

from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.plugin import Task


class OutputValues(Task, tag="io.kestra.plugin.core.output.OutputValues"):
    """Render several values and give them as outputs."""

    has_effects = False

    values: Annotated[dict[str, Any], "The values, by name."] = {}

    class Output(Model):
        values: Annotated[dict[str, Any], "The rendered values."]

    async def run(self, context: RunContext) -> Output:
        return self.Output(values=self.values)
