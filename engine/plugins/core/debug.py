"""Tasks for trying things out."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.plugin import Task
from engine.model.records import Level


class Return(Task, tag="io.kestra.plugin.core.debug.Return"):
    """Render a text and give it as an output."""

    has_effects = False

    format: Annotated[str | None, "The text to render."] = None

    class Output(Model):
        value: Annotated[str | None, "The rendered text."]

    async def run(self, context: RunContext) -> Output:
        context.log.debug(self.format or "")
        return self.Output(value=self.format)


class Echo(Task, tag="io.kestra.plugin.core.debug.Echo"):
    """Log a text. `log.Log` replaces it."""

    has_effects = False

    format: Annotated[str, "The text to log."] = ""
    level: Annotated[Level, "The level to log at."] = Level.INFO

    async def run(self, context: RunContext) -> None:
        context.log.message(self.level, self.format)
