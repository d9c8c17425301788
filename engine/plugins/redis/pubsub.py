"""Channels."""

from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.common.fetching import items_of
from engine.plugins.common.queues import Messages, SerdeType
from engine.plugins.redis.connection import RedisTask, serialize


class Publish(RedisTask, tag="io.kestra.plugin.redis.pubsub.Publish"):
    """Publish messages to those who listen on a channel."""

    channel: Annotated[str, "The channel."]
    from_: Messages
    serde_type: SerdeType = "STRING"

    class Output(Model):
        count: Annotated[int, "How many messages were published."]

    def use(self, context: RunContext, client: Any) -> Output:
        count = 0
        for item in items_of(context, self.from_):
            client.publish(self.channel, serialize(item, self.serde_type))
            count += 1
        context.metric("published.records.count", count)
        return self.Output(count=count)
