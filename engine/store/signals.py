"""Requests to whichever process owns an execution."""

from collections.abc import Container
from typing import Any, Literal

from msgspec import Struct

from engine.store.codec import decode, encode
from engine.store.database import Database
from engine.store.vault import Vault

SignalKind = Literal["kill", "resume", "continue", "step", "skip", "mock", "retry", "break", "breakpoints"]


class Signal(Struct):
    """`task_run` is the number of the task run that is meant, where several could be."""

    execution_id: str
    kind: SignalKind
    task_run: int | None = None
    payload: Any = None


class Signals:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def send(self, signal: Signal) -> None:
        sealed = self._vault.seal(encode(signal.payload)) if signal.payload else None
        with self._database.transaction() as connection:
            row = (signal.execution_id, signal.kind, signal.task_run, sealed)
            connection.execute("INSERT INTO signals VALUES (NULL, ?, ?, ?, ?)", row)

    def take(self, execution_ids: Container[str]) -> list[Signal]:
        """Remove and return the signals for these executions, oldest first."""
        rows = [row for row in self._database.query("SELECT * FROM signals ORDER BY id") if row[1] in execution_ids]
        if rows:
            with self._database.transaction(sync=False) as connection:
                connection.executemany("DELETE FROM signals WHERE id = ?", [row[:1] for row in rows])
        return [
            Signal(execution_id, kind, task_run, sealed and decode(self._vault.unseal(sealed, "a request")))
            for _, execution_id, kind, task_run, sealed in rows
        ]

    def discard(self, execution_id: str) -> None:
        with self._database.transaction(sync=False) as connection:
            connection.execute("DELETE FROM signals WHERE execution_id = ?", (execution_id,))
