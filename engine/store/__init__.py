"""The state under `.flowdeck/`: one SQLite database and a folder of files. It is where all processes meet."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from engine.store.database import Database
from engine.store.executions import Executions
from engine.store.revisions import Revisions
from engine.store.signals import Signals
from engine.store.vault import Vault

if TYPE_CHECKING:
    from engine.store.kv import KvStore
    from engine.store.logs import Logs
    from engine.store.secrets import Secrets
    from engine.store.shelf import Shelf
    from engine.store.storage import Storage

T = TypeVar("T")


class Store:
    """Safe to use from several threads. What it gives back is masked unless a method says otherwise."""

    def __init__(
        self, folder: Path, environment: dict[str, str], vault: Vault, bucket: Callable[[], str | None]
    ) -> None:
        self.folder = folder
        self._environment = environment
        self.database = Database(folder / "store.db")
        self.vault = vault
        self._bucket = bucket  # asked only once a file is needed, since reading the settings takes time
        self.executions = Executions(self.database, self.vault)
        self.revisions = Revisions(self.database)
        self.signals = Signals(self.database, self.vault)

    @cached_property
    def logs(self) -> "Logs":
        from engine.store.logs import Logs

        return Logs(self.database)

    @cached_property
    def kv(self) -> "KvStore":
        from engine.store.kv import KvStore

        return KvStore(self.database, self.vault)

    @cached_property
    def secrets(self) -> "Secrets":
        from engine.store.secrets import Secrets

        return Secrets(self.database, self.vault, self._environment)

    @cached_property
    def storage(self) -> "Storage":
        from engine.store.storage import Storage

        if bucket := self._bucket():
            from engine.store.bucket import BucketStorage

            return BucketStorage(self.folder / "storage", bucket, self.vault, self._environment)
        return Storage(self.folder / "storage")

    def shelf(self, name: str, kind: type[T]) -> "Shelf[T]":
        from engine.store.shelf import Shelf

        return Shelf(self.database, self.vault, name, kind)

    def close(self) -> None:
        self.database.close()
