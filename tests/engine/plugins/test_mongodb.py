from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pytest

from tests.services.harness import find_module, free_port
from tests.support.data import put_rows
from tests.support.tasks import failure, outputs, poll, stored_rows

ID = "60930c39a982931c20ef6cd6"


@pytest.fixture
def place(mongodb_uri, collection):
    return {"connection": {"uri": mongodb_uri}, "database": "test", "collection": collection.name}


async def test_documents_are_inserted_updated_found_and_deleted(workspace, place, collection):
    document = {"_id": {"$oid": ID}, "n": 1, "at": {"$date": "2024-01-31T09:00:00Z"}, "note": "it's a: /b/"}
    assert (await outputs(workspace, "mongodb.InsertOne", document=document, **place))["insertedId"] == ID
    collection.insert_many([{"n": 2}, {"n": 3}])
    change = {"filter": {"n": {"$gt": 1}}, "document": '{"$inc": {"n": 10}}', "operation": "UPDATE_MANY"}

    assert (await outputs(workspace, "mongodb.Update", **change, **place))["modifiedCount"] == 2
    found = await outputs(workspace, "mongodb.Find", sort={"n": -1}, skip=1, limit=1, projection={"_id": 0}, **place)
    assert found == {"rows": [{"n": 12}], "size": 1}
    shell = f"{{ _id: ObjectId('{ID}'), at: {{$lt: ISODate(\"2025-01-01T00:00:00Z\")}}, 'note': /^IT/i }}"
    assert (await outputs(workspace, "mongodb.Find", filter=shell, **place))["rows"] == [
        document | {"_id": ID, "at": "2024-01-31T09:00:00Z"}
    ]
    assert (await outputs(workspace, "mongodb.Delete", filter={"n": {"$gt": 1}}, **place))["deletedCount"] == 1


async def test_a_filter_that_renders_to_nothing_deletes_nothing(workspace, place, collection):
    collection.insert_one({"n": 1})

    assert "not a document" in await failure(
        workspace, "mongodb.Delete", filter="{{ '' }}", operation="DELETE_MANY", **place
    )
    assert collection.count_documents({}) == 1


async def test_a_file_is_loaded_and_aggregated_with_exact_decimals(workspace, place, collection):
    rows = [{"price": Decimal("0.1"), "day": date(2024, 1, 31)}] * 3
    loaded = await outputs(workspace, "mongodb.Load", from_=put_rows(workspace, rows), chunk=2, **place)
    pipeline = [{"$group": {"_id": "$day", "sum": {"$sum": "$price"}}}]
    got = await outputs(workspace, "mongodb.Aggregate", pipeline=pipeline, store="STORE", **place)

    assert loaded["insertedCount"] == 3
    assert stored_rows(workspace, got["uri"]) == [{"_id": datetime(2024, 1, 31, tzinfo=UTC), "sum": Decimal("0.3")}]


async def test_a_failed_load_leaves_the_collection_as_it_was(workspace, place, collection):
    collection.insert_one({"_id": 3, "mine": True})
    file = put_rows(workspace, [{"_id": n} for n in range(6)])

    assert "duplicate key" in await failure(workspace, "mongodb.Load", from_=file, chunk=2, **place)
    assert list(collection.find()) == [{"_id": 3, "mine": True}]


async def test_the_trigger_fires_when_documents_match(workspace, place, collection):
    assert await poll(workspace, "mongodb.Trigger", **place) is None
    await outputs(workspace, "mongodb.Load", from_=put_rows(workspace, [{"ref": ID, "n": 1}]), idKey="ref", **place)
    assert (await poll(workspace, "mongodb.Trigger", **place)).variables["rows"] == [{"_id": ID, "n": 1}]


async def test_faults_name_the_cause_and_no_password(workspace, place, mongodb_uri):
    port = free_port()
    for uri, cause in (
        (mongodb_uri.replace("://", "://user:wr0ng@"), "Authentication failed"),
        (f"mongodb://user:wr0ng@127.0.0.1:{port}/?serverSelectionTimeoutMS=300", f"127.0.0.1:{port}"),
        ("mongodb://user:wr0ng/@127.0.0.1", "not a MongoDB address"),
    ):
        message = await failure(workspace, "mongodb.Find", **place | {"connection": {"uri": uri}})
        assert cause in message
        assert "wr0ng" not in message


@pytest.mark.parametrize("store", [False, True])
async def test_every_type_of_bson_can_be_read(workspace, place, collection, store):
    bson, key = find_module("bson"), "00000000-0000-4000-8000-000000000001"
    collection.insert_one(
        {
            "_id": bson.Int64(1),
            "owner": bson.DBRef("users", bson.ObjectId(ID)),
            "key": bson.Binary(UUID(key).bytes, 4),
            "never": bson.DatetimeMS(2**62),
            "least": bson.MinKey(),
            "code": bson.Code("f()"),
        }
    )

    found = await outputs(workspace, "mongodb.Find", store=store, **place)

    assert (stored_rows(workspace, found["uri"]) if store else found["rows"]) == [
        {
            "_id": 1,
            "owner": {"$ref": "users", "$id": ID},
            "key": key,
            "never": 2**62,
            "least": {"$minKey": 1},
            "code": "f()",
        }
    ]
