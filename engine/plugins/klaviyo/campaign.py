"""Campaigns."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.plugins.common.fetching import Fetched
from engine.plugins.klaviyo.lookup import LookupTask

CampaignIds = Annotated[list[str], "The campaigns."]


class Get(LookupTask, tag="io.kestra.plugin.klaviyo.campaign.Get"):
    """Read campaigns."""

    campaign_ids: CampaignIds

    async def run(self, context: RunContext) -> Fetched:
        return await self.look_up(context, "campaigns", self.campaign_ids)


class GetRecipientCount(LookupTask, tag="io.kestra.plugin.klaviyo.campaign.GetRecipientCount"):
    """Read how many people campaigns are estimated to reach."""

    campaign_ids: CampaignIds

    async def run(self, context: RunContext) -> Fetched:
        return await self.look_up(context, "campaign-recipient-estimations", self.campaign_ids)
