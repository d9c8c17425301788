"""The KV store. A value that holds a secret is kept encrypted, and shown masked."""

import re
import time
from datetime import timedelta
from typing import Any, Literal

from msgspec import Struct

from engine import limits
from engine.errors import FlowdeckError, LimitError
from engine.masking import Masker
from engine.store.codec import decode, encode
from engine.store.database import Database
from engine.store.vault import Vault

KvType = Literal["STRING", "NUMBER", "BOOLEAN", "DATETIME", "DATE", "DURATION", "JSON"]

_NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9._-]{0,254}")
_COLUMNS = "namespace, key, type, description, version, updated, expires, value, sealed"
_LIVE = "deleted IS NULL AND (expires IS NULL OR expires > ?)"


class KvEntry(Struct):
    namespace: str
    key: str
    type: KvType
    description: str | None
    version: int
    updated: float
    expires: float | None
    value: Any
    holds_secret: bool


def lineage(namespace: str) -> list[str]:
    """A namespace and its parents, nearest first."""
    parts = namespace.split(".")
    return [".".join(parts[:length]) for length in range(len(parts), 0, -1)]


class KvStore:
    """Reads give the true value of a secret only to a caller that passes the masker which is to hide it."""

    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def get(self, namespace: str, key: str, *, inherit: bool = False, masker: Masker | None = None) -> KvEntry | None:
        sql = f"SELECT {_COLUMNS} FROM kv WHERE namespace = ? AND key = ? AND {_LIVE}"
        for candidate in lineage(namespace) if inherit else [namespace]:
            for row in self._database.query(sql, (candidate, key, time.time())):
                return self._entry(row, masker)
        return None

    def entries(self, namespace: str | None = None, *, expired: bool = False) -> list[KvEntry]:
        """Those of one namespace, or of all, by key. With `expired`, also those past their time."""
        where, arguments = ("namespace = ? AND", [namespace]) if namespace else ("", [])
        sql = f"SELECT {_COLUMNS} FROM kv WHERE {where} {_LIVE} ORDER BY namespace, key"
        return [self._entry(row) for row in self._database.query(sql, [*arguments, 0 if expired else time.time()])]

    def namespaces(self) -> list[str]:
        sql = f"SELECT DISTINCT namespace FROM kv WHERE {_LIVE} ORDER BY namespace"
        return [namespace for (namespace,) in self._database.query(sql, (time.time(),))]

    def set(
        self,
        namespace: str,
        key: str,
        value: Any,
        kind: KvType,
        *,
        ttl: timedelta | None = None,
        description: str | None = None,
        overwrite: bool = True,
        masker: Masker | None = None,
    ) -> None:
        """`engine.model.kv_values.typed_value` gives the value and its kind from text."""
        for noun, name in (("namespace", namespace), ("key", key)):
            if not _NAME.fullmatch(name):
                hint = 'start with a letter or digit, and use only letters, digits, ".", "_" and "-"'
                raise FlowdeckError(f'"{name[:80]}" is not a valid {noun}', hint=hint)
        plain, sealed = encode(value), None
        if len(plain) > limits.KV_VALUE_BYTES:
            raise LimitError(f'the value of "{key}" is larger than {limits.KV_VALUE_BYTES // limits.MIB} MiB')
        if masker:
            if masker.holds(key):
                raise FlowdeckError("a key cannot hold a secret, since keys are not encrypted")
            description = description and masker.mask(description)
            if (shown := encode(masker.mask_value(value))) != plain:
                plain, sealed = shown, self._vault.seal(encode([value, list(masker.values)]))
        now = time.time()
        expires = now + ttl.total_seconds() if ttl is not None else None
        with self._database.transaction() as connection:
            if not overwrite and self.get(namespace, key):
                raise FlowdeckError(f'the key "{key}" already exists in {namespace}', hint="set overwrite: true")
            connection.execute(
                "REPLACE INTO kv VALUES (?1, ?2, ?3, ?4,"
                " 1 + coalesce((SELECT version FROM kv WHERE namespace = ?1 AND key = ?2), 0), ?5, ?6, NULL, ?7, ?8)",
                (namespace, key, kind, description, now, expires, plain, sealed),
            )

    def delete(self, namespace: str, key: str) -> bool:
        """Whether the key existed. It can be restored until it is set again or erased."""
        now = time.time()
        return self._change(f"UPDATE kv SET deleted = ? WHERE {_LIVE} AND", (now, now), namespace, key)

    def restore(self, namespace: str, key: str) -> bool:
        return self._change("UPDATE kv SET deleted = NULL WHERE deleted IS NOT NULL AND", (), namespace, key)

    def erase(self, namespace: str, key: str) -> bool:
        return self._change("DELETE FROM kv WHERE", (), namespace, key)

    def _change(self, start: str, arguments: tuple[float, ...], namespace: str, key: str) -> bool:
        with self._database.transaction() as connection:
            return connection.execute(f"{start} namespace = ? AND key = ?", (*arguments, namespace, key)).rowcount > 0

    def _entry(self, row: Any, masker: Masker | None = None) -> KvEntry:
        *described, shown, sealed = row
        if sealed and masker is not None:
            value, secrets = decode(self._vault.unseal(sealed, f'the key "{row[1]}"'), tuple[Any, list[str]])
            for secret in secrets:
                masker.add(secret)
        else:
            value = decode(shown)
        return KvEntry(*described, value, bool(sealed))  # type: ignore[call-arg]
