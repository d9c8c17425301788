"""AWS Glue."""

from datetime import datetime, timedelta
from math import ceil
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.models import model_shape
from engine.plugins.aws.login import AwsLogin
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.jobs import wait_for_job
from engine.plugins.common.payloads import given

_UNDER_WAY = ("STARTING", "RUNNING", "WAITING")


class StartJobRun(AwsLogin, RemoteTask, tag="io.kestra.plugin.aws.glue.StartJobRun"):
    """Run a job, and wait for it. A kill or a timeout stops it."""

    job_name: Annotated[str, "The job."]
    arguments: Annotated[dict[str, str], "Its arguments, whose names start with --."] = {}
    wait: Annotated[bool, "Wait until it ends."] = True
    max_duration: Annotated[timedelta | None, "Glue stops it after this long, in whole minutes."] = None
    interval: Annotated[timedelta, "The wait between two looks at it."] = timedelta(seconds=1)

    class Output(Model):
        job_name: Annotated[str, "The job."]
        job_run_id: Annotated[str, "This run's id."]
        state: Annotated[str, "Its state."]
        started_on: Annotated[datetime | None, "When it started."] = None
        completed_on: Annotated[datetime | None, "When it ended."] = None
        last_modified_on: Annotated[datetime | None, "When it last changed."] = None
        execution_time: Annotated[int | None, "For how many seconds it ran."] = None
        timeout: Annotated[int | None, "For how many minutes it may run."] = None
        attempt: Annotated[int | None, "The number of Glue's attempt."] = None

    @property
    def target(self) -> str:
        return f"Glue job {self.job_name}"

    def work(self, context: RunContext) -> Output:
        client, job = self.client(context, "glue"), {"JobName": self.job_name}
        minutes = ceil(self.max_duration.total_seconds() / 60) if self.max_duration else None
        run_id = client.start_job_run(**job, **given(Arguments=self.arguments, Timeout=minutes))["JobRunId"]
        context.log.info(f"started the run {run_id}")

        def outcome() -> Any:
            run = client.get_job_run(RunId=run_id, **job)["JobRun"]
            return None if self.wait and run["JobRunState"] in _UNDER_WAY else run

        every = self.interval.total_seconds()
        run = wait_for_job(context, outcome, lambda: client.batch_stop_job_run(JobRunIds=[run_id], **job), every)
        if (state := run["JobRunState"]) not in ("SUCCEEDED", *_UNDER_WAY):
            raise TaskError(f"{self.target} ended {state}: {run.get('ErrorMessage', 'no reason given')}")
        optional = (field for field in model_shape(self.Output).fields.values() if not field.required)
        details = {field.name: run.get(field.key[0].upper() + field.key[1:]) for field in optional}
        return self.Output(job_name=self.job_name, job_run_id=run_id, state=state, **details)
