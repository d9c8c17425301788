"""DocumentDB, SurrealDB and Algolia."""

import pytest

from tests.services.http_server import Canned
from tests.support.tasks import failure, outputs

ONE = {"n": 1}
CHANGED = {"matchedCount": 2, "modifiedCount": 1}
FOUND = ({"documents": [ONE]}, {"rows": [ONE], "size": 1})
INSERTED = {"insertedId": "a", "insertedIds": ["a"], "insertedCount": 1}


@pytest.mark.parametrize(
    ("kind", "properties", "action", "sent", "answer", "expected"),
    [
        ("Read", {"filter": ONE, "limit": 1}, "find", {"filter": ONE, "limit": 1}, *FOUND),
        ("Read", {"aggregationPipeline": [ONE]}, "aggregate", {"pipeline": [ONE]}, *FOUND),
        ("Insert", {"document": ONE}, "insertOne", {"document": ONE}, {"insertedId": "a"}, INSERTED),
        ("Insert", {"documents": [ONE]}, "insertMany", {"documents": [ONE]}, {"insertedIds": ["a"]}, INSERTED),
        ("Update", {"update": ONE, "updateMany": True}, "updateMany", {"update": ONE}, CHANGED, CHANGED),
        ("Delete", {"filter": {"n": None}}, "deleteOne", {"filter": {"n": None}}, *[{"deletedCount": 1}] * 2),
    ],
)
async def test_documentdb_sends_its_action(workspace, apis, kind, properties, action, sent, answer, expected):
    apis.reply(f"/data/v1/action/{action}", json=answer)
    place, login = {"database": "d", "collection": "c"}, {"host": apis.url, "username": "u", "password": "p"}

    assert await outputs(workspace, f"documentdb.{kind}", **place, **login, **properties) == expected
    assert (apis.requests[0].json, apis.requests[0].headers["Authorization"]) == (place | sent, "Basic dTpw")


async def test_surrealdb_gives_the_rows_of_all_statements_or_the_one_that_failed(workspace, apis):
    done = [{"status": "OK", "result": result} for result in ([ONE], None, ONE)]
    apis.replies("/rpc", Canned(json={"result": done}), Canned(json={"result": [{"status": "ERR", "result": "no"}]}))
    query = {"host": apis.host, "port": apis.port, "namespace": "n", "database": "d", "query": "RETURN $a"}

    got = await outputs(workspace, "surrealdb.Query", parameters={"a": "b"}, fetchType="FETCH", **query)

    assert got == {"rows": [ONE, ONE], "size": 2}
    assert (apis.requests[0].json["params"], apis.requests[0].headers["Surreal-DB"]) == (["RETURN $a", {"a": "b"}], "d")
    assert await failure(workspace, "surrealdb.Query", **query) == "SurrealDB: statement 1: no"


async def test_algolia_takes_a_batch_of_records(workspace, apis):
    apis.reply("/algolia/1/indexes/shop/batch", json=(result := {"taskID": 1, "objectIDs": ["a"]}))
    batch = {"apiKey": "k", "indexName": "shop", "objects": [ONE]}

    assert await outputs(workspace, "algolia.Index", applicationId="APP", **batch) == {"result": result}
    assert apis.requests[0].json == {"requests": [{"action": "addObject", "body": ONE}]}
    assert "letters and digits" in await failure(workspace, "algolia.Index", applicationId="a/b", **batch)
