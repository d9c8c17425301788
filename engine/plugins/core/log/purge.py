"""Deleting old log lines."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.records import Level
from engine.plugins.core.execution.purge import PurgeTask
from engine.store.purge import purge_logs


class PurgeLogs(PurgeTask, tag="io.kestra.plugin.core.log.PurgeLogs"):
    """Delete the log lines that were written before a date."""

    obsolete = {
        "batchSize": "it is for a Kestra that keeps its logs in MySQL",
        "purgeNonExecutionLogs": "the store holds only the logs of executions",
    }

    execution_id: Annotated[str | None, "Only of this execution."] = None
    log_levels: Annotated[list[Level], "Only at these levels."] = []
    purge_execution_logs: Annotated[bool, "Delete the logs of executions."] = True

    class Output(Model):
        count: Annotated[int, "How many lines were deleted."]
        execution_logs_count: Annotated[int, "The same number."]
        non_execution_logs_count: Annotated[int, "Always 0: a trigger's log is not stored."] = 0

    async def run(self, context: RunContext) -> Output:
        selection = self.selection(execution_id=self.execution_id)
        count = (
            await purge_logs(context.workspace.store, selection, self.log_levels) if self.purge_execution_logs else 0
        )
        return self.Output(count=count, execution_logs_count=count)
