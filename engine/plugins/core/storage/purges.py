"""Removing stored files."""

from datetime import datetime
from typing import Annotated

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.plugin import Task
from engine.paths import inside
from engine.store.storage import execution_prefix, flow_prefix


class Delete(Task, tag="io.kestra.plugin.core.storage.Delete"):
    """Remove one file from internal storage."""

    uri: Annotated[str, "The URI of the file."]
    error_on_missing: Annotated[bool, "Fail if there is no such file."] = False

    runs_on_owner = True

    class Output(Model):
        uri: Annotated[str, "The URI of the file."]
        deleted: Annotated[bool, "Whether it existed."]

    async def run(self, context: RunContext) -> Output:
        deleted = context.workspace.store.storage.delete(self.uri)
        if self.error_on_missing and not deleted:
            raise TaskError(f"there is no file {self.uri}")
        return self.Output(uri=self.uri, deleted=deleted)


class PurgeCurrentExecutionFiles(Task, tag="io.kestra.plugin.core.storage.PurgeCurrentExecutionFiles"):
    """Remove this execution's files: its inputs, and what its trigger and its tasks have stored."""

    runs_on_owner = True

    class Output(Model):
        uris: Annotated[list[str], "The files that were removed."]

    async def run(self, context: RunContext) -> Output:
        storage = context.workspace.store.storage
        return self.Output(uris=await context.blocking(storage.purge, execution_prefix(context.execution)))


class PurgeStorage(Task, tag="io.kestra.plugin.core.storage.PurgeStorage"):
    """Remove executions' files by when they were written. The executions themselves stay."""

    end_date: Annotated[datetime, "Only files written up to this time."]
    start_date: Annotated[datetime | None, "Only files written from this time on."] = None
    namespace: Annotated[str | None, "Only this namespace and those under it. By default, all."] = None
    flow_id: Annotated[str | None, "Only this flow of the namespace."] = None
    dry_run: Annotated[bool, "Count, and remove nothing."] = True

    runs_on_owner = True

    class Output(Model):
        scanned_count: Annotated[int, "How many executions were looked at."]
        purged_count: Annotated[int, "How many of them had files to remove."]
        deleted_files_count: Annotated[int, "How many files were removed."]

    def __post_init__(self) -> None:
        if self.flow_id and not self.namespace:
            raise ValueError('"flowId" needs "namespace"')

    async def run(self, context: RunContext) -> Output:
        output = await context.blocking(self._purge, context)
        context.metric("scanned", output.scanned_count)
        context.metric("purged", output.purged_count)
        context.metric("deleted.files", output.deleted_files_count)
        if self.dry_run:
            context.log.info(f"files of {output.purged_count} executions would go; set dryRun: false to remove them")
        return output

    def _purge(self, context: RunContext) -> Output:
        storage, scope = (
            context.workspace.store.storage,
            flow_prefix(self.namespace or "", self.flow_id or "").strip("/"),
        )
        start, end = self.start_date.timestamp() if self.start_date else 0, self.end_date.timestamp()
        scanned, purged, deleted = set(), set(), 0
        for name, written in storage.listing(scope).items():
            context.checkpoint()
            flow, is_of_execution, rest = f"/{name}".partition("/executions/")
            if not is_of_execution or (self.flow_id and flow):
                continue
            execution = flow, rest.partition("/")[0]
            scanned.add(execution)
            if start <= written <= end:
                purged.add(execution)
                if not self.dry_run:
                    storage.delete(storage.uri(inside(storage.root, scope) / name))
                    deleted += 1
        return self.Output(scanned_count=len(scanned), purged_count=len(purged), deleted_files_count=deleted)
