"""SQLite, through the standard library."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from engine.formats import json
from engine.plugins.jdbc.scanner import Dialect
from engine.plugins.jdbc.session import InProcessSession, Result, Settings


class SqliteSession(InProcessSession):
    """`database` is a file, or a name that SQLite gives a meaning, such as ":memory:" or a "file:" URI."""

    dialect = Dialect(quotes=(*Dialect().quotes, r"`[^`]*+`?", r"\[[^\]]*+\]?"))
    errors = (sqlite3.Error, OverflowError)

    def __init__(self, settings: Settings, database: Path | str) -> None:
        super().__init__(settings)
        self._database = database
        self.target = f"SQLite database {database.name}" if isinstance(database, Path) else "SQLite"

    def connect(self) -> None:
        self._connection = sqlite3.connect(self._database, isolation_level=None, uri=True, check_same_thread=False)

    def execute(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Result]:
        cursor = self._connection.execute(sql, [_bound(value) for value in values])
        if cursor.description:
            yield Result([column[0] for column in cursor.description], cursor)


def _bound(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value)
    return value if isinstance(value, str | int | float | bytes | None) else str(value)
