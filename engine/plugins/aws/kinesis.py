"""Amazon Kinesis."""

from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.limits import MIB
from engine.model.base import Formerly, Model
from engine.plugins.aws.bulk import put_all
from engine.plugins.aws.login import AwsLogin
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.payloads import batches, given
from engine.plugins.common.queues import Messages, messages_of

_BATCH = 500
_BATCH_BYTES = 5 * MIB


class Record(Model):
    """A record to put."""

    data: Annotated[str, "Its content.", Formerly("Data")]
    partition_key: Annotated[str, "What decides its shard.", Formerly("PartitionKey")]
    explicit_hash_key: Annotated[str | None, "A hash that decides the shard instead.", Formerly("ExplicitHashKey")] = (
        None
    )

    def request(self) -> dict[str, Any]:
        return given(Data=self.data.encode(), PartitionKey=self.partition_key, ExplicitHashKey=self.explicit_hash_key)


class PutRecords(AwsLogin, RemoteTask, tag="io.kestra.plugin.aws.kinesis.PutRecords"):
    """Put records, each with `data` and `partitionKey`."""

    records: Messages
    stream_name: Annotated[str | None, "The stream's name."] = None
    stream_arn: Annotated[str | None, "The stream's ARN, in place of its name."] = None
    fail_on_unsuccessful_records: Annotated[bool, "Fail, rather than warn, if any is refused."] = True

    class Output(Model):
        uri: Annotated[str, "The Ion file of each record's place or error."]
        record_count: Annotated[int, "How many records there were."]
        failed_records_count: Annotated[int, "How many were refused."]

    def __post_init__(self) -> None:
        if not (self.stream_name or self.stream_arn):
            raise ValueError('set "streamName" or "streamArn"')

    @property
    def target(self) -> str:
        return f"Kinesis stream {self.stream_arn or self.stream_name}"

    def work(self, context: RunContext) -> Output:
        client, records = self.client(context, "kinesis"), messages_of(context, self.records, Record)
        stream = {"StreamARN": self.stream_arn} if self.stream_arn else {"StreamName": self.stream_name}
        uri, count, failed = put_all(
            context,
            batches(records, _BATCH, _BATCH_BYTES, lambda record: len((record.data + record.partition_key).encode())),
            lambda batch: client.put_records(Records=[record.request() for record in batch], **stream)["Records"],
            "record",
            strict=self.fail_on_unsuccessful_records,
        )
        return self.Output(uri=uri, record_count=count, failed_records_count=failed)
