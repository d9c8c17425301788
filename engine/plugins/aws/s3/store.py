"""Objects on a server that speaks S3."""

from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.limits import MIB
from engine.model.base import Model
from engine.plugins.common.objects import StoredObject
from engine.plugins.common.payloads import given
from engine.plugins.common.progress import Progress

CHECKSUMS = ("SHA256", "SHA1", "CRC32", "CRC32C")

_IN_PARTS_FROM = 64 * MIB
_LARGEST_SINGLE_COPY = 5 * 1024 * MIB


class Owner(Model):
    id: Annotated[str | None, "The owner's id."] = None
    display_name: Annotated[str | None, "The owner's name."] = None


class S3Object(Model):
    """One object of a list."""

    key: Annotated[str, "Its key."]
    size: Annotated[int, "Its size in bytes."] = 0
    etag: Annotated[str | None, "Its entity tag."] = None
    last_modified: Annotated[datetime | None, "When it was last written."] = None
    owner: Annotated[Owner | None, "Who owns it."] = None
    uri: Annotated[str | None, "Its copy in internal storage, once downloaded."] = None
    checksum_algorithm: Annotated[str | None, "The kind of its checksum, once downloaded."] = None
    checksum_value: Annotated[str | None, "Its checksum, once downloaded."] = None
    change_type: Annotated[str | None, "CREATE or UPDATE, in a trigger."] = None


class S3Store:
    """`common` goes with every request; `reading` and `writing` with downloads and copies. Its methods block."""

    def __init__(self, context: RunContext, client: Any, **common: Any) -> None:
        self._context, self.client, self.common = context, client, given(**common)
        self.reading: dict[str, Any] = {}
        self.writing: dict[str, Any] = {}
        self._completed: dict[str, dict[str, Any]] = {}
        client.meta.events.register("after-call.s3.CompleteMultipartUpload", self._note_completion)

    def objects(self, bucket: str, *, with_folders: bool = False, **choice: Any) -> Iterator[StoredObject]:
        for page in self.client.get_paginator("list_objects_v2").paginate(
            Bucket=bucket, **given(**choice), **self.common
        ):
            for entry in page.get("Contents", ()):
                owner = entry.get("Owner")
                details = S3Object(
                    key=entry["Key"],
                    size=entry["Size"],
                    etag=entry.get("ETag"),
                    last_modified=entry.get("LastModified"),
                    owner=owner and Owner(id=owner.get("ID"), display_name=owner.get("DisplayName")),
                )
                yield StoredObject(bucket, details.key, details.size, details.etag or "", details)
            for folder in page.get("CommonPrefixes", ()) if with_folders else ():
                yield StoredObject(bucket, folder["Prefix"], details=S3Object(key=folder["Prefix"]))

    def find(self, bucket: str, key: str) -> StoredObject | None:
        try:
            head = self.client.head_object(Bucket=bucket, Key=key, **self.common)
        except self.client.exceptions.ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
                return None
            raise
        return StoredObject(bucket, key, head["ContentLength"], head.get("ETag", ""))

    def download(self, item: StoredObject, path: Path) -> dict[str, Any]:
        answer = self.client.get_object(Bucket=item.bucket, Key=item.key, **self.common, **self.reading)
        progress = Progress(self._context, "downloaded", answer["ContentLength"])
        with path.open("wb") as file, answer["Body"] as _:
            file.writelines(progress.chunks(answer["Body"].iter_chunks(MIB)))
        algorithm = next((name for name in CHECKSUMS if f"Checksum{name}" in answer), None)
        if "ChecksumMode" in self.reading and not any(name.startswith("Checksum") for name in answer):
            self._context.log.warn(f"{item.key} has no stored checksum, so its download was not verified")
        checksum = given(checksumAlgorithm=algorithm, checksumValue=answer.get(f"Checksum{algorithm}"))
        if item.details:
            return checksum
        described = given(
            contentType=answer.get("ContentType"), eTag=answer.get("ETag"), versionId=answer.get("VersionId")
        )
        return {
            "contentLength": answer["ContentLength"],
            "metadata": answer.get("Metadata", {}),
            **described,
            **checksum,
        }

    def upload(self, path: Path, bucket: str, key: str, settings: dict[str, Any]) -> dict[str, Any]:
        """Gives the new object's eTag and versionId."""
        size, settings = path.stat().st_size, settings | self.common
        # A checksum or a length that the flow states is one of the whole file, which only a single request can check.
        is_checked = any(f"Checksum{name}" in settings for name in CHECKSUMS) or "ContentLength" in settings
        if size < _IN_PARTS_FROM or is_checked:
            with path.open("rb") as file:
                return _identity(self.client.put_object(Bucket=bucket, Key=key, Body=file, **settings))
        return self._in_parts(key, size, lambda manager, *more: manager.upload(str(path), bucket, key, settings, *more))

    def copy(self, item: StoredObject, bucket: str, key: str, version: str | None = None) -> dict[str, Any]:
        source = {"Bucket": item.bucket, "Key": item.key, **given(VersionId=version)}
        settings = self.writing | given(RequestPayer=self.common.get("RequestPayer"))
        size = item.size or self.client.head_object(**source, **self.common)["ContentLength"]
        if size > _LARGEST_SINGLE_COPY:
            return self._in_parts(key, size, lambda manager, *more: manager.copy(source, bucket, key, settings, *more))
        answer = self.client.copy_object(CopySource=source, Bucket=bucket, Key=key, **settings)
        return _identity(answer | answer.get("CopyObjectResult", {}))

    def delete(self, item: StoredObject, **settings: Any) -> Any:
        return self.client.delete_object(Bucket=item.bucket, Key=item.key, **self.common, **given(**settings))

    def _in_parts(self, key: str, size: int, start: Callable[..., Any]) -> dict[str, Any]:
        """The manager aborts a transfer that fails, so no parts are left to pay for."""
        from s3transfer.manager import TransferManager

        with TransferManager(self.client) as manager:
            start(manager, [_Reporter(Progress(self._context, "sent", size))]).result()
        return _identity(self._completed.pop(key, {}))

    def _note_completion(self, parsed: dict[str, Any], **_: Any) -> None:
        self._completed[parsed.get("Key", "")] = parsed


class _Reporter:
    """Adds up what the threads of a transfer have sent."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._sent, self._lock = progress, 0, Lock()

    def on_progress(self, bytes_transferred: int, **_: Any) -> None:
        with self._lock:
            self._sent += bytes_transferred
            self._progress.bytes_done(self._sent)


def _identity(answer: dict[str, Any]) -> dict[str, Any]:
    return given(eTag=answer.get("ETag"), versionId=answer.get("VersionId"))
