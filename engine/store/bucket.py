"""Internal storage in an S3 or GCS bucket, so that machines with no shared disk see the same files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from engine.errors import FlowdeckError
from engine.paths import inside
from engine.store.storage import Storage
from engine.store.vault import Vault

_BLOCK = 1024 * 1024
_SEALED_BLOCK = _BLOCK + 9 + 28  # its number and last-block mark, then the nonce and the tag


class _S3:
    extra = "aws"

    def __init__(self, bucket: str, environment: dict[str, str]) -> None:
        import boto3

        endpoint = environment.get("AWS_ENDPOINT_URL_S3") or environment.get("AWS_ENDPOINT_URL")
        self._client, self._bucket = boto3.Session().client("s3", endpoint_url=endpoint), bucket

    def upload(self, path: Path, key: str) -> None:
        self._client.upload_file(str(path), self._bucket, key)

    def download(self, key: str, path: Path) -> None:
        self._client.download_file(self._bucket, key, str(path))

    def keys(self, prefix: str) -> dict[str, float]:
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix)
        return {entry["Key"]: entry["LastModified"].timestamp() for page in pages for entry in page.get("Contents", ())}

    def delete(self, key: str) -> None:
        self._client.delete_object(Bucket=self._bucket, Key=key)


class _Gcs:
    extra = "gcp"

    def __init__(self, bucket: str, environment: dict[str, str]) -> None:
        from google.cloud.storage import Client

        self._bucket: Any = Client().bucket(bucket)

    def upload(self, path: Path, key: str) -> None:
        self._bucket.blob(key).upload_from_filename(str(path))

    def download(self, key: str, path: Path) -> None:
        self._bucket.blob(key).download_to_filename(str(path))

    def keys(self, prefix: str) -> dict[str, float]:
        return {blob.name: blob.updated.timestamp() for blob in self._bucket.list_blobs(prefix=prefix)}

    def delete(self, key: str) -> None:
        self._bucket.blob(key).delete()


class BucketStorage(Storage):
    """The local folder is a cache. Objects are encrypted, since any file may hold a secret."""

    def __init__(self, root: Path, address: str, vault: Vault, environment: dict[str, str]) -> None:
        super().__init__(root)
        self.address, self._vault, self._environment = address, vault, environment
        self._scheme, _, rest = address.partition("://")
        self._name, _, prefix = rest.partition("/")
        self._prefix = prefix.strip("/") + "/" if prefix.strip("/") else ""

    def path(self, uri: str) -> Path:
        """Blocks while it fetches a file that is not here yet."""
        path = super().path(uri)
        if not path.exists():
            key = self._key(path)
            with self._reaching() as scratch:
                if key in self._bucket.keys(key):
                    self._bucket.download(key, scratch / "sealed")
                    self._unseal(scratch / "sealed", scratch / "plain", uri)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    (scratch / "plain").replace(path)
        return path

    def put(self, source: Path, name: str, *, move: bool = False) -> str:
        uri = super().put(source, name, move=move)
        self._upload(super().path(uri))
        return uri

    def share(self, uri: str) -> None:
        """Upload a file that was stored before the bucket was set."""
        if (path := super().path(uri)).is_file():
            with self._reaching():
                is_there = self._key(path) in self._bucket.keys(self._key(path))
            if not is_there:
                self._upload(path)

    def delete(self, uri: str) -> bool:
        path = super().path(uri)
        with self._reaching():
            if is_there := self._key(path) in self._bucket.keys(self._key(path)):
                self._bucket.delete(self._key(path))
        return super().delete(uri) or is_there

    def listing(self, prefix: str) -> dict[str, float]:
        start = self._key(inside(self.root, prefix)).removesuffix(".").rstrip("/")
        start += "/" * bool(start)
        with self._reaching():
            remote = {key.removeprefix(start): written for key, written in self._bucket.keys(start).items()}
        return super().listing(prefix) | remote

    def purge(self, prefix: str) -> list[str]:
        with self._reaching():
            keys = self._bucket.keys(self._key(inside(self.root, prefix)) + "/")
            for key in keys:
                self._bucket.delete(key)
        remote = [self.uri(inside(self.root, key.removeprefix(self._prefix))) for key in keys]
        return sorted({*remote, *super().purge(prefix)})

    @cached_property
    def _bucket(self) -> _S3 | _Gcs:
        kind = _S3 if self._scheme == "s3" else _Gcs
        try:
            return kind(self._name, self._environment)
        except ModuleNotFoundError:
            raise FlowdeckError(f'the bucket {self.address} needs the "{kind.extra}" extra') from None

    @contextmanager
    def _reaching(self) -> Iterator[Path]:
        """Give a scratch folder beside the cache, and put a client's many kinds of error into words."""
        self.root.mkdir(parents=True, exist_ok=True)
        try:
            with TemporaryDirectory(dir=self.root, prefix=".") as scratch:
                yield Path(scratch)
        except FlowdeckError:
            raise
        except Exception as error:
            raise FlowdeckError(f"cannot use the bucket {self.address}: {error}", hint="try: flowdeck doctor") from None

    def _key(self, path: Path) -> str:
        return self._prefix + path.relative_to(self.root.resolve()).as_posix()

    def _upload(self, path: Path) -> None:
        with self._reaching() as scratch:
            with path.open("rb") as plain, (scratch / "sealed").open("wb") as sealed:
                for number in count():
                    block = plain.read(_BLOCK)
                    sealed.write(self._vault.seal(_mark(number, len(block) < _BLOCK) + block))
                    if len(block) < _BLOCK:
                        break
            self._bucket.upload(scratch / "sealed", self._key(path))

    def _unseal(self, source: Path, target: Path, uri: str) -> None:
        with source.open("rb") as sealed, target.open("wb") as plain:
            for number in count():
                is_last = len(block := sealed.read(_SEALED_BLOCK)) < _SEALED_BLOCK
                opened = self._vault.unseal(block, uri) if block else b""
                if not opened.startswith(mark := _mark(number, is_last)):
                    raise FlowdeckError(f"{uri} is damaged in the bucket")
                plain.write(memoryview(opened)[len(mark) :])
                if is_last:
                    return


def _mark(number: int, is_last: bool) -> bytes:
    """Sealed with each block, so that a file which was cut short or reordered is noticed."""
    return number.to_bytes(8) + bytes([is_last])
