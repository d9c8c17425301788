"""Amazon EventBridge."""

from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.model.base import Formerly, Model
from engine.plugins.aws.bulk import put_all
from engine.plugins.aws.login import AwsLogin
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.payloads import as_text, batches, given
from engine.plugins.common.queues import Messages, messages_of

_BATCH = 10
_BATCH_BYTES = 256 * 1024


class Entry(Model):
    """An event to put."""

    event_bus_name: Annotated[str, "The bus.", Formerly("EventBusName")]
    source: Annotated[str, "Where the event comes from.", Formerly("Source")]
    detail_type: Annotated[str, "Its kind.", Formerly("DetailType")]
    detail: Annotated[Any, "Its content, as a map or as JSON.", Formerly("Detail")] = {}
    resources: Annotated[list[str], "The ARNs that it is about.", Formerly("Resources")] = []

    def request(self) -> dict[str, Any]:
        names = given(EventBusName=self.event_bus_name, Source=self.source, DetailType=self.detail_type)
        return names | given(Detail=as_text(self.detail), Resources=self.resources)


class PutEvents(AwsLogin, RemoteTask, tag="io.kestra.plugin.aws.eventbridge.PutEvents"):
    """Put events, each with `eventBusName`, `source`, `detailType` and `detail`."""

    entries: Messages
    fail_on_unsuccessful_events: Annotated[bool, "Fail, rather than warn, if any is refused."] = True

    class Output(Model):
        uri: Annotated[str, "The Ion file of each event's id or error."]
        entry_count: Annotated[int, "How many events there were."]
        failed_entry_count: Annotated[int, "How many were refused."]

    @property
    def target(self) -> str:
        return "EventBridge"

    def work(self, context: RunContext) -> Output:
        client, entries = self.client(context, "events"), messages_of(context, self.entries, Entry)
        uri, count, failed = put_all(
            context,
            batches(entries, _BATCH, _BATCH_BYTES, lambda entry: len(as_text(entry.request()).encode())),
            lambda batch: client.put_events(Entries=[entry.request() for entry in batch])["Entries"],
            "entry",
            strict=self.fail_on_unsuccessful_events,
        )
        return self.Output(uri=uri, entry_count=count, failed_entry_count=failed)
