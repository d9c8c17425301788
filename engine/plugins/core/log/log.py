"""Writing to the log, and reading it back."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.plugin import Task
from engine.model.records import Level


class Log(Task, tag="io.kestra.plugin.core.log.Log"):
    """Write one or more messages to the log."""

    has_effects = False

    message: Annotated[str | list[str], "The message, or a list of them."]
    level: Annotated[Level, "The level to log at."] = Level.INFO

    async def run(self, context: RunContext) -> None:
        for message in [self.message] if isinstance(self.message, str) else self.message:
            context.log.message(self.level, message)


class Fetch(Task, tag="io.kestra.plugin.core.log.Fetch"):
    """Store an execution's log as an Ion file."""

    runs_on_owner = True

    execution_id: Annotated[str | None, "Defaults to this execution."] = None
    namespace: Annotated[str | None, "The namespace that the execution must be in."] = None
    flow_id: Annotated[str | None, "The flow that the execution must belong to."] = None
    tasks_id: Annotated[list[str], "Only the lines of these tasks."] = []
    level: Annotated[Level, "The lowest level to fetch."] = Level.INFO

    class Output(Model):
        uri: Annotated[str, "The file, with one record for each line."]
        size: Annotated[int, "How many lines it holds."]

    async def run(self, context: RunContext) -> Output:
        from engine.formats.ion import write_rows

        context.run.engine.journal.commit()
        path = context.temporary(".ion")
        size = await context.blocking(write_rows, path, self._records(context))
        return self.Output(uri=await context.blocking(context.store, path), size=size)

    def _records(self, context: RunContext) -> Iterator[dict[str, Any]]:
        store = context.workspace.store
        execution = store.executions.find(self.execution_id or context.execution.id, self.namespace, self.flow_id)
        for chunk, messages in store.logs.messages(execution.id, level=self.level):
            if not self.tasks_id or chunk.task_id in self.tasks_id:
                shared = {
                    "namespace": execution.namespace,
                    "flowId": execution.flow_id,
                    "executionId": execution.id,
                    "taskId": chunk.task_id,
                    "attemptNumber": chunk.attempt,
                    "timestamp": datetime.fromtimestamp(chunk.time, UTC),
                    "level": chunk.level.name,
                }
                yield from (shared | {"message": message} for message in messages)
