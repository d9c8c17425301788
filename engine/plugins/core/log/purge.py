"""Deleting old log lines."""

from datetime import datetime
from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.plugin import Task
from engine.model.records import Level


class PurgeLogs(Task, tag="io.kestra.plugin.core.log.PurgeLogs"):
    """Delete the log lines that were written before a date."""

    runs_on_owner = True

    end_date: Annotated[datetime, "Delete lines up to this instant."]
    start_date: Annotated[datetime | None, "Keep lines from before this instant."] = None
    namespace: Annotated[str | None, "Only in this namespace and those under it. By default, in all."] = None
    flow_id: Annotated[str | None, "Only of this flow."] = None
    execution_id: Annotated[str | None, "Only of this execution."] = None
    log_levels: Annotated[list[Level], "Only at these levels."] = []

    class Output(Model):
        count: Annotated[int, "How many lines were deleted."]

    async def run(self, context: RunContext) -> Output:
        from engine.store.purge import Selection, purge_logs

        selection = Selection(
            before=self.end_date.timestamp(),
            after=self.start_date.timestamp() if self.start_date else None,
            namespace=self.namespace,
            flow_id=self.flow_id,
            execution_id=self.execution_id,
        )
        return self.Output(count=await purge_logs(context.workspace.store, selection, self.log_levels))
