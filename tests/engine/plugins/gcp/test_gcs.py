import gzip
from uuid import uuid4

from engine.plugins.gcp.gcs import store
from tests.services.gcp import GcsBucket
from tests.services.harness import free_port
from tests.services.http_server import Canned
from tests.support.tasks import failure, outputs


async def test_a_bucket_is_created_once_and_deleted_with_its_objects(workspace, gcs):
    name = f"b{uuid4().hex}"

    assert (await outputs(workspace, "gcp.gcs.CreateBucket", name=name))["created"]
    assert not (await outputs(workspace, "gcp.gcs.CreateBucket", name=name, ifExists="SKIP"))["created"]
    assert "already exists" in await failure(workspace, "gcp.gcs.CreateBucket", name=name)
    GcsBucket(gcs, name).put("deep/a", b"a")
    await outputs(workspace, "gcp.gcs.DeleteBucket", name=name, force=True)
    assert gcs.lookup_bucket(name) is None


async def test_a_buckets_settings_are_sent(workspace, http_server):
    """The emulator forgets them."""
    workspace.environment["STORAGE_EMULATOR_HOST"] = http_server.handle(
        "*", lambda asked: Canned(status=404, json={}) if asked.method == "GET" else Canned(json=asked.json)
    )
    settings = {"name": "mine", "storageClass": "REGIONAL", "versioningEnabled": True, "labels": {"a": "b"}}
    made = await outputs(workspace, "gcp.gcs.CreateBucket", projectId="p", location="europe-west2", **settings)
    await outputs(
        workspace, "gcp.gcs.UpdateBucket", name="mine", iamConfiguration={"publicAccessPrevention": "ENFORCED"}
    )

    create, update = (asked for asked in http_server.requests if asked.method != "GET")
    assert create.query["project"] == ["p"]
    assert create.json == {
        "name": "mine",
        "location": "europe-west2",
        "storageClass": "REGIONAL",
        "versioning": {"enabled": True},
        "labels": {"a": "b"},
    }
    assert made["bucket"] == {"name": "mine", "uri": "gs://mine", "location": "europe-west2"}
    assert (update.method, update.json) == ("PATCH", {"iamConfiguration": {"publicAccessPrevention": "enforced"}})


async def test_an_object_is_uploaded_moved_downloaded_and_deleted(workspace, gcs):
    root = f"gs://{(bucket := GcsBucket(gcs)).name}"
    sent = await outputs(workspace, "gcp.gcs.Upload", from_=workspace.put("héllo"), to=f"{root}/a b/c.txt")
    moved = await outputs(workspace, "gcp.gcs.Copy", from_=sent["uri"], to=f"{root}/d/moved.txt", delete=True)
    got = await outputs(workspace, "gcp.gcs.Download", from_=moved["uri"])
    listed = await outputs(workspace, "gcp.gcs.List", from_=f"{root}/")

    assert (
        bucket.contents()
        == {"d/moved.txt": workspace.path_of(got["uri"]).read_bytes()}
        == {got["path"]: "héllo".encode()}
    )
    assert [(blob["name"], blob["directory"]) for blob in listed["blobs"]] == [("d/", True)]
    assert [(await outputs(workspace, "gcp.gcs.Delete", uri=moved["uri"]))["deleted"] for _ in range(2)] == [
        True,
        False,
    ]


async def test_a_large_file_is_uploaded_in_chunks(workspace, gcs, monkeypatch):
    monkeypatch.setattr(store, "_CHUNK", 4 << 20)
    bucket, content = GcsBucket(gcs), bytes(range(256)) * 36_000
    await outputs(workspace, "gcp.gcs.Upload", from_=workspace.put(content), to=f"gs://{bucket.name}/big")

    assert bucket.contents() == {"big": content}


async def test_faults_name_the_target_and_the_cause(workspace, gcs):
    bucket, file = GcsBucket(gcs), workspace.put("x")

    assert "was not uploaded" in await failure(
        workspace, "gcp.gcs.Upload", from_=file, to=f"gs://{bucket.name}/k", expectedMd5="no"
    )
    assert bucket.contents() == {}
    assert "write it like gs://" in await failure(workspace, "gcp.gcs.Upload", from_=file, to="bucket/k")
    assert (await failure(workspace, "gcp.gcs.Upload", from_=file, to="gs://absent/k")).startswith("gs://absent/k: ")
    assert await failure(workspace, "gcp.gcs.Download", from_="gs://absent/k") == "there is no object gs://absent/k"
    workspace.environment["STORAGE_EMULATOR_HOST"] = f"127.0.0.1:{free_port()}"
    assert await failure(workspace, "gcp.gcs.List", from_="gs://any/") == "gs://any/: Connection refused"


async def test_an_object_stored_with_gzip_encoding_arrives_as_it_was_stored(workspace, http_server):
    packed, details = gzip.compress(b"a,b"), {"name": "a.csv.gz", "bucket": "b", "contentEncoding": "gzip"}
    http_server.reply("/download/storage/v1/b/b/o/a.csv.gz", packed, headers={"Content-Encoding": "gzip"})
    workspace.environment["STORAGE_EMULATOR_HOST"] = http_server.reply("*", json=details)

    stored = await outputs(workspace, "gcp.gcs.Download", from_="gs://b/a.csv.gz")

    assert workspace.path_of(stored["uri"]).read_bytes() == packed
