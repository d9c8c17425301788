"""Query, and the trigger that polls one."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from msgspec import structs

from engine.execution.context import RunContext
from engine.model.base import Code, Model
from engine.model.plugin import Event, PollingTrigger
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.fetching import FETCH_DOC, Fetched, Fetching, fetch_rows
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.gcp.bigquery.jobs import Labels, Writing, count, job_labels, milliseconds, table_reference


class TableName(Model):
    project: Annotated[str, "Its project."]
    dataset: Annotated[str, "Its dataset."]
    table: Annotated[str, "Its name."]


class Answered(Fetched):
    job_id: Annotated[str | None, "The job's id."] = None
    destination_table: Annotated[TableName | None, "The table, perhaps a temporary one, that holds the result."] = None


class Querying(Fetching, Writing):
    __slots__ = ()

    sql: Annotated[str, "The query or script.", Code("sql")]
    legacy_sql: Annotated[bool, "The query is in legacy SQL."] = False
    use_legacy_sql: Annotated[bool, "The same as legacySql."] = False
    destination_table: Annotated[str | None, "A table to write the result to, as project.dataset.table."] = None
    default_dataset: Annotated[str | None, "The dataset of tables that name none."] = None
    range_partitioning_field: Annotated[str | None, "The integer column to partition a new table by."] = None
    range_partitioning_start: Annotated[int | None, "The first partition's start."] = None
    range_partitioning_end: Annotated[int | None, "The last partition's end."] = None
    range_partitioning_interval: Annotated[int | None, "The width of a partition."] = None
    priority: Annotated[Literal["INTERACTIVE", "BATCH"], "BATCH waits for idle capacity."] = "INTERACTIVE"
    allow_large_results: Annotated[bool | None, "Allow a large result in legacy SQL."] = None
    flatten_results: Annotated[bool | None, "Flatten nested fields in legacy SQL."] = None
    use_query_cache: Annotated[bool | None, "Allow a cached result."] = None
    maximum_billing_tier: Annotated[int | None, "Fail rather than pass this billing tier."] = None
    maximum_bytes_billed: Annotated[int | None, "Fail rather than be billed for more bytes."] = None
    max_results: Annotated[int | None, "The most rows in each page of the result."] = None
    job_timeout: Annotated[timedelta | None, "BigQuery stops the job after this long."] = None
    labels: Labels = {}
    dry_run: Annotated[bool, "Only check the query, and count the bytes that it would read."] = False

    def work(self, context: RunContext) -> Answered:
        from google.cloud.bigquery import QueryJobConfig

        client = self.connect(context)
        config = QueryJobConfig.from_api_repr(self._configuration(context, client.project))
        context.log.debug(f"running: {self.sql}")
        job = self.run_job(context, lambda: client.query(self.sql, config, job_retry=None, **self.patience))
        count(
            context,
            job,
            total_bytes_processed="total.bytes.processed",
            total_bytes_billed="total.bytes.billed",
            num_dml_affected_rows="num.dml.affected.rows",
            slot_millis="total.slot.ms",
            cache_hit="cache.hit",
        )
        fetching, fetched = self.fetching, Fetched()
        if fetching != "NONE" and not self.dry_run:
            most = 1 if fetching == "FETCH_ONE" else None
            result = job.result(page_size=self.max_results, max_results=most, job_retry=None, **self.patience)
            fetched = fetch_rows(context, (_plain(dict(row.items())) for row in result), fetching)
            context.metric("fetch.rows", fetched.size or 0)
            if fetching == "FETCH_ONE":  # as in Kestra, the size is the whole result's, and no row is an empty one
                fetched = Fetched(row=fetched.row or {}, size=result.total_rows or fetched.size)
        table = job.destination
        name = table and TableName(project=table.project, dataset=table.dataset_id, table=table.table_id)
        return Answered(job_id=job.job_id, destination_table=name, **structs.asdict(fetched))

    def _configuration(self, context: RunContext, project: str) -> dict[str, Any]:
        dataset_project, _, dataset = (self.default_dataset or "").rpartition(".")
        bounds = given(
            start=self.range_partitioning_start,
            end=self.range_partitioning_end,
            interval=self.range_partitioning_interval,
        )
        query = self.writing | given(
            useLegacySql=self.legacy_sql or self.use_legacy_sql,
            destinationTable=self.destination_table and table_reference(self.destination_table, project),
            defaultDataset={"projectId": dataset_project or project, "datasetId": dataset} if dataset else None,
            rangePartitioning=given(field=self.range_partitioning_field, range=bounds),
            priority=self.priority,
            allowLargeResults=self.allow_large_results,
            flattenResults=self.flatten_results,
            useQueryCache=self.use_query_cache,
            maximumBillingTier=self.maximum_billing_tier,
            maximumBytesBilled=self.maximum_bytes_billed,
        )
        timeout = milliseconds(self.job_timeout)
        return given(
            query=query, labels=job_labels(context, self.labels), dryRun=self.dry_run or None, jobTimeoutMs=timeout
        )


def _plain(value: Any) -> Any:
    """Kestra reads a DATETIME, which has no zone, as UTC, and an INTERVAL as BigQuery's own text."""
    if type(value).__name__ == "relativedelta":
        return _interval_text(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.replace(tzinfo=UTC) if isinstance(value, datetime) and value.tzinfo is None else value


def _interval_text(span: Any) -> str:
    months = span.years * 12 + span.months
    # The client has carried whole days out of the hours, and nothing tells how many.
    clock = timedelta(hours=span.hours, minutes=span.minutes, seconds=span.seconds, microseconds=span.microseconds)
    minutes, seconds = divmod(abs(clock).total_seconds(), 60)
    time = f"{'-' * (clock < timedelta())}{minutes // 60:.0f}:{minutes % 60:.0f}:{seconds:.6f}".rstrip("0").rstrip(".")
    return f"{'-' * (months < 0)}{abs(months) // 12}-{abs(months) % 12} {span.days} {time}"


class Query(Querying, RemoteTask, tag="io.kestra.plugin.gcp.bigquery.Query"):
    """Run a query or a script. A kill or a timeout cancels its job."""

    Output = Answered


class Trigger(Querying, PollingTrigger, metaclass=Grouped, tag="io.kestra.plugin.gcp.bigquery.Trigger"):
    """Fire when a query returns rows."""

    fetch_type: Annotated[Literal["STORE", "FETCH", "FETCH_ONE"], FETCH_DOC] = "FETCH"

    Output = Answered

    async def poll(self, context: RunContext) -> Event | None:
        answer = await self.attempt(context, self.work, context)
        return Event(answer) if answer.size else None
