"""The tasks and the trigger for Azure's blobs."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import field

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.azure.storage.container import Account, Blob, BlobStore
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
from engine.plugins.common.payloads import given
from engine.plugins.common.progress import Metered, Progress

Container = Annotated[str, "The container."]

_CHECKSUM_PROPERTIES = ("validateChecksum", "failOnMissingChecksum", "expectedChecksum", "checksumAlgorithm")


class Place(Model):
    """Where a blob is, or is to go."""

    container: Container
    name: Annotated[str, "The blob's name or, for a move, the folder."]


class OneBlob(Model):
    blob: Annotated[Blob, "The blob."]


class Listed(Model):
    blobs: Annotated[list[Blob], "The blobs."]


class BlobTask(Account, RemoteTask):
    container: Container
    name: Annotated[str, "The blob's name."]

    Output = OneBlob

    @property
    def target(self) -> str:
        return f"Azure blob {self.container}/{self.name}"


class Upload(BlobTask, tag="io.kestra.plugin.azure.storage.blob.Upload"):
    """Upload a file, replacing any blob of that name."""

    from_: Annotated[str, "The file's URI."]
    metadata: Annotated[dict[str, str], "Your own facts about the blob."] = {}
    tags: Annotated[dict[str, str], "The blob's tags."] = {}
    access_tier: Annotated[Literal["HOT", "COOL", "COLD", "ARCHIVE"] | None, "The tier of storage."] = None
    validate_checksum: Annotated[bool, "Have Azure check the MD5 of each part."] = False

    unsupported = ("legalHold", "immutabilityPolicy")

    def work(self, context: RunContext) -> dict[str, Any]:
        from azure.storage.blob import StandardBlobTier

        path, store = context.path_of(self.from_), self.open_store(context)
        size, tier = path.stat().st_size, self.access_tier and StandardBlobTier(self.access_tier.title())
        settings = given(metadata=self.metadata, tags=self.tags, standard_blob_tier=tier)
        with path.open("rb") as file:
            store.service.get_blob_client(self.container, self.name).upload_blob(
                Metered(file, Progress(context, "uploaded", size)),
                length=size,
                overwrite=True,
                validate_content=self.validate_checksum,
                **settings,
            )
        context.metric("file.size", size)
        return {"blob": store.existing(self.container, self.name).details}


class Download(BlobTask, tag="io.kestra.plugin.azure.storage.blob.Download"):
    """Download a blob."""

    unsupported = _CHECKSUM_PROPERTIES

    def work(self, context: RunContext) -> dict[str, Any]:
        store = self.open_store(context)
        return {"blob": download(context, store, store.existing(self.container, self.name))}


class Delete(BlobTask, tag="io.kestra.plugin.azure.storage.blob.Delete"):
    """Delete a blob."""

    def work(self, context: RunContext) -> dict[str, Any]:
        store = self.open_store(context)
        store.delete(item := store.existing(self.container, self.name))
        return {"blob": item.details}


class Copy(Account, RemoteTask, tag="io.kestra.plugin.azure.storage.blob.Copy"):
    """Copy or move a blob, without downloading it."""

    original: Annotated[Place, "The blob to copy."] = field(name="from")
    to: Annotated[Place, "Where the copy goes."]
    delete: Annotated[bool, "Delete the original afterwards."] = False

    Output = OneBlob

    @property
    def target(self) -> str:
        return f"Azure blob {self.original.container}/{self.original.name}"

    def work(self, context: RunContext) -> dict[str, Any]:
        if self.original == self.to:
            raise TaskError(f"{self.target} cannot be copied onto itself")
        store = self.open_store(context)
        store.copy(item := store.existing(self.original.container, self.original.name), self.to.container, self.to.name)
        if self.delete:
            store.delete(item)
        return {"blob": store.existing(self.to.container, self.to.name).details}


class BlobListing(Account, Listing):
    __slots__ = ()
    listed_as = "blobs"

    container: Container
    prefix: Annotated[str | None, "Only names that start with this."] = None
    delimiter: Annotated[str | None, "Names that hold this after the prefix count as one folder."] = None
    regexp: Annotated[str | None, "Only names that match this regular expression as a whole."] = None
    filter: Filter = "FILES"

    @property
    def target(self) -> str:
        return f"Azure container {self.container}"

    def candidates(self, store: BlobStore) -> Iterator[StoredObject]:
        return store.objects(self.container, self.prefix, self.delimiter)

    def is_wanted(self, item: StoredObject) -> bool:
        return fits(item, self.filter, self.regexp, item.key)


class BlobCollecting(BlobListing, Collecting):
    __slots__ = ()

    move_to: Annotated[Place | None, "Where MOVE puts the blobs."] = None

    def move_folder(self, item: StoredObject) -> tuple[str, str] | None:
        return (self.move_to.container, self.move_to.name) if self.move_to else None


class List(BlobListing, ListTask, tag="io.kestra.plugin.azure.storage.blob.List"):
    """List the blobs of a container."""

    Output = Listed


class DeleteList(BlobListing, DeleteListTask, tag="io.kestra.plugin.azure.storage.blob.DeleteList"):
    """Delete the blobs that match."""


class Downloads(BlobCollecting, DownloadsTask, tag="io.kestra.plugin.azure.storage.blob.Downloads"):
    """Download the blobs that match, and perhaps move or delete them."""

    unsupported = _CHECKSUM_PROPERTIES

    class Output(Listed):
        output_files: OutputFiles


class Trigger(BlobCollecting, ObjectTrigger, tag="io.kestra.plugin.azure.storage.blob.Trigger"):
    """Fire when blobs appear or change, with a copy of each."""

    Output = Listed
