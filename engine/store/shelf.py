"""Small records by key, for the parts that need no table of their own: trigger state, backfills, the task cache."""

from typing import Any, Generic, TypeVar

from engine.store.codec import decode, encode
from engine.store.database import Database
from engine.store.vault import Vault

T = TypeVar("T")


class Shelf(Generic[T]):
    """To read and write as one step, or to write beside an execution, call these inside a transaction."""

    def __init__(self, database: Database, vault: Vault, name: str, kind: type[T]) -> None:
        self._database, self._vault, self._name, self._kind = database, vault, name, kind

    def get(self, key: str) -> T | None:
        rows = self._database.query("SELECT record, sealed FROM shelves WHERE shelf = ? AND key = ?", (self._name, key))
        return self._read(*rows[0]) if rows else None

    def items(self) -> dict[str, T]:
        rows = self._database.query("SELECT key, record, sealed FROM shelves WHERE shelf = ?", (self._name,))
        return {key: self._read(record, sealed) for key, record, sealed in rows}

    def put(self, key: str, record: T, *, sealed: bool = False) -> None:
        """A record that may hold a secret must be `sealed`."""
        blobs = (None, self._vault.seal(encode(record))) if sealed else (encode(record), None)
        with self._database.transaction() as connection:
            connection.execute("REPLACE INTO shelves VALUES (?, ?, ?, ?)", (self._name, key, *blobs))

    def delete(self, key: str) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM shelves WHERE shelf = ? AND key = ?", (self._name, key))

    def _read(self, record: Any, sealed: Any) -> T:
        return decode(record or self._vault.unseal(sealed, f"a record of {self._name}"), self._kind)
