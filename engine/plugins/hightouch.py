"""Syncs in Hightouch."""

from datetime import timedelta
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Model
from engine.plugins.common.jobs import MaxDuration, Wait, wait_for_end
from engine.plugins.common.web_api import Api, ApiTask, base_url, bearer

_PASSED = ("success", "completed")
_PASSED_IN_PART = ("warning", "completed_with_errors")
_FAILED = ("failed", "cancelled", "canceled", "interrupted", "aborted")


class Sync(ApiTask, tag="io.kestra.plugin.hightouch.Sync"):
    """Run a sync."""

    token: Annotated[str, "The API key.", CREDENTIAL]
    sync_id: Annotated[int, "The sync."]
    full_resynchronization: Annotated[bool, "Send all rows, not only those that changed."] = False
    wait: Wait = True
    max_duration: MaxDuration = timedelta(minutes=5)

    class Output(Model):
        run_id: Annotated[int, "The run that was started."]
        metadata: Annotated[dict[str, Any] | None, "How it ended: status, successfulRows, failedRows and the rest."] = (
            None
        )

    async def run(self, context: RunContext) -> Output:
        site = base_url(context, "HIGHTOUCH", "https://api.hightouch.com")
        api = Api(context, f"{site}/api/v1/syncs/{self.sync_id}", bearer(self.token), self.options)
        with await api.post("/trigger", {"fullResync": self.full_resynchronization}) as reply:
            run_id = int(reply["id"])
        if not self.wait:
            return self.Output(run_id=run_id)

        async def look() -> dict[str, Any] | None:
            with await api.get("/runs", {"runId": run_id}) as runs:
                ended = (
                    run for run in runs["data"] if run["status"].lower().startswith(_PASSED + _PASSED_IN_PART + _FAILED)
                )
                return next((run for run in ended if int(run["id"]) == run_id), None)

        name = f"Hightouch's run {run_id}"
        run = await wait_for_end(context, name, look, timedelta(seconds=1), self.max_duration)
        output, ending = self.Output(run_id=run_id, metadata=run), f"{name} ended as {run['status']}"
        if run["status"].lower().startswith(_FAILED):
            raise TaskError(f"{ending}: {run['error']}" if run.get("error") else ending, outputs=output)
        if run["status"].lower() not in _PASSED:
            context.log.warn(ending)
        return output
