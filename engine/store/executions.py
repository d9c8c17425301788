"""Reading executions and their task runs, and the writes that processes must take turns at."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from engine.errors import FlowdeckError
from engine.model.records import Execution, State, TaskRun
from engine.store.codec import decode, encode
from engine.store.database import Database
from engine.store.recorder import Record, next_change
from engine.store.vault import Vault

KEY_OF = "(SELECT key FROM executions WHERE id = ?)"
UNCLAIMED = ""  # the owner of an unfinished execution that waits for an engine


class ExecutionNotFound(FlowdeckError):
    """No execution has the id."""


class Stored(Struct):
    """An execution with all that it needs to go on. `secrets` are the values that it masks."""

    execution: Execution
    task_runs: list[TaskRun]
    secrets: list[str]


class Executions:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def select(self, clauses: str, arguments: Sequence[Any] = ()) -> list[Execution]:
        """The executions that SQL clauses pick, such as `WHERE state = ? ORDER BY key DESC`."""
        rows = self._database.query(f"SELECT record FROM executions {clauses}", arguments)
        return [decode(record, Execution) for (record,) in rows]

    def get(self, execution_id: str) -> Execution | None:
        return next(iter(self.select("WHERE id = ?", (execution_id,))), None)

    def find(self, prefix: str, namespace: str | None = None, flow_id: str | None = None) -> Execution:
        """By its id, by the start of its id, or as `last`. If a namespace or a flow is named, it must be that one's."""
        if prefix == "last":
            found = self.select("WHERE parent_id IS NULL ORDER BY key DESC LIMIT 1")
        else:
            found = self.select("WHERE id >= ? AND id < ? || '~' LIMIT 2", (prefix, prefix))
        if len(found) > 1:
            raise ExecutionNotFound(f'several executions start with "{prefix}"', hint="give more of the id")
        if not found:
            raise ExecutionNotFound(f'there is no execution "{prefix}"', hint="list them with: flowdeck executions")
        if namespace not in (None, found[0].namespace) or flow_id not in (None, found[0].flow_id):
            raise ExecutionNotFound(f'execution "{prefix}" belongs to {found[0].flow_name}')
        return found[0]

    def newest(self, limit: int, namespace: str | None = None, flow_id: str | None = None) -> list[Execution]:
        if flow_id is None:
            return self.select("ORDER BY key DESC LIMIT ?", (limit,))
        return self.select("WHERE namespace = ? AND flow_id = ? ORDER BY key DESC LIMIT ?", (namespace, flow_id, limit))

    def count_by_state(self, namespace: str, flow_id: str, since: float, until: float) -> dict[str, int]:
        sql = "SELECT state, count(*) FROM executions WHERE namespace = ? AND flow_id = ? AND started BETWEEN ? AND ?"
        return dict(self._database.query(f"{sql} GROUP BY state", (namespace, flow_id, since, until)))

    def unfinished(self) -> list[Execution]:
        return self.select("INDEXED BY executions_open WHERE owner IS NOT NULL ORDER BY key")

    def owners(self) -> list[str]:
        sql = "SELECT DISTINCT owner FROM executions INDEXED BY executions_open WHERE owner IS NOT NULL"
        return [owner for (owner,) in self._database.query(sql)]

    def last_change(self) -> int:
        """Every commit of executions takes the next number, and marks its rows with it."""
        return int(self._database.query("SELECT last FROM changes")[0][0])

    def changed_since(self, change: int) -> tuple[list[Execution], int]:
        """The executions written after a change, and the change to ask from next."""
        last = self.last_change()
        return self.select("WHERE changed > ? AND changed <= ? ORDER BY changed, key", (change, last)), last

    def task_runs(self, execution_id: str, since: int = 0) -> list[TaskRun]:
        """In the order of creation."""
        sql = f"SELECT record FROM task_runs WHERE execution = {KEY_OF} AND changed > ? ORDER BY number"
        return [decode(record, TaskRun) for (record,) in self._database.query(sql, (execution_id, since))]

    def unsealed(self, execution_id: str) -> Stored:
        """With the true values of its secrets: for running and rendering, never for showing."""
        found = self._database.query("SELECT record, sealed, secrets FROM executions WHERE id = ?", (execution_id,))
        if not found:
            raise ExecutionNotFound(f'there is no execution "{execution_id}"')

        def opened(record: bytes, sealed: bytes | None) -> bytes:
            return self._vault.unseal(sealed, f"execution {execution_id}") if sealed else record

        sql = f"SELECT record, sealed FROM task_runs WHERE execution = {KEY_OF} ORDER BY number"
        task_runs: list[TaskRun] = [decode(opened(*row), TaskRun) for row in self._database.query(sql, (execution_id,))]
        return Stored(decode(opened(*found[0][:2]), Execution), task_runs, decode(opened(b"[]", found[0][2])))

    def amend(
        self,
        execution_id: str,
        change: Callable[[Execution], object],
        open_task_runs: tuple[State, float, str | None] | None = None,
    ) -> None:
        """Change an execution that no engine is writing, and end its open task runs with a state, time and error."""
        with self._database.transaction() as connection:
            number = next_change(connection)
            sql = "SELECT key, record, sealed FROM executions WHERE id = ?"
            key, *blobs = connection.execute(sql, (execution_id,)).fetchone()
            execution, blobs = self._amended(Execution, blobs, change)
            connection.execute(
                "UPDATE executions SET record = ?, sealed = ?, state = ?, ended = ?4, owner = ?, changed = ?,"
                " has_slot = has_slot AND ?4 IS NULL WHERE key = ?",
                (*blobs, execution.state.value, execution.ended, execution.owner, number, key),
            )
            if open_task_runs:
                sql = "SELECT number, record, sealed FROM task_runs WHERE execution = ?"
                for place, *blobs in connection.execute(sql, (key,)).fetchall():
                    if decode(blobs[0], TaskRun).ended is None:
                        blobs = self._amended(TaskRun, blobs, lambda task_run: task_run.cut_short(*open_task_runs))[1]
                        connection.execute(
                            "REPLACE INTO task_runs VALUES (?, ?, ?, ?, ?)", (key, place, number, *blobs)
                        )

    def _amended(
        self, kind: type[Record], blobs: list[Any], change: Callable[[Record], object]
    ) -> tuple[Record, list[Any]]:
        """Change the shown record and its sealed twin alike. Without the key, the twin is of no use and stays."""
        shown, sealed = decode(blobs[0], kind), blobs[1]
        change(shown)
        if sealed:
            with suppress(FlowdeckError):
                true = decode(self._vault.unseal(sealed, "a record"), kind)
                change(true)
                sealed = self._vault.seal(encode(true))
        return shown, [encode(shown), sealed]

    def take_slot(self, execution: Execution, limit: int) -> bool:
        """Count a stored execution among its flow's, unless they are too many or another has queued for longer."""
        of_flow = "executions INDEXED BY executions_open WHERE owner IS NOT NULL AND namespace = ?1 AND flow_id = ?2"
        arguments = (execution.namespace, execution.flow_id, execution.id, limit, State.QUEUED, UNCLAIMED)
        is_free = (
            f"SELECT (SELECT count(*) FROM {of_flow} AND has_slot = 1 AND id != ?3) + (SELECT count(*) FROM (SELECT 1"
            f" FROM {of_flow} AND has_slot = 0 AND state = ?5 AND owner != ?6"
            " AND key < (SELECT key FROM executions WHERE id = ?3) LIMIT ?4)) < ?4"
            " OR (SELECT has_slot FROM executions WHERE id = ?3)"
        )
        with self._database.transaction(sync=False) as connection:
            if not connection.execute(is_free, arguments).fetchone()[0]:
                return False
            connection.execute("UPDATE executions SET has_slot = 1 WHERE id = ?", (execution.id,))
        return True

    def free_slot(self, execution_id: str) -> None:
        with self._database.transaction() as connection:
            connection.execute("UPDATE executions SET has_slot = 0 WHERE id = ?", (execution_id,))

    def delete(self, execution_ids: Iterable[str]) -> list[Execution]:
        """Delete those that have finished, with their task runs and logs. Their files are the caller's to remove."""
        deleted = []
        with self._database.transaction() as connection:
            for execution_id in execution_ids:
                for execution in self.select("WHERE id = ? AND owner IS NULL", (execution_id,)):
                    for table in ("task_runs", "logs"):
                        connection.execute(f"DELETE FROM {table} WHERE execution = {KEY_OF}", (execution_id,))
                    connection.execute("DELETE FROM executions WHERE id = ?", (execution_id,))
                    deleted.append(execution)
        return deleted


class Follower:
    """One execution as it goes on. Each refresh reads only the task runs that have changed."""

    def __init__(self, executions: Executions, execution: Execution) -> None:
        self._executions = executions
        self._seen = 0
        self.execution = execution
        self.task_runs: dict[int, TaskRun] = {}  # by number, in the order of creation
        self.refresh()

    def refresh(self) -> bool:
        """Whether anything has changed."""
        last = self._executions.last_change()
        if last == self._seen or (execution := self._executions.get(self.execution.id)) is None:
            return False
        if execution.generation != self.execution.generation:
            self._seen, self.task_runs = 0, {}
        changed = self._executions.task_runs(execution.id, self._seen)
        self.task_runs.update((task_run.number, task_run) for task_run in changed)
        has_changed = bool(changed) or execution != self.execution
        self.execution, self._seen = execution, last
        return has_changed
