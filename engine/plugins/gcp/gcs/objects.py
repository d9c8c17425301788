"""The tasks and the trigger for objects in Cloud Storage."""

from binascii import b2a_base64
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.limits import MIB
from engine.model.base import Model
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.objects import (
    Collecting,
    DeleteListTask,
    DownloadsTask,
    Filter,
    Listing,
    ListTask,
    ObjectTrigger,
    OutputFiles,
    StoredObject,
    download,
    fits,
)
from engine.plugins.gcp.gcs.store import Blob, GcsLogin, GcsStore, MissingObject, address_of, split_address
from engine.plugins.gcp.login import untyped

Address = Annotated[str, "The object, as gs://bucket/name."]

_ALWAYS_CHECKED = {"validateChecksum": "every download is checked against its checksum"}


def _object_place(address: str) -> tuple[str, str]:
    bucket, name = split_address(address)
    if not name:
        raise TaskError(f"{address} names a bucket, and no object in it", hint="write it like gs://bucket/name")
    return bucket, name


class Upload(GcsLogin, RemoteTask, tag="io.kestra.plugin.gcp.gcs.Upload"):
    """Upload a file."""

    from_: Annotated[str, "The file's URI."]
    to: Address
    content_type: Annotated[str | None, "The content's media type."] = None
    content_encoding: Annotated[str | None, "The object's Content-Encoding header."] = None
    content_disposition: Annotated[str | None, "The object's Content-Disposition header."] = None
    cache_control: Annotated[str | None, "The object's Cache-Control header."] = None
    validate_checksum: Annotated[bool, "Have Google check that the file arrived whole."] = True
    expected_md5: Annotated[str | None, "Upload only if the file has this MD5, in base64."] = None
    expected_crc32c: Annotated[str | None, "Upload only if the file has this CRC32C, in base64."] = None

    class Output(Model):
        uri: Address
        md5: Annotated[str | None, "The file's MD5, in base64."] = None
        crc32c: Annotated[str | None, "The file's CRC32C, in base64."] = None

    @property
    def target(self) -> str:
        return self.to

    def work(self, context: RunContext) -> Output:
        path, (bucket, name) = context.path_of(self.from_), _object_place(self.to)
        expected = (self.expected_md5, self.expected_crc32c)
        sums = _checksums(context, path) if self.validate_checksum or any(expected) else (None, None)
        for kind, wanted, actual in zip(("MD5", "CRC32C"), expected, sums, strict=True):
            if wanted and wanted != actual:
                raise TaskError(f"the file's {kind} is {actual}, not {wanted}, so it was not uploaded")
        headers = ("content_type", "content_encoding", "content_disposition", "cache_control")
        checksum = "crc32c" if self.validate_checksum else None
        self.open_store(context).upload(path, bucket, name, checksum, **{each: getattr(self, each) for each in headers})
        context.metric("file.size", path.stat().st_size)
        return self.Output(uri=address_of(bucket, name), md5=sums[0], crc32c=sums[1])


def _checksums(context: RunContext, path: Path) -> tuple[str, ...]:
    from hashlib import md5

    import google_crc32c

    digests: list[Any] = [md5(usedforsecurity=False), untyped(google_crc32c).Checksum()]
    with path.open("rb") as file:
        while chunk := file.read(MIB):
            context.checkpoint()
            for digest in digests:
                digest.update(chunk)
    return tuple(b2a_base64(digest.digest(), newline=False).decode() for digest in digests)


class FromAddress(GcsLogin):
    __slots__ = ()

    from_: Address

    @property
    def target(self) -> str:
        return self.from_


class Download(FromAddress, RemoteTask, tag="io.kestra.plugin.gcp.gcs.Download"):
    """Download an object."""

    obsolete = _ALWAYS_CHECKED

    class Output(Model):
        uri: Annotated[str, "The stored file."]
        bucket: Annotated[str, "The object's bucket."]
        path: Annotated[str, "The object's name."]

    def work(self, context: RunContext) -> Output:
        store = self.open_store(context)
        item = store.existing(self.from_)
        return self.Output(uri=download(context, store, item)["uri"], bucket=item.bucket, path=item.key)


class Copy(FromAddress, RemoteTask, tag="io.kestra.plugin.gcp.gcs.Copy"):
    """Copy or move an object, without downloading it."""

    to: Address
    delete: Annotated[bool, "Delete the original afterwards."] = False

    class Output(Model):
        uri: Address

    def work(self, context: RunContext) -> Output:
        store, place = self.open_store(context), _object_place(self.to)
        item = store.existing(self.from_)
        if place == (item.bucket, item.key):
            raise TaskError(f"{self.from_} cannot be copied onto itself")
        store.copy(item, *place)
        context.metric("file.size", item.size)
        if self.delete:
            store.delete(item)
        return self.Output(uri=address_of(*place))


class Delete(GcsLogin, RemoteTask, tag="io.kestra.plugin.gcp.gcs.Delete"):
    """Delete one object."""

    uri: Address
    error_on_missing: Annotated[bool, "Fail if there is no such object."] = False

    class Output(Model):
        uri: Address
        deleted: Annotated[bool, "Whether it was there."]

    @property
    def target(self) -> str:
        return self.uri

    def work(self, context: RunContext) -> Output:
        store = self.open_store(context)
        try:
            store.delete(store.existing(self.uri))
        except MissingObject:
            if self.error_on_missing:
                raise
            return self.Output(uri=self.uri, deleted=False)
        return self.Output(uri=self.uri, deleted=True)


class GcsListing(FromAddress, Listing):
    __slots__ = ()
    listed_as = "blobs"

    from_: Annotated[str, "The bucket and the start of the names, as gs://bucket/folder/."]
    listing_type: Annotated[Literal["DIRECTORY", "RECURSIVE"], "RECURSIVE looks inside folders too."] = "DIRECTORY"
    reg_exp: Annotated[str | None, "Only objects whose whole gs:// address matches this regular expression."] = None

    def candidates(self, store: GcsStore) -> Iterator[StoredObject]:
        versions = getattr(self, "all_versions", False)
        return store.objects(*split_address(self.from_), recursive=self.listing_type == "RECURSIVE", versions=versions)

    def is_wanted(self, item: StoredObject) -> bool:
        return fits(item, getattr(self, "filter", "FILES"), self.reg_exp, f"gs://{item.bucket}/{item.key}")


class GcsCollecting(GcsListing, Collecting):
    __slots__ = ()

    move_directory: Annotated[str | None, "Where MOVE puts the objects, as gs://bucket/folder/."] = None

    def move_folder(self, item: StoredObject) -> tuple[str, str] | None:
        return split_address(self.move_directory) if self.move_directory else None


class Listed(Model):
    blobs: Annotated[list[Blob], "The objects."]


class List(GcsListing, ListTask, tag="io.kestra.plugin.gcp.gcs.List"):
    """List the objects under an address."""

    filter: Filter = "BOTH"
    all_versions: Annotated[bool, "List old versions too."] = False

    Output = Listed


class DeleteList(GcsListing, DeleteListTask, tag="io.kestra.plugin.gcp.gcs.DeleteList"):
    """Delete the objects that match."""

    unsupported = ("allVersions",)


class Downloads(GcsCollecting, DownloadsTask, tag="io.kestra.plugin.gcp.gcs.Downloads"):
    """Download the objects that match, and perhaps move or delete them."""

    unsupported = ("allVersions",)
    obsolete = _ALWAYS_CHECKED

    class Output(Listed):
        output_files: OutputFiles


class Trigger(GcsCollecting, ObjectTrigger, tag="io.kestra.plugin.gcp.gcs.Trigger"):
    """Fire when objects appear or change, with a copy of each."""

    Output = Listed
