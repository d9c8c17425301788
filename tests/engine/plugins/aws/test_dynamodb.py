from uuid import uuid4

import pytest

from tests.support.tasks import failure, outputs, stored_rows


@pytest.fixture
def table(aws):
    name, keys = f"t{uuid4().hex}", {"id": "HASH", "part": "RANGE"}
    aws.client("dynamodb").create_table(
        TableName=name,
        KeySchema=[{"AttributeName": key, "KeyType": kind} for key, kind in keys.items()],
        AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in keys],
        BillingMode="PAY_PER_REQUEST",
    )
    return name


async def test_an_item_is_put_read_and_deleted(workspace, table):
    key = {"id": "a", "part": 1}
    item = {**key, "off": False, "tags": ["x"], "mixed": [1, {"k": "v"}], "none": []}
    await outputs(workspace, "aws.dynamodb.PutItem", tableName=table, item=item)

    got = await outputs(workspace, "aws.dynamodb.GetItem", tableName=table, key=key)
    assert got["row"] == item | {"part": "1", "mixed": ["1", {"k": "v"}]}
    await outputs(workspace, "aws.dynamodb.DeleteItem", tableName=table, key=key)
    assert await outputs(workspace, "aws.dynamodb.GetItem", tableName=table, key=key) == {"row": {}}


async def test_scans_and_queries_follow_their_pages(workspace, aws, table):
    client = aws.client("dynamodb")
    for number in range(7):  # three fill a page
        item = {"id": {"S": "a"}, "part": {"S": str(number)}, "n": {"N": str(number)}, "bulk": {"S": "x" * 300_000}}
        client.put_item(TableName=table, Item=item)
    last = {"filterExpression": "part = :part", "expressionAttributeValues": {":part": 6}, "fetchType": "FETCH_ONE"}
    two = {"keyConditionExpression": "id = :id", "expressionAttributeValues": {":id": "a"}, "limit": 2}

    scanned = await outputs(workspace, "aws.dynamodb.Scan", tableName=table)
    assert [row["n"] for row in stored_rows(workspace, scanned["uri"])] == [*range(7)]
    assert (await outputs(workspace, "aws.dynamodb.Scan", tableName=table, limit=1, **last))["row"]["n"] == 6
    assert (await outputs(workspace, "aws.dynamodb.Query", tableName=table, fetchType="FETCH", **two))["size"] == 2


async def test_a_missing_table_is_named(workspace, aws):
    assert (await failure(workspace, "aws.dynamodb.Scan", tableName="absent")).startswith("DynamoDB table absent: ")


async def test_a_scan_without_a_filter_sends_no_values(workspace, aws, http_server):
    http_server.reply("/", json={"Items": []})
    scan = {"tableName": "table", "endpointOverride": http_server.url, "expressionAttributeValues": {":id": "a"}}

    assert (await outputs(workspace, "aws.dynamodb.Scan", **scan))["size"] == 0
    assert http_server.requests[0].json == {"TableName": "table"}
