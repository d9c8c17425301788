"""Deleting old executions."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import POSITIVE, Model
from engine.model.plugin import Task
from engine.model.records import State
from engine.store.purge import Parts, Selection, purge_in_batches


class PurgeTask(Task):
    runs_on_owner = True

    end_date: Annotated[datetime, "Delete what had ended by this instant."]
    start_date: Annotated[datetime | None, "Keep what began before this instant."] = None
    namespace: Annotated[str | None, "Only in this namespace and those under it. By default, in all."] = None
    flow_id: Annotated[str | None, "Only of this flow."] = None

    def selection(self, execution_id: str | None = None, states: Sequence[State] = ()) -> Selection:
        return Selection(
            before=self.end_date.timestamp(),
            after=self.start_date.timestamp() if self.start_date else None,
            namespace=self.namespace,
            flow_id=self.flow_id,
            execution_id=execution_id,
            states=states,
        )


class PurgeExecutions(PurgeTask, tag="io.kestra.plugin.core.execution.PurgeExecutions"):
    """Delete the executions that ended before a date, with their logs, metrics and files."""

    states: Annotated[list[State], "Only those that ended in these states."] = []
    purge_execution: Annotated[bool, "Delete the executions themselves, and with them their metrics."] = True
    purge_log: Annotated[bool, "Delete their logs."] = True
    purge_metric: Annotated[bool, "Delete their metrics."] = True
    purge_storage: Annotated[bool, "Delete their files."] = True
    batch_size: Annotated[int, "How many to delete in one step.", POSITIVE] = 100

    class Output(Model):
        executions_count: Annotated[int, "How many executions were deleted."]
        logs_count: Annotated[int, "How many log lines were deleted."]
        storages_count: Annotated[int, "How many files were deleted."]
        metrics_count: Annotated[int, "How many metrics were deleted."]

    async def run(self, context: RunContext) -> Output:
        parts = Parts(
            executions=self.purge_execution, logs=self.purge_log, metrics=self.purge_metric, files=self.purge_storage
        )
        purged = await purge_in_batches(
            context.workspace.store, self.selection(states=self.states), parts, self.batch_size
        )
        return self.Output(
            executions_count=purged.executions if parts.executions else 0,
            logs_count=purged.log_lines if parts.logs else 0,
            storages_count=purged.files if parts.files else 0,
            metrics_count=purged.metrics if parts.executions or parts.metrics else 0,
        )
