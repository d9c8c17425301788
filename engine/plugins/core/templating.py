"""A task whose whole definition is rendered first."""

from typing import Annotated, Any

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import RunContext
from engine.execution.launch import missing_extras
from engine.model.base import Code, Later
from engine.model.plugin import Task
from engine.model.specs import read_task


class TemplatedTask(Task, tag="io.kestra.plugin.core.templating.TemplatedTask"):
    """Render the YAML of a runnable task, and run that. Its outputs are this task's."""

    runs_on_owner = True

    spec: Annotated[str, "The task's YAML.", Code("yaml")]

    async def run(self, context: RunContext) -> Any:
        try:
            spec = read_task(self.spec, context.task_run.task_id, context.run.document.compat)
        except FlowdeckError as error:
            raise TaskError(f"the rendered spec is not a valid task: {error.message}", hint=error.hint) from None
        if spec.is_flowable or spec.kind is TemplatedTask:
            raise TaskError("the spec must be a runnable task, and not another TemplatedTask")
        for problem in missing_extras(spec):
            raise TaskError(problem.message, hint=problem.hint)
        task: Task = context.resolve(Later(spec.properties))
        return await task.run(context)
