"""Writing one execution. Everything passes through its masker on the way to the disk."""

import sqlite3
from collections.abc import Iterable
from typing import Any, TypeVar

from msgspec import structs

from engine.masking import Masker
from engine.model.records import Execution, TaskRun
from engine.store.codec import encode
from engine.store.vault import Vault

Record = TypeVar("Record", Execution, TaskRun)
LogRow = tuple[int | None, str | None, int, int, float, int, bool, bytes]

# Only what a flow can put text in is masked: a short secret must not garble an id or a state.
_DATA_FIELDS = {
    Execution: ("inputs", "outputs", "labels", "trigger", "error", "memory"),
    TaskRun: ("value", "outputs", "error", "rendered", "memory", "variables"),
}
_WRITE_EXECUTION = """
    INSERT INTO executions
        (id, namespace, flow_id, parent_id, state, started, ended, owner, changed, record, sealed, secrets)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET
        state = excluded.state, ended = excluded.ended, owner = excluded.owner, changed = excluded.changed,
        has_slot = has_slot AND excluded.ended IS NULL,
        record = excluded.record, sealed = excluded.sealed, secrets = excluded.secrets
    RETURNING key
"""


class Recorder:
    """Collects what has changed since the last commit."""

    def __init__(self, execution: Execution, masker: Masker, vault: Vault) -> None:
        self.execution = execution
        self.task_runs: dict[int, TaskRun] = {}
        self.logs: list[LogRow] = []  # already masked, since a secret can straddle two chunks
        self._masker, self._vault = masker, vault
        self._discarded: list[int] = []
        self._written_logs = self._writing_secrets = self._written_secrets = 0
        self._key: int | None = None
        self.is_changed = True

    def discard(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self.task_runs.pop(number, None)
            self._discarded.append(number)
        self.execution.generation += 1
        self.is_changed = True

    def write(self, connection: sqlite3.Connection, change: int) -> None:
        self._writing_secrets = len(self._masker.values)
        if self.is_changed or self._key is None or self._writing_secrets != self._written_secrets:
            self._key = self._write_execution(connection, change)
        key = self._key
        if self._discarded:
            rows = [(key, number) for number in self._discarded]
            connection.executemany("DELETE FROM task_runs WHERE execution = ? AND number = ?", rows)
        connection.executemany(
            "REPLACE INTO task_runs VALUES (?, ?, ?, ?, ?)",
            [(key, number, change, *self._blobs(task_run)) for number, task_run in self.task_runs.items()],
        )
        logs = self.logs[:]  # a task's thread may add more meanwhile
        self._written_logs = len(logs)
        if logs:
            connection.executemany(f"INSERT INTO logs VALUES (NULL, {key}, ?, ?, ?, ?, ?, ?, ?, ?)", logs)

    def committed(self) -> None:
        self.task_runs.clear()
        self._discarded.clear()
        del self.logs[: self._written_logs]
        self._written_secrets = self._writing_secrets
        self.is_changed = False

    def _write_execution(self, connection: sqlite3.Connection, change: int) -> int:
        execution = self.execution
        secrets = self._vault.seal(encode(list(self._masker.values))) if self._masker else None
        row = (
            execution.id, execution.namespace, execution.flow_id, execution.parent_id, execution.state.value,
            execution.started, execution.ended, execution.owner, change, *self._blobs(execution), secrets,
        )  # fmt: skip
        return int(connection.execute(_WRITE_EXECUTION, row).fetchall()[0][0])

    def _blobs(self, record: Record) -> tuple[bytes, bytes | None]:
        plain = encode(record)
        if not self._masker:
            return plain, None
        shown = encode(masked(record, self._masker))
        return shown, None if shown == plain else self._vault.seal(plain)


def masked(record: Record, masker: Masker) -> Record:
    if not masker:
        return record
    fields: dict[str, Any] = {name: masker.mask_value(getattr(record, name)) for name in _DATA_FIELDS[type(record)]}
    if isinstance(record, TaskRun):
        fields["attempts"] = [structs.replace(each, error=masker.mask_value(each.error)) for each in record.attempts]
        fields["metrics"] = [
            structs.replace(metric, name=masker.mask(metric.name), tags=masker.mask_value(metric.tags))
            for metric in record.metrics
        ]
    elif record.options and record.options.mocks:
        mocks = record.options.mocks.items()
        shown = {name: structs.replace(mock, outputs=masker.mask_value(mock.outputs)) for name, mock in mocks}
        fields["options"] = structs.replace(record.options, mocks=shown)
    return structs.replace(record, **fields)


def next_change(connection: sqlite3.Connection) -> int:
    return int(connection.execute("UPDATE changes SET last = last + 1 RETURNING last").fetchall()[0][0])
