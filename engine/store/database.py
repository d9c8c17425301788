"""The SQLite connection: opening, migrating, and transactions."""

import os
import sqlite3
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

from engine.errors import FlowdeckError
from engine.store import schema

_BUSY_SECONDS = 60
_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "afs", "afpfs", "webdav", "9p", "ceph", "lustre", "gpfs", "fuse.")
_ADVICE = {
    "SQLITE_FULL": "free about 10 MB on that disk; flowdeck purge can then free more",
    "SQLITE_IOERR": "check that the disk has room",
    "SQLITE_READONLY": "make the workspace writable, or choose another with --workspace",
    "SQLITE_CANTOPEN": "make the workspace writable, or choose another with --workspace",
    "SQLITE_BUSY": "another process has held it for a minute; stop that process",
    "SQLITE_CORRUPT": "restore it from a backup, or move it away to start afresh",
    "SQLITE_NOTADB": "restore it from a backup, or move it away to start afresh",
}


class StoreError(FlowdeckError):
    """The store cannot be read or written."""


class Database:
    """One connection, which threads take in turn. Never hold a transaction across an `await`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = RLock()
        self._is_synced: bool | None = None
        self._commits = 0
        try:
            # WAL makes files even to read. Where none can be made and none is there, nobody is writing either.
            self._is_frozen = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
            name = f"{path.absolute().as_uri()}?immutable=1" if self._is_frozen else path
            self._connection = sqlite3.connect(
                name, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=self._is_frozen
            )
            with ExitStack() as on_failure:
                on_failure.callback(self._connection.close)
                self._open()
                on_failure.pop_all()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from None

    def query(self, sql: str, arguments: Sequence[Any] = ()) -> list[Any]:
        with self._lock:
            try:
                return self._connection.execute(sql, arguments).fetchall()
            except (sqlite3.DatabaseError, UnicodeEncodeError) as error:
                raise self._explain(error) from None

    @contextmanager
    def transaction(self, *, sync: bool = True) -> Iterator[sqlite3.Connection]:
        """Write all or nothing. Without `sync`, the commit survives a killed process, but not a power cut.

        A transaction begun inside another is part of it.
        """
        with self._lock:
            connection = self._connection
            if connection.in_transaction:
                yield connection
                return
            try:
                if sync is not self._is_synced:
                    connection.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
                    self._is_synced = sync
                connection.execute("BEGIN IMMEDIATE")
                try:
                    yield connection
                    connection.commit()
                    self._commits += 1
                finally:
                    connection.rollback()
            except (sqlite3.DatabaseError, UnicodeEncodeError) as error:
                raise self._explain(error) from None

    def version(self) -> tuple[int, int]:
        """Differs from its last value once anything has been written, by any process. Cheap enough to poll."""
        return self.query("PRAGMA data_version")[0][0], self._commits

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _open(self) -> None:
        version = self._format()
        # Some builds overwrite each freed page, and a purge would then need as much room as it is to free.
        self._connection.execute("PRAGMA secure_delete = FAST")
        if version == 0:
            self._connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        if version == 0 or (sys.platform == "linux" and not self._is_frozen):  # elsewhere, asking takes a process
            self._set_journal_mode("delete" if _is_on_network(self.path.parent) else "wal")
        if version < schema.VERSION:
            with self.transaction() as connection:
                for step in schema.MIGRATIONS[self._format() :]:
                    for statement in step.split(";\n"):
                        connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {schema.VERSION}")

    def _format(self) -> int:
        version: int = self._connection.execute("PRAGMA user_version").fetchone()[0]
        if version > schema.VERSION:
            message = f"{self.path} has format {version}, and this flowdeck reads up to {schema.VERSION}"
            raise StoreError(message, hint="upgrade flowdeck; the store was not touched")
        return version

    def _set_journal_mode(self, mode: str) -> None:
        # SQLite does not wait for this lock, so processes that create one store together must.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._connection.execute(f"PRAGMA journal_mode = {mode}")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _explain(self, error: Exception) -> StoreError:
        if isinstance(error, UnicodeEncodeError):
            return StoreError("a name or a description is not UTF-8 text")
        name = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        return StoreError(f"cannot use the store {self.path}: {error}", hint=_ADVICE.get(name))


def _is_on_network(folder: Path) -> bool:
    """WAL needs memory shared between processes, which two machines on one file system don't have."""
    if (table := Path("/proc/self/mounts")).exists():
        lines = (line.split() for line in table.read_text(errors="replace").splitlines())
        mounts = {fields[1].replace("\\040", " "): fields[2] for fields in lines}
    else:
        import re
        import subprocess

        listing = subprocess.run(["/sbin/mount"], capture_output=True, text=True, check=False).stdout
        mounts = dict(re.findall(r" on (.+) \((\w+)", listing))
    kind = next((mounts[str(place)] for place in (folder, *folder.parents) if str(place) in mounts), "")
    return kind.startswith(_NETWORK_FILE_SYSTEMS)
