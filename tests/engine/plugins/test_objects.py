"""What every object store promises, run against each."""

from typing import Any, NamedTuple

import pytest

from tests.services.aws import S3Bucket
from tests.services.gcp import GcsBucket
from tests.support.tasks import as_data, failure, outputs, run_task, trigger


class Store(NamedTuple):
    """A bucket, and the properties that choose its folder `in/` and move objects to `done/`."""

    package: str
    bucket: Any
    choice: dict
    move: dict
    listed_as: str = "objects"
    name: str = "key"
    pattern: str = "regexp"

    def names(self, variables):
        return sorted(each[self.name] for each in variables[self.listed_as])


@pytest.fixture(params=["aws.s3", "minio", "gcp.gcs", "azure.storage.blob"])
def store(request):
    package, fixture = request.param, request.getfixturevalue
    if package == "gcp.gcs":
        bucket = GcsBucket(fixture("gcs"))
        choice = {"from": f"gs://{bucket.name}/in/", "listingType": "RECURSIVE"}
        return Store(package, bucket, choice, {"moveDirectory": f"gs://{bucket.name}/done"}, "blobs", "name", "regExp")
    if package == "azure.storage.blob":
        bucket = fixture("azure_container")
        choice = {"connectionString": bucket.connection_string, "container": bucket.name, "prefix": "in/"}
        return Store(package, bucket, choice, {"moveTo": {"container": bucket.name, "name": "done/"}}, "blobs", "name")
    server = fixture("aws" if package == "aws.s3" else "seaweedfs")
    bucket, endpoint = S3Bucket(server), {"endpointOverride" if package == "aws.s3" else "endpoint": server.url}
    choice = {"bucket": bucket.name, "prefix": "in/", "filter": "FILES", **server.login, **endpoint}
    return Store(package, bucket, choice, {"moveTo": {"key": "done/"}})


def fill(store, *keys):
    for key in keys:
        store.bucket.put(key, key.encode())


async def test_list_and_delete_list_take_what_matches(workspace, store):
    fill(store, "in/a.csv", "in/b.csv", "in/c.txt", "out/d.csv")
    choice = store.choice | {store.pattern: r".*\.csv"}

    assert store.names(await outputs(workspace, f"{store.package}.List", **choice)) == ["in/a.csv", "in/b.csv"]
    limited = await run_task(workspace, f"{store.package}.List", maxFiles=1, **choice)
    assert (len(store.names(limited.outputs_of("task"))), len(limited.log(level="WARN"))) == (1, 1)
    assert await outputs(workspace, f"{store.package}.DeleteList", **choice) == {"count": 2, "size": 16}
    assert set(store.bucket.contents()) == {"in/c.txt", "out/d.csv"}
    assert "nothing to delete" in await failure(workspace, f"{store.package}.DeleteList", errorOnEmpty=True, **choice)


async def test_downloads_moves_objects_but_never_one_over_another(workspace, store):
    fill(store, "in/a.csv", "in/b c.csv", "in/deep/a.csv")
    got = await outputs(workspace, f"{store.package}.Downloads", action="MOVE", **store.choice, **store.move)

    assert {key: workspace.path_of(uri).read_text() for key, uri in got["outputFiles"].items()} == {
        key: key for key in ("in/a.csv", "in/b c.csv", "in/deep/a.csv")
    }
    assert store.bucket.contents() == {
        "done/a.csv": b"in/a.csv",
        "done/b c.csv": b"in/b c.csv",
        "in/deep/a.csv": b"in/deep/a.csv",
    }


async def test_the_trigger_deletes_only_when_acknowledged_and_only_what_it_downloaded(workspace, store):
    fill(store, "in/a", "in/b")
    async with trigger(workspace, f"{store.package}.Trigger", action="DELETE", **store.choice) as (watcher, context):
        event = as_data(await watcher.poll(context))
        assert store.names(event.variables) == sorted(store.bucket.contents()) == ["in/a", "in/b"]
        store.bucket.put("in/b", b"newer")
        await event.acknowledge()
        assert store.bucket.contents() == {"in/b": b"newer"}

        fill(store, "in/a")  # the same content again
        again = as_data(await watcher.poll(context)).variables[store.listed_as]
    assert [(each["changeType"], workspace.path_of(each["uri"]).read_text()) for each in again] == [
        ("CREATE", "in/a"),
        ("UPDATE", "newer"),
    ]


@pytest.mark.parametrize("store", ["aws.s3"], indirect=True)
async def test_the_trigger_works_through_objects_that_stay_and_fires_once_for_each(workspace, store):
    fill(store, "in/a", "in/b", "in/c")
    async with trigger(workspace, "aws.s3.Trigger", maxKeys=2, on="CREATE", **store.choice) as (watcher, context):
        batches = [store.names((await watcher.poll(context)).variables) for _ in range(2)]
        store.bucket.put("in/a", b"changed")

        assert batches == [["in/a", "in/b"], ["in/c"]]
        assert await watcher.poll(context) is None


@pytest.mark.parametrize("store", ["aws.s3"], indirect=True)
async def test_a_move_with_no_destination_is_refused(workspace, store):
    fill(store, "in/a")

    assert "needs a place" in await failure(workspace, "aws.s3.Downloads", action="MOVE", **store.choice)
