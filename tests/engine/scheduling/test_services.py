"""Real triggers under the scheduler: each thing that arrives starts one execution, which can read it."""

from uuid import uuid4

import pytest

from engine.scheduling.board import Board
from tests.services.aws import S3Bucket
from tests.services.gcp import GcsBucket
from tests.services.harness import find_module
from tests.support.flows import flow, returns, task
from tests.support.serving import executions_of, scheduling
from tests.support.workspace import eventually

OFTEN = {"interval": "PT0.1S"}


async def assert_each_arrival_fires_once(workspace, kind, properties, reads, send):
    workspace.save_flow(
        flow(returns("read", reads), triggers=[task("watch", f"io.kestra.plugin.{kind}", **properties)])
    )

    def passed():
        assert Board(workspace).triggers()[0].error is None
        return [each for each in executions_of(workspace) if each.ended]

    for count, word in enumerate(("first", "second"), 1):  # with a restart between them
        send(word)
        async with scheduling(workspace):
            await eventually(lambda count=count: len(passed()) >= count)

    assert [workspace.result(each.id).outputs_of("read")["value"] for each in passed()] == ["first", "second"]


async def test_local_files(workspace):
    await assert_each_arrival_fires_once(
        workspace,
        "fs.local.Trigger",
        {"from_": "in", "action": "MOVE", "moveDirectory": "done", **OFTEN},
        "{{ read(trigger.files[0].uri) }}",
        lambda word: workspace.write(f"in/{word}.txt", word),
    )
    assert sorted(path.name for path in (workspace.root / "done").iterdir()) == ["first.txt", "second.txt"]


async def test_postgresql_rows(workspace, postgres):
    postgres.query("CREATE TABLE inbox (word text)")
    login = {"url": postgres.url, "username": postgres.username, "password": postgres.password}
    await assert_each_arrival_fires_once(
        workspace,
        "jdbc.postgresql.Trigger",
        {"sql": "SELECT word FROM inbox", "afterSQL": "DELETE FROM inbox", "fetchType": "FETCH", **login, **OFTEN},
        "{{ trigger.rows[0].word }}",
        lambda word: postgres.query("INSERT INTO inbox VALUES (%s)", [word]),
    )


async def test_s3_objects_that_stay_where_they_are(workspace, aws):
    bucket = S3Bucket(aws)
    await assert_each_arrival_fires_once(
        workspace,
        "aws.s3.Trigger",
        {"bucket": bucket.name, "action": "NONE", **OFTEN},
        "{{ read(trigger.objects[0].uri) }}",
        lambda word: bucket.put(word, word),
    )


async def test_gcs_objects(workspace, gcs):
    bucket = GcsBucket(gcs)
    await assert_each_arrival_fires_once(
        workspace,
        "gcp.gcs.Trigger",
        {"from_": f"gs://{bucket.name}/", "action": "DELETE", **OFTEN},
        "{{ read(trigger.blobs[0].uri) }}",
        lambda word: bucket.put(word, word),
    )
    assert bucket.contents() == {}


@pytest.mark.parametrize(
    ("kind", "properties", "reads"),
    [
        ("Trigger", {"maxRecords": 1, **OFTEN}, """{{ read(trigger.uri) | trim | replace({'"': ''}) }}"""),
        ("RealtimeTrigger", {"waitTime": "PT1S"}, "{{ trigger.data }}"),
    ],
)
async def test_sqs_messages(workspace, aws, kind, properties, reads):
    sqs = aws.client("sqs")
    queue = sqs.create_queue(QueueName=uuid4().hex, Attributes={"VisibilityTimeout": "2"})["QueueUrl"]
    await assert_each_arrival_fires_once(
        workspace,
        f"aws.sqs.{kind}",
        {"queueUrl": queue, **properties},
        reads,
        lambda word: sqs.send_message(QueueUrl=queue, MessageBody=word),
    )


async def test_kafka_records(workspace, kafka_address):
    topic, broker = uuid4().hex, {"bootstrap.servers": kafka_address}
    producer = find_module("confluent_kafka").Producer(broker)
    settings = broker | {"auto.offset.reset": "earliest", "session.timeout.ms": "6000", "heartbeat.interval.ms": "200"}
    await assert_each_arrival_fires_once(
        workspace,
        "kafka.RealtimeTrigger",
        {"topic": topic, "groupId": topic, "properties": settings},
        "{{ trigger.value }}",
        lambda word: (producer.produce(topic, word), producer.flush()),
    )
