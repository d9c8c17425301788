"""Kestra's blueprints for clouds, queues and document stores, changed only in their addresses and credentials."""

import json
from io import BytesIO
from uuid import uuid4
from zipfile import ZipFile

import pytest

from tests.services.aws import S3Bucket
from tests.services.gcp import PROJECT
from tests.services.harness import find_module
from tests.support.shared_flows import set_secrets
from tests.support.tasks import outputs, stored_rows

POWER_PLANTS = "https://wri-dataportal-prod.s3.amazonaws.com/manual/global_power_plant_database_v_1_3.zip"
DATASETS = "https://huggingface.co/datasets/kestra/datasets"


@pytest.fixture
def aws(aws, workspace):
    set_secrets(workspace, AWS_ACCESS_KEY_ID=aws.key, AWS_SECRET_ACCESS_KEY=aws.secret, AWS_DEFAULT_REGION=aws.region)
    return aws


@pytest.fixture
def power_plants(http_server):
    names = ("global_power_plant_database.csv", "RELEASE_NOTES.txt")
    with ZipFile(content := BytesIO(), "w") as archive:
        for name in (*names, "Estimating_Power_Plant_Generation_in_the_Global_Power_Plant_Database.pdf"):
            archive.writestr(name, name[-3:])
    return {POWER_PLANTS: http_server.reply("/plants.zip", content.getvalue())}


async def test_upload_to_s3(run, aws, power_plants):
    bucket = S3Bucket(aws)
    await run("upload-to-s3", power_plants, inputs={"bucket": bucket.name})

    assert [*bucket.contents().values()] == [b"csv"]


async def test_s3_parallel_uploads_and_s3_map_over_objects(run, aws, power_plants):
    bucket = S3Bucket(aws)
    await run("s3-parallel-uploads", power_plants, inputs={"bucket": bucket.name})
    execution = await run("s3-map-over-objects", inputs={"bucket": bucket.name})

    assert sorted(bucket.contents().values()) == [b"csv", b"pdf", b"txt"]
    assert sorted(execution.log("filename")) == [f"Filename {key} with size 3" for key in sorted(bucket.contents())]


async def test_s3_trigger(workspace, run, aws):
    (bucket := S3Bucket(aws, "declarative-orchestration")).put("demo/a.csv", b"a")
    execution = await run("s3-trigger", polled=True)

    assert workspace.path_of(execution.outputs_of("s3_object")["value"]).read_text() == "a"
    assert bucket.contents() == {"archive/demo/a.csv": b"a"}


async def test_react_to_sqs_trigger(run, aws):
    queue = (sqs := aws.client("sqs")).create_queue(QueueName=uuid4().hex)["QueueUrl"]
    sqs.send_message(QueueUrl=queue, MessageBody="hello")
    address = {"https://sqs.eu-central-1.amazonaws.com/123456789/kestra": queue}

    assert (await run("react-to-sqs-trigger", address, polled=True)).log("print_message", "INFO") == ['"hello"']


async def test_scan_dynamodb_table(run, aws):
    client = aws.client("dynamodb")
    key = {"KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}], "BillingMode": "PAY_PER_REQUEST"}
    client.create_table(TableName="demo", AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}], **key)
    client.put_item(TableName="demo", Item={"id": {"S": "one"}})

    assert (await run("scan-dynamodb-table")).log("process_data", "INFO") == ["[{id:one}]"]


async def test_aws_event_bridge(run, aws, http_server):
    event = {"source": "app", "eventBusName": "default", "detailType": "sign-in", "detail": {"user": 1}}
    http_server.reply("/raw/main/json/app_events.json", json=[event] * 12)

    assert (await run("aws-event-bridge", {DATASETS: http_server.url})).outputs_of("send_events_json")[
        "entryCount"
    ] == 12


async def test_aws_kinesis_json(run, aws, http_server):
    aws.client("kinesis").create_stream(StreamName="kestra", ShardCount=1)
    http_server.reply("/resolve/main/json/user_events.json", json=[{"data": "sign-in", "partitionKey": "user"}] * 3)

    assert (await run("aws-kinesis-json", {DATASETS: http_server.url})).outputs_of("put_records")["recordCount"] == 3


async def test_load_pokemon(run, http_server, mongodb_uri):
    http_server.reply("/api/v2/pokemon/psyduck", json={"name": "psyduck", "sprite": "https://a/b: c"})
    await run(
        "load-pokemon", {"https://pokeapi.co": http_server.url, "mongodb://host.docker.internal:27017/": mongodb_uri}
    )

    with find_module("pymongo").MongoClient(mongodb_uri) as client:
        assert [*client.local.pokemon.find({}, {"_id": 0})] == [{"name": "psyduck", "sprite": "https://a/b: c"}]


async def test_redis_list(run, redis, redis_url):
    await run("redis-list", {"redis://host.docker.internal:6379/0": redis_url})

    assert redis.lrange("favorite_plugins", 0, -1) == ["aws", "gcp", "duckdb", "redis"]


async def test_redis_key_value_store(run, redis, redis_url):
    execution = await run("redis-key-value-store", {"redis://host.docker.internal:6379/0": redis_url})

    assert execution.outputs_of("get")["data"] == json.loads(redis.get("johndoe")) == execution.inputs["value"]


async def test_produce_kafka_message(workspace, run, http_server, kafka_address):
    addresses = {
        "https://dummyjson.com/products": http_server.reply("/", "goods"),
        "my.kafka.k8s.com:9094": kafka_address,
    }
    await run("produce-kafka-message", addresses)

    reading = {"topic": "mytopic", "properties": {"bootstrap.servers": kafka_address}, "valueDeserializer": "JSON"}
    (record,) = stored_rows(workspace, (await outputs(workspace, "kafka.Consume", maxRecords=1, **reading))["uri"])
    assert (record["key"], record["value"], record["headers"]) == ("mykey", "goods", [{"x-header": "some value"}])


async def test_bigquery_pubsub_streaming_insert(workspace, run, bigquery, pubsub):
    set_secrets(workspace, GCP_PROJECT_ID=PROJECT, GCP_SERVICE_ACCOUNT="unread")
    bigquery.client.create_dataset("analytics", exists_ok=True)
    await outputs(workspace, "gcp.pubsub.Consume", topic="events", subscription="kestra-events-sub", maxRecords=1)
    messages = [{"data": {"n": n}, "attributes": {"kind": "click"}} for n in (1, 2)]
    await outputs(workspace, "gcp.pubsub.Publish", topic="events", from_=messages)
    await run("bigquery-pubsub-streaming-insert", polled=True)

    assert bigquery.query("SELECT data.n FROM analytics.pubsub_events_raw ORDER BY 1") == [(1,), (2,)]
    assert not pubsub.leased
