"""The properties and work that the types of S3 and of MinIO have in common."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import field

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import POSITIVE, SAVED_WITHOUT, Model
from engine.plugins.aws.login import BotoService
from engine.plugins.aws.s3.store import S3Object, S3Store
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.objects import (
    Collecting,
    Filter,
    Listing,
    OutputFiles,
    StoredObject,
    files_to_upload,
    fits,
    in_parallel,
)
from engine.plugins.common.payloads import given

Key = Annotated[str, "The object's key."]
VersionId = Annotated[str | None, "The object's version, in a bucket that keeps versions."]


class Place(Model):
    """Where a copy goes. What is left out is as in the original."""

    bucket: Annotated[str | None, "The bucket."] = None
    key: Annotated[str | None, "The key or, for a move, the folder."] = None
    server_side_encryption: Annotated[Literal["NONE", "AES256", "AWS_KMS"], "How the copy is encrypted."] = "NONE"
    kms_key_id: Annotated[str | None, "The key for AWS_KMS."] = None

    @property
    def encryption(self) -> dict[str, Any]:
        kind = {"AES256": "AES256", "AWS_KMS": "aws:kms"}.get(self.server_side_encryption)
        return given(ServerSideEncryption=kind, SSEKMSKeyId=self.kms_key_id if kind == "aws:kms" else None)


class Original(Model):
    """The object to copy."""

    bucket: Annotated[str, "The bucket."]
    key: Key
    version_id: VersionId = None


class Written(Model):
    bucket: Annotated[str, "The bucket."]
    key: Key
    e_tag: Annotated[str | None, "The new object's entity tag."] = None
    version_id: VersionId = None


class Listed(Model):
    objects: Annotated[list[S3Object], "The objects."]


class Downloaded(Listed):
    output_files: OutputFiles


class S3Service(BotoService):
    __slots__ = ()

    def open_store(self, context: RunContext) -> S3Store:
        raise NotImplementedError


class InBucket(S3Service):
    __slots__ = ()

    bucket: Annotated[str, "The bucket."]

    @property
    def target(self) -> str:
        return f"s3://{self.bucket}/{getattr(self, 'key', None) or getattr(self, 'prefix', None) or ''}"


class S3Listing(InBucket, Listing):
    __slots__ = ()

    prefix: Annotated[str | None, "Only keys that start with this."] = None
    delimiter: Annotated[str | None, "Leave out keys that hold this after the prefix, as a slash does for folders."] = (
        None
    )
    marker: Annotated[str | None, "Only keys after this one."] = None
    max_keys: Annotated[int | None, "The most objects to take. By default, all.", POSITIVE] = None
    regexp: Annotated[str | None, "Only keys that match this regular expression as a whole."] = None
    filter: Filter = "BOTH"

    def candidates(self, store: S3Store) -> Iterator[StoredObject]:
        return store.objects(self.bucket, Prefix=self.prefix, Delimiter=self.delimiter, StartAfter=self.marker)

    def is_wanted(self, item: StoredObject) -> bool:
        return fits(item, self.filter, self.regexp, item.key)


class S3Collecting(S3Listing, Collecting):
    __slots__ = ()

    move_to: Annotated[Place | None, "Where MOVE puts the objects."] = None

    def move_folder(self, item: StoredObject) -> tuple[str, str] | None:
        return (self.move_to.bucket or item.bucket, self.move_to.key or "") if self.move_to else None

    def dispose(self, context: RunContext, store: Any, items: list[StoredObject]) -> list[StoredObject]:
        store.writing = self.move_to.encryption if self.move_to else {}
        return super().dispose(context, store, items)


class UploadTask(InBucket, RemoteTask):
    from_: Annotated[Any, "A file's URI, a list of them, or a map from names to them."]
    key: Annotated[str, "The object's key or, for several files, their folder."]
    content_type: Annotated[str | None, "The content's media type."] = None
    metadata: Annotated[dict[str, str], "Your own facts about the object."] = {}

    class Output(Written):
        files: Annotated[dict[str, Any] | None, "The eTag, versionId and contentLength of each of several files."] = (
            None
        )

    @property
    def settings(self) -> dict[str, Any]:
        return given(ContentType=self.content_type, Metadata=self.metadata)

    def work(self, context: RunContext) -> dict[str, Any]:
        files, store = files_to_upload(context, self.from_, self.key), self.open_store(context)

        def upload(name: str) -> dict[str, Any]:
            context.checkpoint()
            key, path = files[name]
            return store.upload(path, self.bucket, key, self.settings) | {"contentLength": path.stat().st_size}

        sent = dict(zip(files, in_parallel(upload, files, getattr(self, "concurrent_uploads", 8)), strict=True))
        context.metric("file.count", len(sent))
        context.metric("file.size", sum(each["contentLength"] for each in sent.values()))
        details = {"files": sent} if len(sent) > 1 else next(iter(sent.values()))
        details.pop("contentLength", None)
        return {"bucket": self.bucket, "key": self.key, **details}


class CopyTask(S3Service, RemoteTask):
    original: Annotated[Original, "The object to copy.", SAVED_WITHOUT] = field(name="from")
    to: Annotated[Place, "Where the copy goes."] = Place()
    delete: Annotated[bool, "Delete the original afterwards."] = False

    class Output(Written):
        pass

    @property
    def target(self) -> str:
        return f"s3://{self.original.bucket}/{self.original.key}"

    def work(self, context: RunContext) -> dict[str, Any]:
        item, store = StoredObject(self.original.bucket, self.original.key), self.open_store(context)
        bucket, key = self.to.bucket or item.bucket, self.to.key or item.key
        if self.delete and (bucket, key) == (item.bucket, item.key):
            raise TaskError(f"{self.target} cannot be moved onto itself")
        store.writing = self.to.encryption
        written = store.copy(item, bucket, key, self.original.version_id)
        if self.delete:
            store.delete(item)
        return {"bucket": bucket, "key": key, **written}
