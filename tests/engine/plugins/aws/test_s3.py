from base64 import b64encode
from hashlib import sha256
from uuid import uuid4

import pytest

from engine.plugins.aws.s3 import store
from tests.services.aws import Aws, S3Bucket
from tests.services.harness import free_port
from tests.services.http_server import Canned
from tests.support.tasks import failure, outputs


@pytest.fixture(params=["aws.s3", "minio"])
def server(request):
    """The package, the server, and the properties that log in to it."""
    if request.param == "aws.s3":
        return "aws.s3", request.getfixturevalue("aws"), {}
    weed = request.getfixturevalue("seaweedfs")
    return "minio", weed, {"endpoint": weed.url, **weed.login}


async def test_an_object_is_uploaded_moved_downloaded_and_deleted(workspace, server):
    (package, service, login), name = server, f"b{uuid4().hex}"
    await outputs(workspace, f"{package}.CreateBucket", bucket=name, **login)
    assert service.client("s3").head_bucket(Bucket=name)
    bucket, file = S3Bucket(service), workspace.put("héllo")
    inside = {"bucket": bucket.name, **login}

    sent = await outputs(workspace, f"{package}.Upload", from_=file, key="a b/é.txt", metadata={"k": "v"}, **inside)
    move = {"from": {"bucket": bucket.name, "key": "a b/é.txt"}, "to": {"key": "moved.txt"}, "delete": True}
    moved = await outputs(workspace, f"{package}.Copy", **move, **login)
    got = await outputs(workspace, f"{package}.Download", key="moved.txt", **inside)

    assert sent["eTag"].strip('"') == moved["eTag"].strip('"')
    assert bucket.client.head_object(Bucket=bucket.name, Key="moved.txt")["Metadata"] == {"k": "v"}
    assert (workspace.path_of(got["uri"]).read_text(), got["contentLength"]) == ("héllo", 6)
    await outputs(workspace, f"{package}.Delete", key="moved.txt", **inside)
    assert bucket.contents() == {}


async def test_several_files_go_under_the_key_and_come_back_by_prefix(workspace, aws):
    bucket, files = S3Bucket(aws), {"a.txt": workspace.put("a"), "b/c.txt": workspace.put("cc")}
    sent = await outputs(workspace, "aws.s3.Upload", bucket=bucket.name, key="out/", from_=files)
    got = await outputs(workspace, "aws.s3.Download", bucket=bucket.name, prefix="out/b")

    assert bucket.contents() == {"out/a.txt": b"a", "out/b/c.txt": b"cc"}
    assert sent["files"]["b/c.txt"]["contentLength"] == got["files"]["out/b/c.txt"]["contentLength"] == 2
    assert "same name" in await failure(
        workspace, "aws.s3.Upload", bucket=bucket.name, key="k", from_=[*files.values()]
    )


async def test_a_large_object_is_uploaded_and_copied_in_parts(workspace, seaweedfs, monkeypatch):
    monkeypatch.setattr(store, "_IN_PARTS_FROM", 1)
    monkeypatch.setattr(store, "_LARGEST_SINGLE_COPY", 1)
    bucket, content = S3Bucket(seaweedfs.serve(workspace)), bytes(range(256)) * 40_000
    sent = await outputs(workspace, "aws.s3.Upload", bucket=bucket.name, key="big", from_=workspace.put(content))
    await outputs(workspace, "aws.s3.Copy", from_={"bucket": bucket.name, "key": "big"}, to={"key": "copy"})

    assert sent["eTag"].strip('"').endswith("-2")
    assert bucket.contents() == {"big": content, "copy": content}


async def test_an_upload_carries_its_settings(workspace, aws):
    bucket, checksum = S3Bucket(aws), b64encode(sha256(b"x").digest()).decode()
    settings = {"storageClass": "STANDARD_IA", "serverSideEncryption": "AWS_KMS", "tagging": {"a b": "c=d"}}
    settings |= {"contentType": "text/csv", "checksumAlgorithm": "SHA256", "checksum": checksum}
    await outputs(workspace, "aws.s3.Upload", bucket=bucket.name, key="k", from_=workspace.put("x"), **settings)
    got = await outputs(workspace, "aws.s3.Download", bucket=bucket.name, key="k", validateChecksum=True)

    head = bucket.client.head_object(Bucket=bucket.name, Key="k")
    assert (head["StorageClass"], head["ServerSideEncryption"]) == ("STANDARD_IA", "aws:kms")
    assert bucket.client.get_object_tagging(Bucket=bucket.name, Key="k")["TagSet"] == [{"Key": "a b", "Value": "c=d"}]
    assert (got["contentType"], got["checksumValue"]) == ("text/csv", checksum)


async def test_a_list_follows_its_pages_to_the_end(workspace, http_server):
    def page(asked):
        start = int(asked.query.get("continuation-token", ["0"])[0])
        keys = "".join(f"<Contents><Key>{n}</Key><Size>1</Size></Contents>" for n in range(start, start + 1000))
        more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{start + 1000}</NextContinuationToken>"
        return Canned(f"<ListBucketResult>{keys}{more if start < 2000 else ''}</ListBucketResult>")

    Aws(http_server.handle("*", page)).serve(workspace)

    listed = await outputs(workspace, "aws.s3.List", bucket="many")
    assert [each["key"] for each in listed["objects"]] == [str(n) for n in range(3000)]


async def test_a_role_is_assumed_and_a_bucket_made_in_its_region(workspace, aws):
    role, name = "arn:aws:iam::111122223333:role/other", f"b{uuid4().hex}"
    await outputs(workspace, "aws.s3.CreateBucket", bucket=name, region="eu-west-1", stsRoleArn=role)

    assert aws.client("s3").get_bucket_location(Bucket=name)["LocationConstraint"] == "eu-west-1"
    assert name not in [each["Name"] for each in aws.client("s3").list_buckets()["Buckets"]]  # it is the role's


async def test_faults_name_the_target_and_the_cause(workspace, aws, seaweedfs):
    nowhere = f"127.0.0.1:{free_port()}"
    wrong = {"endpointOverride": seaweedfs.url, **seaweedfs.login, "secretKeyId": "wrong-secret"}

    assert await failure(workspace, "aws.s3.Download", bucket="absent", key="k") == (
        "s3://absent/k: The specified bucket does not exist (NoSuchBucket)"
    )
    assert "SignatureDoesNotMatch" in await failure(workspace, "aws.s3.List", bucket="any", **wrong)
    assert await failure(workspace, "aws.s3.List", bucket="any", endpointOverride=f"http://{nowhere}") == (
        f"s3://any/: cannot reach {nowhere}: Connection refused"
    )
