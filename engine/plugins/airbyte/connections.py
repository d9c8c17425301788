"""Syncs on your own Airbyte server."""

from datetime import timedelta
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.airbyte.login import AirbyteLogin, Application
from engine.plugins.common.groups import Grouped
from engine.plugins.common.jobs import MaxDuration, PollFrequency, Wait, wait_for_end
from engine.plugins.common.web_api import Api, ApiTask
from engine.plugins.core.http.client import StatusError

_METRICS = {
    "recordsCommitted": "records.committed",
    "recordsEmitted": "records.emitted",
    "bytesEmitted": "bytes.emitted",
}


class _OnServer(AirbyteLogin, ApiTask, metaclass=Grouped):
    obsolete = {"httpTimeout": "options.timeout sets the waits"}

    url: Annotated[str, "The server's address."]
    application_credentials: Annotated[Application | None, "An application to log in as."] = None
    max_duration: MaxDuration = timedelta(hours=1)
    poll_frequency: PollFrequency = timedelta(seconds=1)

    async def api(self, context: RunContext) -> Api:
        url, login = self.url.strip().rstrip("/") + "/api/v1", self.fixed_login
        if self.application_credentials:
            login = await self.application_credentials.login(
                Api(context, url + "/applications/token", {}, self.options)
            )
        return Api(context, url, login, self.options)

    async def follow(self, context: RunContext, job_id: int) -> None:
        async def look() -> tuple[str, list[str]] | None:
            with await (await self.api(context)).post("/jobs/get", {"id": job_id}) as reply:
                if (status := reply["job"]["status"]) not in ("succeeded", "failed", "cancelled"):
                    return None
                return status, _digest(context, [each["attempt"] for each in reply["attempts"]])

        job = f"Airbyte's job {job_id}"
        status, causes = await wait_for_end(context, job, look, self.poll_frequency, self.max_duration)
        if status != "succeeded":
            raise TaskError(": ".join((f"{job} ended as {status}", *causes[-1:])))


def _digest(context: RunContext, attempts: list[Any]) -> list[str]:
    """Record what the attempts moved, and give the reasons for which they failed."""
    context.metric("attempts.count", len(attempts))
    for stream in (stream for attempt in attempts for stream in attempt.get("streamStats") or ()):
        for key, name in _METRICS.items():
            context.metric(name, stream["stats"].get(key) or 0, tags={"stream": stream["streamName"]})
    failures = (
        failure for attempt in attempts for failure in (attempt.get("failureSummary") or {}).get("failures", ())
    )
    return [failure["externalMessage"] for failure in failures if failure.get("externalMessage")]


class Sync(_OnServer, tag="io.kestra.plugin.airbyte.connections.Sync"):
    """Sync a connection."""

    connection_id: Annotated[str, "The connection."]
    wait: Wait = True
    fail_on_active_sync: Annotated[bool, "Fail if the connection is syncing already."] = True

    class Output(Model):
        job_id: Annotated[int | None, "The job that was started."] = None
        already_running: Annotated[bool, "Whether a sync was under way, so that none was started."] = False

    async def run(self, context: RunContext) -> Output:
        try:
            with await (await self.api(context)).post(
                "/connections/sync", {"connectionId": self.connection_id}
            ) as reply:
                job_id = reply["job"]["id"]
        except StatusError as error:
            if self.fail_on_active_sync or not (error.code == 409 or "already running" in error.message.lower()):
                raise
            return self.Output(already_running=True)
        if self.wait:
            await self.follow(context, job_id)
        return self.Output(job_id=job_id)


class CheckStatus(_OnServer, tag="io.kestra.plugin.airbyte.connections.CheckStatus"):
    """Wait for a job to end, and fail if it does not succeed."""

    job_id: Annotated[int, "The job."]

    class Output(Model):
        final_job_status: Annotated[str, "Always succeeded."]

    async def run(self, context: RunContext) -> Output:
        await self.follow(context, self.job_id)
        return self.Output(final_job_status="succeeded")
