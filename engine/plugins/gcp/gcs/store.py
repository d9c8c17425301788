"""Objects in Cloud Storage."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, ClassVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.limits import MIB
from engine.model.base import Model
from engine.plugins.common.objects import StoredObject
from engine.plugins.common.progress import Metered, Progress
from engine.plugins.gcp.login import GcpLogin, within_reason

_CHUNK = 16 * MIB  # the client holds one in memory, and its own default is 100 MiB


class Blob(Model):
    """One object."""

    uri: Annotated[str, "Its gs:// address or, once downloaded, its copy in internal storage."]
    bucket: Annotated[str, "Its bucket."]
    name: Annotated[str, "Its name."]
    directory: Annotated[bool, "Whether it stands for a folder."] = False
    size: Annotated[int | None, "Its size in bytes."] = 0
    generated_id: Annotated[str | None, "Its id, with its generation."] = None
    self_link: Annotated[str | None, "Its address in the API."] = None
    media_link: Annotated[str | None, "The address of its content."] = None
    etag: Annotated[str | None, "Its entity tag."] = None
    md5: Annotated[str | None, "Its MD5, in base64."] = None
    crc32c: Annotated[str | None, "Its CRC32C, in base64."] = None
    metadata: Annotated[dict[str, str] | None, "Its owner's facts about it."] = None
    meta_generation: Annotated[int | None, "The version of those facts."] = None
    content_type: Annotated[str | None, "Its media type."] = None
    content_encoding: Annotated[str | None, "Its Content-Encoding header."] = None
    content_disposition: Annotated[str | None, "Its Content-Disposition header."] = None
    content_language: Annotated[str | None, "Its Content-Language header."] = None
    cache_control: Annotated[str | None, "Its Cache-Control header."] = None
    create_time: Annotated[datetime | None, "When it was made."] = None
    update_time: Annotated[datetime | None, "When it last changed."] = None
    change_type: Annotated[str | None, "CREATE or UPDATE, in a trigger."] = None


def split_address(address: str) -> tuple[str, str]:
    """The bucket and the name."""
    bucket, _, name = address.strip().removeprefix("gs://").partition("/")
    if not (address.strip().startswith("gs://") and bucket):
        raise TaskError(f'"{address}" is not an address in Cloud Storage', hint="write it like gs://bucket/name")
    return bucket, name.replace("%20", " ")


def address_of(bucket: str, name: str) -> str:
    return f"gs://{bucket}/{name.replace(' ', '%20')}"


class GcsStore:
    """Its methods block."""

    def __init__(self, context: RunContext, client: Any) -> None:
        from google.cloud.storage.retry import DEFAULT_RETRY

        self._context, self.client, self.retry = context, client, within_reason(DEFAULT_RETRY)

    def objects(self, bucket: str, prefix: str, *, recursive: bool, versions: bool) -> Iterator[StoredObject]:
        choice = {"prefix": prefix or None, "delimiter": None if recursive else "/", "versions": versions or None}
        for page in self.client.list_blobs(bucket, retry=self.retry, **choice).pages:
            yield from map(_described, page)
            for name in page.prefixes:
                details = Blob(uri=address_of(bucket, name), bucket=bucket, name=name, directory=True)
                yield StoredObject(bucket, name, details=details)

    def find(self, bucket: str, key: str) -> StoredObject | None:
        blob = self.client.bucket(bucket).get_blob(key, retry=self.retry)
        return blob and _described(blob)

    def existing(self, address: str) -> StoredObject:
        """Kestra writes a space in a name as a plus, so that reading is tried too."""
        bucket, name = split_address(address)
        for spelling in dict.fromkeys((name, name.replace("+", " "))) if name else ():
            if item := self.find(bucket, spelling):
                return item
        raise MissingObject(f"there is no object {address}")

    def download(self, item: StoredObject, path: Path) -> dict[str, Any]:
        with path.open("wb") as file:
            metered = Metered(file, Progress(self._context, "downloaded", item.size))
            # As in Kestra, an object whose Content-Encoding is gzip arrives as it was stored.
            self._blob(item).download_to_file(metered, raw_download=True, retry=self.retry)
        return {}

    def upload(self, path: Path, bucket: str, key: str, checksum: str | None, **headers: str | None) -> None:
        blob = self.client.bucket(bucket).blob(key, chunk_size=_CHUNK)
        for name, value in headers.items():
            if value is not None:
                setattr(blob, name, value)
        with path.open("rb") as file:
            size = path.stat().st_size
            metered = Metered(file, Progress(self._context, "uploaded", size))
            blob.upload_from_file(metered, size=size, checksum=checksum, retry=self.retry)

    def copy(self, item: StoredObject, bucket: str, key: str) -> None:
        """A copy between locations or classes takes several requests."""
        copy, token = self.client.bucket(bucket).blob(key), None
        while token := copy.rewrite(self._blob(item), token=token, retry=self.retry)[0]:
            self._context.checkpoint()

    def delete(self, item: StoredObject, *, for_good: bool = False) -> None:
        """In a bucket that keeps versions, an object's content survives unless it is deleted `for_good`."""
        from google.api_core.exceptions import NotFound

        blob = self._blob(item) if for_good else self.client.bucket(item.bucket).blob(item.key)
        with suppress(NotFound):
            blob.delete(retry=self.retry)

    def _blob(self, item: StoredObject) -> Any:
        generation = item.version.partition("/")[0]
        return self.client.bucket(item.bucket).blob(
            item.key, generation=int(generation) if generation.isdigit() else None
        )


class MissingObject(TaskError):
    """There is no object at an address."""


def _described(blob: Any) -> StoredObject:
    same = ("size", "self_link", "media_link", "etag", "crc32c", "metadata", "cache_control")
    headers = ("content_type", "content_encoding", "content_disposition", "content_language")
    details = Blob(
        uri=address_of(blob.bucket.name, blob.name),
        bucket=blob.bucket.name,
        name=blob.name,
        generated_id=blob.id,
        md5=blob.md5_hash,
        meta_generation=blob.metageneration,
        create_time=blob.time_created,
        update_time=blob.updated,
        **{name: getattr(blob, name) for name in same + headers},
    )
    return StoredObject(details.bucket, blob.name, blob.size or 0, f"{blob.generation}/{blob.metageneration}", details)


class GcsLogin(GcpLogin):
    __slots__ = ()

    emulator_variable = "STORAGE_EMULATOR_HOST"
    tested_with: ClassVar[str] = "gcp-storage-emulator"

    def open_store(self, context: RunContext) -> GcsStore:
        from google.cloud.storage import Client

        return GcsStore(context, Client(**self.client_settings(context)))
