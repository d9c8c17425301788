"""What every queue that keeps its messages promises, run against each."""

from typing import Any, NamedTuple
from uuid import uuid4

import pytest

from tests.services.gcp import PROJECT
from tests.support.data import put_rows
from tests.support.tasks import failure, listening, outputs, poll, stored_rows


class Queue(NamedTuple):
    """`send` and `take` name the tasks; `field` holds a message's content; `left` counts the unacknowledged."""

    package: str
    send: str
    take: str
    address: dict
    reading: dict
    field: str
    left: Any

    async def publish(self, workspace, *texts):
        items = texts[::-1] if self.field == "value" else [{"data": text} for text in texts]
        await outputs(workspace, f"{self.package}.{self.send}", from_=put_rows(workspace, items), **self.address)

    def contents(self, workspace, uri):
        return [row["data"] if self.package == "gcp.pubsub" else row for row in stored_rows(workspace, uri)]


@pytest.fixture(params=["aws.sqs", "redis.list", "gcp.pubsub"])
def queue(request):
    package, fixture = request.param, request.getfixturevalue
    if package == "redis.list":
        redis, address = fixture("redis"), {"url": fixture("redis_url"), "key": "jobs"}
        return Queue(
            package, "ListPush", "ListPop", address, address, "value", lambda: sum(map(redis.llen, redis.keys()))
        )
    if package == "gcp.pubsub":
        service, name = fixture("pubsub"), f"projects/{PROJECT}/subscriptions/mine"
        service.subscriptions[name], service.waiting[name] = f"projects/{PROJECT}/topics/jobs", []
        reading = {"topic": "jobs", "subscription": "mine"}
        return Queue(
            package,
            "Publish",
            "Consume",
            {"topic": "jobs"},
            reading,
            "data",
            lambda: len([*service.waiting[name], *service.leased]),
        )
    sqs = fixture("aws").client("sqs")
    address = {"queueUrl": sqs.create_queue(QueueName=uuid4().hex)["QueueUrl"]}

    def left():
        counts = sqs.get_queue_attributes(QueueUrl=address["queueUrl"], AttributeNames=["All"])["Attributes"]
        return sum(int(count) for name, count in counts.items() if name.startswith("ApproximateNumber"))

    return Queue(package, "Publish", "Consume", address, address, "data", left)


async def test_a_task_takes_exactly_as_many_messages_as_asked(workspace, queue):
    await queue.publish(workspace, *(f'{{"n": {n}}}' for n in range(23)))
    got = await outputs(workspace, f"{queue.package}.{queue.take}", maxRecords=21, serdeType="JSON", **queue.reading)

    assert queue.contents(workspace, got["uri"]) == [{"n": n} for n in range(21)]
    assert (got["count"], queue.left()) == (21, 2)


async def test_a_task_that_fails_loses_no_message(workspace, queue):
    await queue.publish(workspace, "1", "not JSON")
    take = f"{queue.package}.{queue.take}"

    assert "not JSON" in await failure(workspace, take, maxRecords=2, serdeType="JSON", **queue.reading)
    assert "set maxRecords or maxDuration" in await failure(workspace, take, **queue.reading)
    assert queue.left() == 2


async def test_a_polling_trigger_removes_messages_only_when_acknowledged(workspace, queue):
    await queue.publish(workspace, "a", "{{ b }}")
    event = await poll(workspace, f"{queue.package}.Trigger", maxRecords=2, **queue.reading)

    assert (queue.contents(workspace, event.variables["uri"]), queue.left()) == (["a", "{{ b }}"], 2)
    await event.acknowledge()
    assert queue.left() == 0
    assert await poll(workspace, f"{queue.package}.Trigger", maxRecords=2, **queue.reading) is None


async def test_a_realtime_trigger_removes_each_message_when_acknowledged_and_passes_on_a_faulty_one(workspace, queue):
    await queue.publish(workspace, "[1]", "not JSON")
    async with listening(
        workspace, f"{queue.package}.RealtimeTrigger", serdeType="JSON", **queue.reading
    ) as next_event:
        first = await next_event()
        await first.acknowledge()
        second = await next_event()

    assert [first.variables[queue.field], second.variables[queue.field], queue.left()] == [[1], "not JSON", 1]


@pytest.mark.parametrize("queue", ["redis.list"], indirect=True)
async def test_items_that_a_crashed_trigger_had_popped_come_again_in_order(workspace, queue):
    await queue.publish(workspace, "a", "b", "c")
    await poll(workspace, "redis.list.Trigger", maxRecords=2, **queue.reading)  # and never acknowledged
    event = await poll(workspace, "redis.list.Trigger", maxRecords=9, **queue.reading)

    assert queue.contents(workspace, event.variables["uri"]) == ["a", "b", "c"]


async def test_pubsub_makes_its_subscription_and_keeps_attributes_and_ordering_keys(workspace, pubsub):
    reading = {"topic": "t", "subscription": "new", "maxRecords": 2, "serdeType": "JSON"}
    assert "not found" in await failure(workspace, "gcp.pubsub.Consume", autoCreateSubscription=False, **reading)
    assert (await outputs(workspace, "gcp.pubsub.Consume", **reading))["count"] == 0
    messages = [{"data": {"n": 1}, "orderingKey": "k"}, {"attributes": {"a": "b"}}]
    await outputs(workspace, "gcp.pubsub.Publish", topic="t", from_=messages)

    first, second = stored_rows(workspace, (await outputs(workspace, "gcp.pubsub.Consume", **reading))["uri"])
    assert (first["data"], first["orderingKey"], second["attributes"]) == ({"n": 1}, "k", {"a": "b"})


@pytest.mark.parametrize("queue", ["aws.sqs"], indirect=True)
async def test_sqs_sends_large_messages_apart_and_names_a_faulty_one(workspace, queue):
    await queue.publish(workspace, *["x" * 200_000] * 6)

    assert queue.left() == 6
    assert 'message 1: there is no property "date"' in await failure(
        workspace, "aws.sqs.Publish", from_={"date": 1}, **queue.address
    )
