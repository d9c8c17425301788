"""Each text that a flow has had when it was saved or run."""

import time

from msgspec import Struct

from engine.errors import FlowdeckError
from engine.store.database import Database


class Revision(Struct):
    number: int
    created: float


class Revisions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, namespace: str, flow_id: str, source: str) -> int:
        """The number of this text: the latest revision's if it is unchanged, else a new one."""
        with self._database.transaction(sync=False) as connection:
            latest, is_same = connection.execute(
                "SELECT revision, source = ? FROM revisions WHERE namespace = ? AND flow_id = ?"
                " ORDER BY revision DESC LIMIT 1",
                (source, namespace, flow_id),
            ).fetchone() or (0, False)
            if not is_same:
                row = (namespace, flow_id, latest + 1, time.time(), source)
                connection.execute("INSERT INTO revisions VALUES (?, ?, ?, ?, ?)", row)
        return int(latest + (not is_same))

    def history(self, namespace: str, flow_id: str) -> list[Revision]:
        """Newest first."""
        sql = "SELECT revision, created FROM revisions WHERE namespace = ? AND flow_id = ? ORDER BY revision DESC"
        return [Revision(*row) for row in self._database.query(sql, (namespace, flow_id))]

    def source(self, namespace: str, flow_id: str, revision: int) -> str:
        sql = "SELECT source FROM revisions WHERE namespace = ? AND flow_id = ? AND revision = ?"
        for (source,) in self._database.query(sql, (namespace, flow_id, revision)):
            return str(source)
        raise FlowdeckError(f'the flow "{namespace}.{flow_id}" has no revision {revision}')
