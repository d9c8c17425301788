"""What the SQL tasks ask of a database, whichever it is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, tzinfo
from typing import Any, ClassVar

from msgspec import Struct

from engine.errors import TaskError
from engine.plugins.jdbc.scanner import Dialect, Statement

Converter = Callable[[Any], Any]


class Result(Struct):
    """One result set. Its records are read once, before the session is used again."""

    columns: list[str]
    records: Iterator[Sequence[Any]]


class Settings(Struct, kw_only=True):
    """What every database is opened with. `zone` is None for the machine's own."""

    url: str
    username: str | None
    password: str | None
    zone: tzinfo | None
    fetch_size: int
    warn: Callable[[str], None]

    def in_zone(self, moment: Any) -> Any:
        return moment.astimezone(self.zone) if isinstance(moment, datetime) else moment


class Session:
    """One connection, which commits each statement unless in `transaction`. Only `cancel` may come from another thread.

    The constructor only reads the settings; `connect` is the first call that blocks.
    """

    dialect: ClassVar[Dialect]
    errors: ClassVar[tuple[type[Exception], ...]]
    """What the client library raises when the database, or the way to it, is at fault."""

    target: str
    """The database as messages name it, with no credential."""

    takes_scripts = False
    """Whether Kestra's Query task may hold several statements for this database."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def connect(self) -> None:
        raise NotImplementedError

    def execute(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Result]:
        """Run one statement, marked for this dialect, as its result sets are asked for."""
        raise NotImplementedError

    def execute_many(self, sql: str, records: Sequence[Sequence[Any]]) -> int:
        """Run one statement for each record, and return how many rows changed."""
        raise NotImplementedError

    def columns_of(self, table: str) -> list[str]:
        (columns,) = [result.columns for result in self.execute(f"SELECT * FROM {table} LIMIT 0")]
        return columns

    def cancel(self) -> None:
        """Interrupt the running statement."""
        raise NotImplementedError

    def close(self) -> None:
        """Disconnect, which undoes whatever is not committed."""
        raise NotImplementedError

    def cause(self, error: Any) -> str:
        """The database's own words for one of `errors`."""
        return str(error)

    def line_of(self, error: Any, statement: Statement) -> int:
        """The line of the script that an error points at."""
        return statement.line

    def command(self, sql: str) -> None:
        for result in self.execute(sql):
            drain(result.records)

    def begin(self) -> None:
        self.command("BEGIN")

    def commit(self) -> None:
        self.command("COMMIT")

    @contextmanager
    def transaction(self, wanted: bool = True) -> Iterator[None]:
        """Commit at the end of the block; after an error, closing the session rolls back."""
        if wanted:
            self.begin()
        yield
        if wanted:
            self.commit()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Connect for the length of the block, and put the client's errors into one message each."""
        try:
            self.connect()
        except self.errors as error:
            hint = "flowdeck runs outside Docker, so try localhost" if "host.docker.internal" in self.target else None
            raise TaskError(f"cannot connect to {self.target}: {self._told(error)}", hint=hint) from None
        try:
            yield
        except self.errors as error:
            raise TaskError(f"{self.target}: {self._told(error)}") from None
        finally:
            self.close()

    @contextmanager
    def running(self, statement: Statement, source: str) -> Iterator[None]:
        """Say where in the property `source` a statement failed."""
        try:
            yield
        except self.errors as error:
            place = f"line {self.line_of(error, statement)} of {source}"
            raise TaskError(f"{self.target}: {place}: {self._told(error)}") from None

    def _told(self, error: Exception) -> str:
        return " ".join(self.cause(error).split())


class InProcessSession(Session):
    """A database that runs inside the engine's process. DuckDB's client follows the interface of SQLite's."""

    _connection: Any = None

    def commit(self) -> None:
        self._connection.commit()  # the script may have committed already, which the statement would not forgive

    def cancel(self) -> None:
        if self._connection:
            self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()


def drain(records: Iterable[Any]) -> None:
    for _ in records:
        pass


def fetched(cursor: Any, size: int) -> Iterator[Sequence[Any]]:
    """The records of a DB-API cursor, `size` at a time in memory."""
    while records := cursor.fetchmany(size):
        yield from records


def converted(records: Iterator[Sequence[Any]], converters: Sequence[Converter | None]) -> Iterator[Sequence[Any]]:
    """Records with each column's converter, if it has one, applied to all but nulls."""
    wanted = [(index, convert) for index, convert in enumerate(converters) if convert]

    def apply(record: Sequence[Any]) -> list[Any]:
        cells = list(record)
        for index, convert in wanted:
            if cells[index] is not None:
                cells[index] = convert(cells[index])
        return cells

    return map(apply, records) if wanted else records
