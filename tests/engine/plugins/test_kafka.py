import asyncio
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from tests.services.harness import find_module, free_port
from tests.support.tasks import failure, listening, outputs, poll, stored_rows
from tests.support.workspace import wait_until

QUICK = {"pollDuration": "PT0.7S"}


@pytest.fixture
def topic(kafka_address):
    settings = {"bootstrap.servers": kafka_address, "max.poll.records": "5", "fetch.max.wait.ms": "20"}
    return {"topic": uuid4().hex, "properties": settings}


async def test_records_come_back_with_their_keys_headers_and_times(workspace, topic):
    records = [
        {"key": 7, "value": {"n": 1}, "headers": {"kind": "a"}, "timestamp": "2024-01-31T09:00:00Z", "partition": 2},
        {"key": 8, "value": "other", "headers": [{"kind": "b"}]},
    ]
    sent = await outputs(
        workspace, "kafka.Produce", from_=records, keySerializer="LONG", valueSerializer="JSON", **topic
    )
    reading = {"keyDeserializer": "LONG", "valueDeserializer": "JSON", "headerFilters": {"kind": "a"}}
    got = await outputs(workspace, "kafka.Consume", **reading, **topic, **QUICK)

    assert (sent["messagesCount"], got["messagesCount"]) == (2, 1)
    assert stored_rows(workspace, got["uri"]) == [
        {
            "key": 7,
            "value": {"n": 1},
            "topic": topic["topic"],
            "headers": [{"kind": "a"}],
            "partition": 2,
            "timestamp": datetime(2024, 1, 31, 9, tzinfo=UTC),
            "offset": 0,
        }
    ]


async def test_a_group_moves_on_only_when_acknowledged(workspace, topic):
    await outputs(workspace, "kafka.Produce", from_=[{"value": n, "partition": 0} for n in range(3)], **topic)
    reading = {"groupId": uuid4().hex, "partitions": [0], "maxRecords": 2, **topic, **QUICK}

    def values(got):
        return [row["value"] for row in stored_rows(workspace, got["uri"])]

    assert values((await poll(workspace, "kafka.Trigger", **reading)).variables) == ["0", "1"]
    event = await poll(workspace, "kafka.Trigger", **reading)
    await event.acknowledge()
    assert values(event.variables) == ["0", "1"]
    assert values(await outputs(workspace, "kafka.Consume", **reading)) == ["2"]


def committed(topic, group):
    """The mock cluster is slow to let a second member into a group, so its place is read from outside."""
    kafka = find_module("confluent_kafka")
    consumer = kafka.Consumer({"bootstrap.servers": topic["properties"]["bootstrap.servers"], "group.id": group})
    return consumer.committed([kafka.TopicPartition(topic["topic"], 0)], 30)[0].offset


async def test_a_new_group_marks_its_start_and_a_realtime_trigger_commits_each_record(workspace, topic):
    sending, group = {"transactional": False, **topic}, uuid4().hex
    await outputs(workspace, "kafka.Produce", from_={"value": "before", "partition": 0}, **sending)
    async with listening(workspace, "kafka.RealtimeTrigger", groupId=group, **topic) as next_event:
        first = asyncio.ensure_future(next_event())
        await asyncio.to_thread(wait_until, lambda: committed(topic, group) == 1)
        await outputs(workspace, "kafka.Produce", from_=[{"value": n, "partition": 0} for n in "ab"], **sending)
        await (await first).acknowledge()
        second = await next_event()

    assert (first.result().variables["value"], second.variables["value"], committed(topic, group)) == ("a", "b", 2)


async def test_faults_name_the_broker_or_the_record(workspace, topic):
    nowhere = f"127.0.0.1:{free_port()}"
    jaas = 'org.apache.kafka.common.security.plain.PlainLoginModule required username="u" password="kafka-s3cret";'
    login = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN", "sasl.jaas.config": jaas}
    refused = await failure(workspace, "kafka.Consume", topic="t", properties={"bootstrap.servers": nowhere, **login})

    assert refused.startswith(f"Kafka at {nowhere}: ")
    assert "Connection refused" in refused
    assert 'record 2 has no "key"' in await failure(
        workspace, "kafka.Produce", from_=[{"value": 1}, {"name": "x"}], **topic
    )


async def test_a_batch_ends_on_a_topic_that_never_falls_silent(workspace, topic):
    producer = find_module("confluent_kafka").Producer({"bootstrap.servers": topic["properties"]["bootstrap.servers"]})
    producer.produce(topic["topic"], b"")
    producer.flush(30)
    consuming = asyncio.ensure_future(outputs(workspace, "kafka.Consume", valueDeserializer="JSON", **topic, **QUICK))
    async with asyncio.timeout(30):
        while not consuming.done():
            producer.produce(topic["topic"], b"1")
            await asyncio.sleep(0.02)

    assert {row["value"] for row in stored_rows(workspace, consuming.result()["uri"])} == {None, 1}


async def test_a_group_moves_past_what_its_filter_leaves_out_but_not_past_a_bad_record(workspace, topic):
    records = [{"value": "text", "partition": 0, "headers": {"kind": kind}} for kind in "aab"]
    await outputs(workspace, "kafka.Produce", from_=records, **topic)
    reading = {"groupId": uuid4().hex, "partitions": [0], "headerFilters": {"kind": "b"}, **topic, **QUICK}

    assert "not JSON" in await failure(workspace, "kafka.Consume", valueDeserializer="JSON", **reading)
    assert committed(topic, reading["groupId"]) == 2


async def test_a_topic_that_does_not_exist_yet_is_an_empty_batch(workspace, topic):
    reading = {"groupId": uuid4().hex, "topicPattern": "later.*", "properties": topic["properties"], **QUICK}

    assert await poll(workspace, "kafka.Trigger", **reading) is None
