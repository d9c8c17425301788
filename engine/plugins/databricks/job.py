"""Running jobs."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal

from msgspec import field

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import NOT_EMPTY, Model
from engine.model.data import to_data
from engine.plugins.common.jobs import wait_for_end
from engine.plugins.common.payloads import given
from engine.plugins.databricks import login

Source = Literal["WORKSPACE", "GIT"]
Arguments = Annotated[list[str], "Its arguments."]
NamedValues = Annotated[dict[str, str], "Its parameters, by name."]

_ENDED = ("TERMINATED", "SKIPPED", "INTERNAL_ERROR")


class Work(Model):
    """The API has the same properties, in snake case."""

    @property
    def settings(self) -> dict[str, Any]:
        return given({re.sub("[A-Z]", r"_\g<0>", name).lower(): value for name, value in to_data(self).items()})


class Notebook(Work):
    notebook_path: Annotated[str, "The notebook."]
    source: Annotated[Source | None, "Where it is."] = None
    base_parameters: NamedValues = {}


class SparkPython(Work):
    python_file: Annotated[str, "The script."]
    spark_python_task_source: Annotated[Source, "Where it is."]
    parameters: Arguments = []

    @property
    def settings(self) -> dict[str, Any]:
        return given(python_file=self.python_file, source=self.spark_python_task_source, parameters=self.parameters)


class SparkJar(Work):
    jar_uri: Annotated[str | None, "The jar, if it is not among the libraries."] = None
    main_class_name: Annotated[str, "The class to run."]
    parameters: Arguments = []


class PythonWheel(Work):
    package_name: Annotated[str, "The package."]
    entry_point: Annotated[str, "Its entry point."]
    parameters: Arguments = []
    named_parameters: NamedValues = {}


class Pipeline(Work):
    pipeline_id: Annotated[str, "The pipeline."]
    full_refresh: Annotated[bool | None, "Compute all its tables anew."] = None


class OtherJob(Work):
    job_id: Annotated[int, "The job."]
    job_parameters: NamedValues = {}


class JobTask(Model):
    """One task of a job, with one kind of work."""

    task_key: Annotated[str, "Its name."]
    description: Annotated[str | None, "What it is for."] = None
    existing_cluster_id: Annotated[str | None, "The cluster to run on."] = None
    timeout_seconds: Annotated[int | None, "Databricks stops it after this many seconds."] = None
    depends_on: Annotated[list[str], "The tasks that come first."] = []
    libraries: Annotated[list[dict[str, Any]], "What to install: each a jar, whl, pypi, maven or cran."] = []
    notebook_task: Annotated[Notebook | None, "A notebook."] = None
    spark_python_task: Annotated[SparkPython | None, "A Python script."] = None
    spark_jar_task: Annotated[SparkJar | None, "A class in a jar."] = None
    python_wheel_task: Annotated[PythonWheel | None, "An entry point of a wheel."] = None
    pipeline_task: Annotated[Pipeline | None, "A pipeline."] = None
    run_job_task: Annotated[OtherJob | None, "Another job."] = None

    unsupported = ("dbtTask", "sqlTask", "sparkSubmitTask")

    @property
    def settings(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.__struct_fields__}
        return given(
            {name: value.settings if isinstance(value, Work) else value for name, value in values.items()},
            depends_on=[{"task_key": key} for key in self.depends_on],
            libraries=[*map(_library, self.libraries)],
        )


def _library(entry: Any) -> Any:
    """Kestra writes `package` as `_package`, since Java keeps the word for itself."""
    return {key.lstrip("_"): _library(value) for key, value in entry.items()} if isinstance(entry, dict) else entry


class Started(Model):
    run_id: Annotated[int, "The run."]
    run_uri: Annotated[str | None, "Its page."] = field(name="runURI")


class RunningTask(login.DatabricksTask):
    wait_for_completion: Annotated[timedelta | None, "Wait up to this long for the run, and fail if it does."] = None

    async def follow(self, context: RunContext, run_id: int) -> str | None:
        """Gives the run's page."""

        async def look() -> Any:
            with await (await self.api(context)).get("/2.2/jobs/runs/get", {"run_id": run_id}) as run:
                return run if self.wait_for_completion is None or run["state"]["life_cycle_state"] in _ENDED else None

        if self.wait_for_completion is None:
            run = await look()
        else:
            name, longest = f"Databricks' run {run_id}", self.wait_for_completion
            run = await wait_for_end(context, name, look, login.POLL_FREQUENCY, longest, limit="waitForCompletion")
            state = run["state"]
            if (result := state.get("result_state") or state["life_cycle_state"]) != "SUCCESS":
                ending = f"{name} ended as {result}: {state.get('state_message') or 'no reason given'}"
                if result != "SUCCESS_WITH_FAILURES":
                    raise TaskError(ending)
                context.log.warn(ending)
        page: str | None = run.get("run_page_url")
        return page


class CreateJob(RunningTask, tag="io.kestra.plugin.databricks.job.CreateJob"):
    """Create a job, and run it."""

    job_name: Annotated[str | None, "Its name."] = None
    job_tasks: Annotated[list[JobTask], "Its tasks.", NOT_EMPTY]

    class Output(Started):
        job_id: Annotated[int, "The job."]
        job_uri: Annotated[str, "Its page."] = field(name="jobURI")

    async def run(self, context: RunContext) -> Output:
        api, tasks = await self.api(context), [task.settings for task in self.job_tasks]
        with await api.post("/2.2/jobs/create", {"name": self.job_name, "tasks": tasks}) as reply:
            job_id = reply["job_id"]
        with await api.post("/2.2/jobs/run-now", {"job_id": job_id}) as reply:
            run_id = reply["run_id"]
        page = await self.follow(context, run_id)
        return self.Output(job_id=job_id, job_uri=f"{self.site(context)}/#job/{job_id}", run_id=run_id, run_uri=page)


class SubmitRun(RunningTask, tag="io.kestra.plugin.databricks.job.SubmitRun"):
    """Run tasks once, without keeping a job."""

    run_name: Annotated[str | None, "The run's name."] = None
    run_tasks: Annotated[list[JobTask], "Its tasks.", NOT_EMPTY]

    Output = Started

    async def run(self, context: RunContext) -> Started:
        settings = {"run_name": self.run_name, "tasks": [task.settings for task in self.run_tasks]}
        with await (await self.api(context)).post("/2.2/jobs/runs/submit", settings) as reply:
            run_id = reply["run_id"]
        return Started(run_id=run_id, run_uri=await self.follow(context, run_id))
