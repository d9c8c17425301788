"""MinIO, and any other server that speaks S3."""

from collections.abc import Iterator
from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Model
from engine.plugins.aws.login import new_client, new_session
from engine.plugins.aws.s3 import shared
from engine.plugins.aws.s3.shared import InBucket, Key, S3Collecting, S3Listing, S3Service, VersionId
from engine.plugins.aws.s3.store import S3Store
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.objects import DeleteListTask, DownloadsTask, ListTask, ObjectTrigger, StoredObject, download
from engine.plugins.common.payloads import given
from engine.plugins.core.http.options import SslOptions


class MinioLogin(S3Service):
    """Without keys, requests are anonymous."""

    __slots__ = ()

    endpoint: Annotated[str, "The server's address."]
    ca_pem: Annotated[str | None, "The certificate of the authority to trust, in PEM."] = None
    client_pem: Annotated[str | None, "The client's certificate and key, in PEM.", CREDENTIAL] = None
    ssl: Annotated[SslOptions, "How to check the server's certificate."] = SslOptions()

    tested_with = "SeaweedFS, a compatible server"

    def open_store(self, context: RunContext) -> S3Store:
        from botocore import UNSIGNED

        def saved(pem: str) -> str:
            (path := context.temporary(".pem")).write_text(pem)
            return str(path)

        session, config = new_session(), given(client_cert=self.client_pem and saved(self.client_pem))
        if self.access_key_id and self.secret_key_id:
            session.set_credentials(self.access_key_id.strip(), self.secret_key_id.strip())
        else:
            config["signature_version"] = UNSIGNED
        verify = False if self.ssl.insecure_trust_all_certificates else self.ca_pem and saved(self.ca_pem)
        endpoint = self.endpoint if "://" in self.endpoint else f"https://{self.endpoint}"
        return S3Store(context, new_client(session, "s3", self.region or "us-east-1", endpoint, verify, **config))


class CreateBucket(MinioLogin, InBucket, RemoteTask, tag="io.kestra.plugin.minio.CreateBucket"):
    """Create a bucket."""

    object_lock_enabled_for_bucket: Annotated[bool | None, "Allow objects to be locked."] = None

    class Output(Model):
        bucket: Annotated[str, "The bucket."]

    def work(self, context: RunContext) -> Output:
        settings = given(ObjectLockEnabledForBucket=self.object_lock_enabled_for_bucket)
        self.open_store(context).client.create_bucket(Bucket=self.bucket, **settings)
        return self.Output(bucket=self.bucket)


class Upload(MinioLogin, shared.UploadTask, tag="io.kestra.plugin.minio.Upload"):
    """Upload one file or several. Large ones go in parts."""


class Download(MinioLogin, InBucket, RemoteTask, tag="io.kestra.plugin.minio.Download"):
    """Download one object."""

    key: Key
    version_id: VersionId = None

    class Output(Model):
        uri: Annotated[str, "The stored file."]
        content_length: Annotated[int, "Its size in bytes."]

    def work(self, context: RunContext) -> Output:
        store = self.open_store(context)
        store.reading = given(VersionId=self.version_id)
        details = download(context, store, StoredObject(self.bucket, self.key))
        return self.Output(uri=details["uri"], content_length=details["contentLength"])


class Copy(MinioLogin, shared.CopyTask, tag="io.kestra.plugin.minio.Copy"):
    """Copy or move an object, without downloading it."""

    obsolete = {"bucket": "from and to name their own buckets"}


class Delete(MinioLogin, InBucket, RemoteTask, tag="io.kestra.plugin.minio.Delete"):
    """Delete one object."""

    key: Key
    bypass_governance_retention: Annotated[bool | None, "Delete it despite a GOVERNANCE lock."] = None

    class Output(Model):
        bucket: Annotated[str, "The bucket."]
        key: Key

    def work(self, context: RunContext) -> Output:
        item = StoredObject(self.bucket, self.key)
        self.open_store(context).delete(item, BypassGovernanceRetention=self.bypass_governance_retention)
        return self.Output(bucket=self.bucket, key=self.key)


class List(MinioLogin, S3Listing, ListTask, tag="io.kestra.plugin.minio.List"):
    """List the objects of a bucket."""

    start_after: Annotated[str | None, "Only keys after this one."] = None
    recursive: Annotated[bool, "Look inside folders too."] = True

    unsupported = ("includeVersions",)
    Output = shared.Listed

    def candidates(self, store: Any) -> Iterator[StoredObject]:
        choice = {"Prefix": self.prefix, "StartAfter": self.start_after or self.marker}
        delimiter = self.delimiter or (None if self.recursive else "/")
        yield from store.objects(self.bucket, with_folders=True, Delimiter=delimiter, **choice)


class DeleteList(MinioLogin, S3Listing, DeleteListTask, tag="io.kestra.plugin.minio.DeleteList"):
    """Delete the objects that match."""


class Downloads(MinioLogin, S3Collecting, DownloadsTask, tag="io.kestra.plugin.minio.Downloads"):
    """Download the objects that match, and perhaps move or delete them."""

    Output = shared.Downloaded


class Trigger(MinioLogin, S3Collecting, ObjectTrigger, tag="io.kestra.plugin.minio.Trigger"):
    """Fire when objects appear or change, with a copy of each."""

    Output = shared.Listed
