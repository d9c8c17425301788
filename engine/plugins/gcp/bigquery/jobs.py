"""Running a job, and the properties that queries and loads share."""

import re
from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Any, ClassVar, Literal

from msgspec import field

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.plugins.common.jobs import pause, wait_for_job
from engine.plugins.common.payloads import given
from engine.plugins.gcp.login import GcpLogin, within_reason

Labels = Annotated[dict[str, str], "The job's labels, beside those that name the flow and the execution."]
WriteDisposition = Annotated[
    Literal["WRITE_TRUNCATE", "WRITE_TRUNCATE_DATA", "WRITE_APPEND", "WRITE_EMPTY"] | None,
    "What to do if the table has rows.",
]
CreateDisposition = Annotated[Literal["CREATE_IF_NEEDED", "CREATE_NEVER"] | None, "Whether to make the table."]

REQUEST_SECONDS = 120
FIRST_RETRY_SECONDS = 5.0

_MOST_ATTEMPTS = 8  # whose doubling waits add up to ten minutes
_REPORTED_ERRORS = 5
_PASSING_REASONS = ["rateLimitExceeded", "jobBackendError", "backendError", "internalError", "jobInternalError"]
_PASSING_MESSAGES = [
    "due to concurrent update",
    "Retrying the job may solve the problem",
    "Retrying may solve the problem",
]


class BigQueryLogin(GcpLogin):
    __slots__ = ()

    location: Annotated[str | None, "Where the data is, such as EU or europe-west2."] = None
    retry_reasons: Annotated[list[str], "A job that fails for one of these reasons is run again."] = field(
        default_factory=_PASSING_REASONS.copy
    )
    retry_messages: Annotated[list[str], "So is one whose error holds one of these texts."] = field(
        default_factory=_PASSING_MESSAGES.copy
    )

    emulator_variable = "BIGQUERY_EMULATOR_HOST"
    unsupported: ClassVar[tuple[str, ...]] = ("retryAuto",)
    tested_with: ClassVar[str] = "local-bigquery, an emulator"

    @property
    def target(self) -> str:
        return "BigQuery"

    @property
    def patience(self) -> dict[str, Any]:
        """The arguments that bound one request."""
        from google.cloud.bigquery import DEFAULT_RETRY

        return {"retry": within_reason(DEFAULT_RETRY), "timeout": REQUEST_SECONDS}

    def connect(self, context: RunContext) -> Any:
        from google.cloud.bigquery import Client

        settings = self.client_settings(context)
        if not settings["project"]:
            raise TaskError("BigQuery needs a project, and the credentials name none", hint="set projectId")
        return Client(location=self.location, **settings)

    def run_job(self, context: RunContext, start: Callable[[], Any]) -> Any:
        """The finished job. A failed job has changed nothing, so a passing fault is met by starting another."""
        for attempt in range(1, _MOST_ATTEMPTS + 1):
            job = start()
            context.log.debug(f"started the job {job.job_id}")
            wait_for_job(context, lambda: job.done(**self.patience) or None, job.cancel)  # noqa: B023
            if not (error := job.error_result):
                break
            messages = dict.fromkeys(
                each.get("message", "") for each in [error, *(job.errors or ())][:_REPORTED_ERRORS]
            )
            cause = f"{self.target}: {'; '.join(messages)} (job {job.job_id})"
            is_passing = error.get("reason") in self.retry_reasons or any(
                text.lower() in cause.lower() for text in self.retry_messages
            )
            # A script is the exception: its earlier statements stand.
            if not is_passing or attempt == _MOST_ATTEMPTS or getattr(job, "statement_type", None) == "SCRIPT":
                raise TaskError(cause)
            context.log.warn(f"{cause}; trying again")
            pause(context, FIRST_RETRY_SECONDS * 2 ** (attempt - 1))
        if job.started and job.ended:
            context.metric("duration", (job.ended - job.started).total_seconds(), "timer")
        return job


def table_reference(name: str, project: str) -> dict[str, str]:
    parts = name.strip().strip("`").rsplit(".", 2)
    if len(parts) < 2 or not all(parts):
        raise TaskError(f'"{name}" is not a table\'s name', hint="write it like project.dataset.table")
    return dict(zip(("projectId", "datasetId", "tableId"), [project, *parts][-3:], strict=True))


def format_name(name: str) -> str:
    return "NEWLINE_DELIMITED_JSON" if name.upper() == "JSON" else name.upper()


def milliseconds(span: timedelta | None) -> int | None:
    return None if span is None else span // timedelta(milliseconds=1)


def job_labels(context: RunContext, own: dict[str, str]) -> dict[str, str]:
    owner = "kestra_task_id" if context.task_run.id else "kestra_trigger_id"
    names = {
        "kestra_namespace": context.flow.namespace,
        "kestra_flow_id": context.flow.id,
        "kestra_execution_id": context.execution.id,
        owner: context.task_run.task_id,
    }
    return {key: re.sub(r"[^a-z0-9_-]", "_", value.lower())[:63] for key, value in names.items()} | own


def count(context: RunContext, job: Any, **metrics: str) -> None:
    """Record each of the job's statistics, which the keywords name, under the metric's name."""
    for statistic, name in metrics.items():
        if (value := getattr(job, statistic)) is not None:
            context.metric(name, int(value))


class Writing(BigQueryLogin):
    """How a job writes to its table."""

    __slots__ = ()

    write_disposition: WriteDisposition = None
    create_disposition: CreateDisposition = None
    schema_update_options: Annotated[
        list[Literal["ALLOW_FIELD_ADDITION", "ALLOW_FIELD_RELAXATION"]], "How the table's schema may change."
    ] = []
    clustering_fields: Annotated[list[str], "The columns to cluster a new table by."] = []
    time_partitioning_field: Annotated[str | None, "The column to partition a new table by."] = None
    time_partitioning_type: Annotated[Literal["DAY", "HOUR", "MONTH", "YEAR"], "The span of a partition."] = "DAY"

    @property
    def writing(self) -> dict[str, Any]:
        column = self.time_partitioning_field
        return given(
            writeDisposition=self.write_disposition,
            createDisposition=self.create_disposition,
            schemaUpdateOptions=self.schema_update_options,
            clustering=given(fields=self.clustering_fields),
            timePartitioning=column and {"type": self.time_partitioning_type, "field": column},
        )
