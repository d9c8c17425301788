"""Blobs in Azure's containers."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, ClassVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Model
from engine.plugins.common.clients import Remote, root_cause
from engine.plugins.common.jobs import wait_for_job
from engine.plugins.common.objects import StoredObject
from engine.plugins.common.progress import Progress

# The client's own first wait is 15 seconds.
_RETRIES = {"retry_total": 3, "retry_connect": 1, "initial_backoff": 1, "increment_base": 2, "random_jitter_range": 1}


class Blob(Model):
    """One blob."""

    container: Annotated[str, "Its container."]
    name: Annotated[str, "Its name."]
    uri: Annotated[str | None, "Its address or, once downloaded, its copy in internal storage."] = None
    size: Annotated[int, "Its size in bytes."] = 0
    content_type: Annotated[str | None, "Its media type."] = None
    content_encoding: Annotated[str | None, "Its Content-Encoding header."] = None
    content_language: Annotated[str | None, "Its Content-Language header."] = None
    last_modified: Annotated[datetime | None, "When it was last written."] = None
    e_tag: Annotated[str | None, "Its entity tag."] = None
    change_type: Annotated[str | None, "CREATE or UPDATE, in a trigger."] = None


class BlobStore:
    """Its methods block."""

    def __init__(self, context: RunContext, service: Any) -> None:
        self._context, self.service = context, service

    def objects(self, container: str, prefix: str | None, delimiter: str | None) -> Iterator[StoredObject]:
        client = self.service.get_container_client(container)
        for entry in client.walk_blobs(prefix, delimiter=delimiter) if delimiter else client.list_blobs(prefix):
            if hasattr(entry, "size"):
                yield self._described(container, entry)
            else:
                yield StoredObject(container, entry.name, details=Blob(container=container, name=entry.name))

    def find(self, bucket: str, key: str) -> StoredObject | None:
        from azure.core.exceptions import ResourceNotFoundError

        try:
            return self._described(bucket, self.service.get_blob_client(bucket, key).get_blob_properties())
        except ResourceNotFoundError:
            return None

    def existing(self, container: str, name: str) -> StoredObject:
        if item := self.find(container, name):
            return item
        raise TaskError(f"there is no blob {name} in a container {container}")

    def download(self, item: StoredObject, path: Path) -> dict[str, Any]:
        # As it is stored: the client would try to decode each range of a gzipped blob by itself.
        chunks = self.service.get_blob_client(item.bucket, item.key).download_blob(decompress=False).chunks()
        with path.open("wb") as file:
            file.writelines(Progress(self._context, "downloaded", item.size).chunks(chunks))
        return {}

    def copy(self, item: StoredObject, bucket: str, key: str) -> None:
        """Azure copies in the background, and the original must stay until it is done."""
        copy = self.service.get_blob_client(bucket, key)
        started = copy.start_copy_from_url(self.service.get_blob_client(item.bucket, item.key).url)

        def outcome() -> Any:
            state = copy.get_blob_properties().copy
            return None if state.status == "pending" else state

        state = wait_for_job(self._context, outcome, lambda: copy.abort_copy(started["copy_id"]))
        if state.status != "success":
            raise TaskError(f"the copy of {item.key} has {state.status}: {state.status_description}")

    def delete(self, item: StoredObject) -> None:
        self.service.get_blob_client(item.bucket, item.key).delete_blob()

    def _described(self, container: str, blob: Any) -> StoredObject:
        from urllib.parse import quote

        account, content = self.service.url.partition("?")[0].rstrip("/"), blob.content_settings  # without a SAS token
        details = Blob(
            container=container,
            name=blob.name,
            uri=f"{account}/{container}/{quote(blob.name)}",
            size=blob.size,
            content_type=content.content_type,
            content_encoding=content.content_encoding,
            content_language=content.content_language,
            last_modified=blob.last_modified,
            e_tag=blob.etag.strip('"'),
        )
        return StoredObject(container, blob.name, blob.size, details.e_tag or "", details)


class Account(Remote):
    """A connection string, a shared key or a SAS token; without any, Azure's default credentials."""

    __slots__ = ()

    endpoint: Annotated[str | None, "The account's address, such as https://name.blob.core.windows.net."] = None
    connection_string: Annotated[str | None, "The account's connection string.", CREDENTIAL] = None
    shared_key_account_name: Annotated[str | None, "The account's name."] = None
    shared_key_account_access_key: Annotated[str | None, "The account's key.", CREDENTIAL] = None
    sas_token: Annotated[str | None, "A shared access signature.", CREDENTIAL] = None

    extra: ClassVar[tuple[str, str] | None] = ("azure", "azure.storage.blob")
    tested_with = "Azurite, an emulator"

    def cause_of(self, error: Exception) -> str:
        from azure.core.exceptions import AzureError, ServiceRequestError

        if isinstance(error, ServiceRequestError):
            return root_cause(error.inner_exception or error)
        return str(error.message).splitlines()[0] if isinstance(error, AzureError) else super().cause_of(error)

    def open_store(self, context: RunContext) -> BlobStore:
        from azure.storage.blob import BlobServiceClient

        options: dict[str, Any] = {**_RETRIES}
        if self.connection_string:
            return BlobStore(
                context, BlobServiceClient.from_connection_string(self.connection_string.strip(), **options)
            )
        if not self.endpoint:
            raise TaskError('set "endpoint" or "connectionString"')
        credential: Any = self.sas_token
        if self.shared_key_account_name and self.shared_key_account_access_key:
            credential = {
                "account_name": self.shared_key_account_name,
                "account_key": self.shared_key_account_access_key,
            }
        elif not credential:
            from azure.identity import DefaultAzureCredential

            credential = DefaultAzureCredential()
        return BlobStore(context, BlobServiceClient(self.endpoint, credential, **options))
