"""Jobs in dbt Cloud."""

import asyncio
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, POSITIVE, Model
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import bearer, call_api, reading
from engine.plugins.core.http.client import Call, StatusError, send, stream
from engine.plugins.core.http.options import HttpOptions
from engine.plugins.dbt.results import read_results

if TYPE_CHECKING:
    import httpx

_SUCCESS, _ERROR, _CANCELLED = 10, 20, 30
_PASSING = (429, 502, 503, 504)


class RunOutput(Model):
    run_id: Annotated[int, "The run's id."]
    run_results: Annotated[str | None, "The URI of `run_results.json`."] = None
    manifest: Annotated[str | None, "The URI of `manifest.json`."] = None


class CloudTask(Task):
    tested_with = REQUEST_CHECK

    base_url: Annotated[str, "The account's address."] = "https://cloud.getdbt.com"
    account_id: Annotated[str, "The account."]
    token: Annotated[str, "An API token.", CREDENTIAL]
    options: Annotated[HttpOptions | None, "How to connect."] = None
    max_retries: Annotated[int, "How often to try a poll that meets a passing fault.", POSITIVE] = 3
    initial_delay_ms: Annotated[int, "The wait before the second try, which then doubles."] = 1000
    poll_frequency: Annotated[timedelta, "The wait between two polls."] = timedelta(seconds=5)
    max_duration: Annotated[timedelta, "The longest wait for the run to end."] = timedelta(hours=1)
    parse_run_results: Annotated[bool, "Log the result of each model."] = True

    Output = RunOutput

    def request(self, method: str, path: str, **details: Any) -> Call:
        url = f"{self.base_url.rstrip('/')}/api/v2/accounts/{self.account_id}/{path}"
        return Call(method, url, bearer(self.token), shows_path=True, **details)

    async def see_through(self, context: RunContext, run_id: int) -> RunOutput:
        try:
            async with asyncio.timeout(self.max_duration.total_seconds()):
                run = await self._ended(context, run_id)
        except TimeoutError:
            raise TaskError(f"the run {run_id} has not ended within maxDuration, and goes on") from None
        if run["status"] != _SUCCESS:
            cause = ": ".join(filter(None, [run.get("status_humanized"), run.get("status_message")]))
            raise TaskError(f"the run {run_id} did not succeed: {cause}", outputs=RunOutput(run_id=run_id))
        results = await self._artifact(context, run_id, "run_results.json")
        if results and self.parse_run_results:
            await context.blocking(read_results, context, context.path_of(results))
        return RunOutput(
            run_id=run_id, run_results=results, manifest=await self._artifact(context, run_id, "manifest.json")
        )

    async def _ended(self, context: RunContext, run_id: int) -> dict[str, Any]:
        shown: dict[int, int] = {}
        call = self.request("GET", f"runs/{run_id}/", params=[("include_related", '["run_steps"]')])
        faults = count(1)
        while True:
            try:
                reply = await send(context, call, self.options)
            except StatusError as error:
                if error.code not in _PASSING or (tries := next(faults)) >= self.max_retries:
                    raise
                await asyncio.sleep(self.initial_delay_ms / 1000 * 2 ** (tries - 1))
                continue
            faults = count(1)
            with reading(reply) as answer:
                run: dict[str, Any] = answer["data"]
                for step in run.get("run_steps") or ():
                    if new := (step.get("logs") or "")[shown.get(step["id"], 0) :]:
                        context.log.info(f"{step['name']}: {new.strip()}")
                        shown[step["id"]] = len(step["logs"])
                if run["status"] in (_SUCCESS, _ERROR, _CANCELLED):
                    return run
            await asyncio.sleep(self.poll_frequency.total_seconds())

    async def _artifact(self, context: RunContext, run_id: int, name: str) -> str | None:
        def save(response: "httpx.Response") -> str:
            path: Path = context.temporary(".json")
            with path.open("wb") as file:
                file.writelines(response.iter_bytes())
            return context.store(path, name)

        try:
            return await stream(context, self.request("GET", f"runs/{run_id}/artifacts/{name}"), self.options, save)
        except StatusError as error:
            if error.code != 404:  # a job need not build anything
                raise
            return None


class TriggerRun(CloudTask, tag="io.kestra.plugin.dbt.cloud.TriggerRun"):
    """Start a job, and wait for it."""

    job_id: Annotated[str, "The job."]
    wait: Annotated[bool, "Wait for the run to end."] = True
    cause: Annotated[str, "Why it runs, as dbt Cloud shows it."] = "Triggered by Kestra."
    git_sha: Annotated[str | None, "A commit to run on."] = None
    git_branch: Annotated[str | None, "A branch to run on."] = None
    schema_override: Annotated[str | None, "Another schema to build in."] = None
    dbt_version_override: Annotated[str | None, "Another version of dbt."] = None
    threads_override: Annotated[int | None, "Another number of threads."] = None
    target_name_override: Annotated[str | None, "Another `target.name`."] = None
    generate_docs_override: Annotated[bool | None, "Whether to generate docs."] = None
    timeout_seconds_override: Annotated[int | None, "Another time limit."] = None
    steps_override: Annotated[list[str], "Other commands to run."] = []

    async def run(self, context: RunContext) -> RunOutput:
        names = [name for name in self.__struct_fields__ if name.endswith("_override")]
        body = given({name: getattr(self, name) for name in ("cause", "git_sha", "git_branch", *names)})
        reply = await call_api(context, self.request("POST", f"jobs/{self.job_id}/run/", json=body), self.options)
        with reading(reply) as answer:
            run_id = answer["data"]["id"]
        context.log.info(f"started the run {run_id}")
        return await self.see_through(context, run_id) if self.wait else RunOutput(run_id=run_id)


class CheckStatus(CloudTask, tag="io.kestra.plugin.dbt.cloud.CheckStatus"):
    """Wait for a run that has been started."""

    run_id: Annotated[int, "The run."]

    async def run(self, context: RunContext) -> RunOutput:
        return await self.see_through(context, self.run_id)
