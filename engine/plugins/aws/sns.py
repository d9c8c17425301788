"""Amazon SNS."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.aws.login import AwsLogin
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.payloads import given
from engine.plugins.common.queues import Messages, Published, messages_of


class Message(Model):
    """A message to publish."""

    data: Annotated[str, "Its text."]
    subject: Annotated[str | None, "Its subject, for mail."] = None
    group_id: Annotated[str | None, "Its group, in a FIFO topic."] = None
    deduplication_id: Annotated[str | None, "What tells a repeat, in a FIFO topic."] = None
    phone_number: Annotated[str | None, "A phone to send it to, in place of the topic."] = None
    structure: Annotated[str | None, "Set to json if the text holds a message for each protocol."] = None


class Publish(AwsLogin, RemoteTask, tag="io.kestra.plugin.aws.sns.Publish"):
    """Publish messages, each with `data`, and perhaps `subject`, `groupId` and `deduplicationId`."""

    topic_arn: Annotated[str, "The topic."]
    from_: Messages

    Output = Published

    @property
    def target(self) -> str:
        return f"SNS topic {self.topic_arn}"

    def work(self, context: RunContext) -> Published:
        client, count = self.client(context, "sns"), 0
        for message in messages_of(context, self.from_, Message):
            context.checkpoint()
            settings = given(
                Subject=message.subject,
                MessageGroupId=message.group_id,
                MessageDeduplicationId=message.deduplication_id,
                MessageStructure=message.structure,
            )
            recipient = given(PhoneNumber=message.phone_number) or {"TopicArn": self.topic_arn}
            client.publish(Message=message.data, **recipient, **settings)
            count += 1
        context.metric("sns.publish.messages", count, tags={"topic": self.topic_arn})
        return Published(messages_count=count)
