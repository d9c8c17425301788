"""Freeing the disk of finished executions, with their logs and files."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from engine.model.records import Level, State
from engine.paths import remove_tree
from engine.store import Store
from engine.store.storage import flow_prefix

BATCH = 100

# A subflow stays while its parent is unfinished, since the parent may still read it.
_FINISHED = (
    "owner IS NULL AND NOT EXISTS"
    " (SELECT 1 FROM executions AS parent WHERE parent.id = executions.parent_id AND parent.owner IS NOT NULL)"
)
_RECORD = "CAST(record AS TEXT)"


class Selection(Struct, kw_only=True):
    """Which executions or logs. A namespace takes in those under it."""

    before: float
    after: float | None = None
    namespace: str | None = None
    flow_id: str | None = None
    flow_name: str | None = None  # the two together
    execution_id: str | None = None
    states: Sequence[State] = ()

    def of_executions(self) -> tuple[list[str], list[Any]]:
        """SQL tests, and their arguments, of all but the times."""
        tests: dict[str, Sequence[Any]] = {}
        if self.namespace:
            tests["instr(namespace || '.', ?) = 1"] = [f"{self.namespace}."]
        if self.flow_id:
            tests["flow_id = ?"] = [self.flow_id]
        if self.flow_name:
            tests["namespace || '.' || flow_id = ?"] = [self.flow_name]
        if self.execution_id:
            tests["id = ?"] = [self.execution_id]
        if self.states:
            tests[f"state IN ({_marks(self.states)})"] = [state.value for state in self.states]
        return list(tests), [argument for arguments in tests.values() for argument in arguments]


class Parts(Struct, frozen=True, kw_only=True):
    """What to delete of each execution. Metrics are part of its record, so they always go with that."""

    executions: bool = True
    logs: bool = True
    metrics: bool = True
    files: bool = True


EVERYTHING = Parts()
NOTHING = Parts(executions=False, logs=False, metrics=False, files=False)


class Purged(Struct):
    """What the selected executions held, whether or not each part was deleted."""

    executions: int = 0
    log_lines: int = 0
    metrics: int = 0
    files: int = 0
    file_bytes: int = 0


async def purge_in_batches(store: Store, selection: Selection, parts: Parts = EVERYTHING, batch: int = BATCH) -> Purged:
    """Executions that started after and ended before the selection's times. Other work goes on between batches."""
    purged = Purged()
    for rows in _batches(store, selection, batch):
        # Files go first: a kill in between then leaves records, by which the next purge finds the rest.
        await asyncio.to_thread(_purge_files, store, rows, parts, purged)
        _purge_records(store, rows, parts, purged)
    if parts == EVERYTHING and selection == Selection(before=selection.before):
        with store.database.transaction() as connection:  # those that PurgeExecutions was asked to leave behind
            connection.execute(
                "DELETE FROM logs WHERE execution NOT IN (SELECT key FROM executions) AND time <= ?",
                (selection.before,),
            )
        await asyncio.to_thread(_empty_trash, store, selection.before)
    if parts != NOTHING:
        await _shrink(store)
    return purged


async def purge_logs(store: Store, selection: Selection, levels: Sequence[Level] = ()) -> int:
    """Delete the log lines that were written between the selection's times, and tell how many there were."""
    of_executions, arguments = selection.of_executions()
    tests = [f"execution IN (SELECT key FROM executions WHERE {' AND '.join(of_executions)})"] if of_executions else []
    tests.append("time BETWEEN ? AND ?")
    arguments += [selection.after or 0, selection.before]
    if levels:
        tests.append(f"level IN ({_marks(levels)})")
        arguments += [level.value for level in levels]
    chosen = f"SELECT id FROM logs WHERE id > ? AND {' AND '.join(tests)} ORDER BY id LIMIT {BATCH * 10}"
    lines, last = 0, 0
    while True:
        with store.database.transaction() as connection:
            sql = f"DELETE FROM logs WHERE id IN ({chosen}) RETURNING id, lines"
            rows = connection.execute(sql, [last, *arguments]).fetchall()
        if not rows:
            await _shrink(store)
            return lines
        lines, last = lines + sum(row[1] for row in rows), max(rows)[0]
        await asyncio.sleep(0)


def _batches(store: Store, selection: Selection, size: int) -> Iterator[list[Any]]:
    tests, arguments = selection.of_executions()
    sql = (
        "SELECT key, namespace, flow_id, id FROM executions"
        f" WHERE key > ? AND started >= ? AND ended <= ? AND {' AND '.join([_FINISHED, *tests])} ORDER BY key LIMIT ?"
    )
    last = 0
    while rows := store.database.query(sql, [last, selection.after or 0, selection.before, *arguments, size]):
        yield rows
        last = rows[-1][0]


def _purge_records(store: Store, rows: list[Any], parts: Parts, purged: Purged) -> None:
    """Of those that are still finished: another process may have restarted one since it was picked."""
    with store.database.transaction() as connection:
        picked = ", ".join(str(row[0]) for row in rows)
        keys = {
            key
            for (key,) in connection.execute(f"SELECT key FROM executions WHERE key IN ({picked}) AND owner IS NULL")
        }
        among = f"IN ({', '.join(map(str, keys))})"
        purged.executions += len(keys)
        purged.log_lines += int(
            connection.execute(f"SELECT total(lines) FROM logs WHERE execution {among}").fetchone()[0]
        )
        count_metrics = (
            f"SELECT total(json_array_length({_RECORD}, '$.metrics')) FROM task_runs WHERE execution {among}"
        )
        purged.metrics += int(connection.execute(count_metrics).fetchone()[0])
        if parts.logs:
            connection.execute(f"DELETE FROM logs WHERE execution {among}")
        if parts.executions:
            connection.execute(f"DELETE FROM task_runs WHERE execution {among}")
            connection.execute(f"DELETE FROM executions WHERE key {among}")
        elif parts.metrics:
            stripped = f"CAST(json_remove({_RECORD}, '$.metrics') AS BLOB)"
            connection.execute(f"UPDATE task_runs SET record = {stripped} WHERE execution {among}")


def _purge_files(store: Store, rows: list[Any], parts: Parts, purged: Purged) -> None:
    for _, namespace, flow_id, execution_id in rows:
        prefix = f"{flow_prefix(namespace, flow_id)}/executions/{execution_id}"
        sizes = [path.stat().st_size for path in (store.storage.root / prefix).rglob("*") if path.is_file()]
        purged.file_bytes += sum(sizes)
        purged.files += len(store.storage.purge(prefix) if parts.files else sizes)


def _empty_trash(store: Store, before: float) -> None:
    """Each folder there holds what was replaced or deleted on one day, or at one time."""
    for folder in (store.folder / "trash").glob("*/"):
        if all(path.lstat().st_ctime <= before for path in (folder, *folder.rglob("*"))):
            remove_tree(folder)


async def _shrink(store: Store) -> None:
    """Give the freed pages back to the file system, a few megabytes at a time."""
    left = None
    while left != (left := store.database.query("PRAGMA freelist_count")[0][0]):
        with store.database.transaction(sync=False) as connection:
            for _ in range(min(left, 1000)):  # Python steps this pragma once, and each step frees one page
                connection.execute("PRAGMA incremental_vacuum").close()
        await asyncio.sleep(0)


def _marks(values: Sequence[Any]) -> str:
    return ", ".join("?" * len(values))
