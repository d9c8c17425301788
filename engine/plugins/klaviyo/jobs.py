"""The jobs that send campaigns."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.plugins.common.fetching import Fetched
from engine.plugins.klaviyo.lookup import LookupTask


class GetSendJob(LookupTask, tag="io.kestra.plugin.klaviyo.jobs.GetSendJob"):
    """Read how far the sending of campaigns has come."""

    job_ids: Annotated[list[str], "The jobs."]

    async def run(self, context: RunContext) -> Fetched:
        return await self.look_up(context, "campaign-send-jobs", self.job_ids)
