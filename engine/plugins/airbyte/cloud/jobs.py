"""Jobs in Airbyte Cloud."""

from datetime import timedelta
from typing import Annotated, Any, ClassVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Model
from engine.model.plugin import Task
from engine.plugins.airbyte.login import AirbyteLogin, Application
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.groups import Grouped
from engine.plugins.common.jobs import MaxDuration, PollFrequency, Wait, wait_for_end
from engine.plugins.common.web_api import Api, base_url, segment


class _Job(AirbyteLogin, Task, metaclass=Grouped):
    tested_with = REQUEST_CHECK
    job_type: ClassVar[str]

    connection_id: Annotated[str, "The connection."]
    client_id: Annotated[str | None, "An application to log in as."] = None
    client_secret: Annotated[str, "The application's secret.", CREDENTIAL] = ""
    token_URL: Annotated[str | None, "Where the application gets its tokens. By default, the API's own place."] = None
    wait: Wait = True
    max_duration: MaxDuration = timedelta(hours=1)
    poll_frequency: PollFrequency = timedelta(seconds=1)

    class Output(Model):
        job: Annotated[dict[str, Any], "The job: jobId, status, rowsSynced, bytesSynced and the rest."]

    async def run(self, context: RunContext) -> Output:
        request = {"connectionId": self.connection_id, "jobType": self.job_type}
        with await (await self._api(context)).post("/jobs", request) as job:
            job_id = job["jobId"]

        async def look() -> dict[str, Any] | None:
            with await (await self._api(context)).get(f"/jobs/{segment(job_id)}") as reply:
                # An incomplete job is one that Airbyte will try again.
                return reply if reply["status"] in ("succeeded", "failed", "cancelled") else None

        if self.wait:
            name = f"Airbyte's job {job_id}"
            job = await wait_for_end(context, name, look, self.poll_frequency, self.max_duration)
            context.metric("rows_synced", job.get("rowsSynced") or 0)
            context.metric("bytes_synced", job.get("bytesSynced") or 0)
            if job["status"] != "succeeded":
                raise TaskError(f"{name} ended as {job['status']}", outputs=self.Output(job=job))
        return self.Output(job=job)

    async def _api(self, context: RunContext) -> Api:
        url, login = base_url(context, "AIRBYTE", "https://api.airbyte.com") + "/v1", self.fixed_login
        if self.client_id and not self.token:
            application = Application(client_id=self.client_id, client_secret=self.client_secret)
            login = await application.login(Api(context, self.token_URL or url + "/applications/token"))
        return Api(context, url, login)


class Sync(_Job, tag="io.kestra.plugin.airbyte.cloud.jobs.Sync"):
    """Sync a connection."""

    job_type = "sync"


class Reset(_Job, tag="io.kestra.plugin.airbyte.cloud.jobs.Reset"):
    """Erase what a connection has synced, and its state."""

    job_type = "reset"
