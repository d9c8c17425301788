"""Batch: one statement run for each row of an Ion file, for whichever database."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, ClassVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import POSITIVE, Code, Model
from engine.model.plugin import Task
from engine.plugins.common.groups import Grouped
from engine.plugins.common.progress import Progress
from engine.plugins.jdbc.login import Login
from engine.plugins.jdbc.scanner import bind_positions, identifier, quoted
from engine.plugins.jdbc.session import Session


class BatchTask(Login, Task, metaclass=Grouped):
    """All the rows go in one transaction."""

    from_: Annotated[str, "The URI of an Ion file of rows."]
    sql: Annotated[
        str | None, "The statement, with a ? for each value. By default, an INSERT into table.", Code("sql")
    ] = None
    table: Annotated[str | None, "The table to insert into, if there is no sql."] = None
    columns: Annotated[list[str], "The fields to take from each row, in order. By default, all of them."] = []
    chunk: Annotated[int, "How many rows to send at a time.", POSITIVE] = 1000

    unsupported: ClassVar[tuple[str, ...]] = ("timeZoneId", "retryScope")
    # Unless retryScope says otherwise, Kestra's retries are for a download from its storage that breaks off.
    obsolete: ClassVar[dict[str, str]] = dict.fromkeys(
        ("maxRetries", "retryBackoff", "resumeOnRetry", "inputHandling", "localBufferMaxBytes"),
        "the file is read from the local disk",
    )

    class Output(Model):
        row_count: Annotated[int, "How many rows were read."]
        updated_count: Annotated[int, "How many rows the database changed."]

    def __post_init__(self) -> None:
        if self.sql is None and self.table is None:
            raise ValueError('it needs "sql" or "table"')

    async def run(self, context: RunContext) -> Output:
        session = self.reach(context, self.settings(context)).session
        return await context.blocking(self._load, context, session, context.path_of(self.from_), cancel=session.cancel)

    def _load(self, context: RunContext, session: Session, source: Path) -> Output:
        from engine.formats import ion
        from engine.formats.tables import columns_of

        fields = columns_of(Progress(context, "checked").rows(ion.read_rows(source)))
        read = updated = 0
        with session.opened(), session.transaction():
            columns, statement = self._statement(context, session, fields)
            sql, width = bind_positions(statement, session.dialect)
            names = _fields_for(columns, fields, context) if columns else fields
            records = _records(Progress(context, "loaded").rows(ion.read_rows(source)), names, width)
            while chunk := list(islice(records, self.chunk)):
                updated += session.execute_many(sql, chunk)
                read += len(chunk)
            context.checkpoint()
        context.metric("records", read)
        context.metric("updated", updated)
        return self.Output(row_count=read, updated_count=updated)

    def _statement(self, context: RunContext, session: Session, fields: list[str]) -> tuple[list[str], str]:
        if self.sql is not None:
            return self.columns, self.sql.strip().removesuffix(";")
        table = identifier(self.table or "", session.dialect)
        columns, spell = self.columns, identifier
        if not columns:
            columns, spell = session.columns_of(table), quoted
            folded, known = {name.casefold() for name in fields}, {name.casefold() for name in columns}
            columns = [column for column in columns if column.casefold() in folded] or columns
            if unused := [name for name in fields if name.casefold() not in known]:
                context.log.warn(f"{self.table} has no column for these fields: {', '.join(unused)}")
        names = ", ".join(spell(column, session.dialect) for column in columns)
        return columns, f"INSERT INTO {table} ({names}) VALUES ({', '.join('?' * len(columns))})"


def _fields_for(columns: list[str], fields: list[str], context: RunContext) -> list[str]:
    """The field for each column. As in SQL, letter case tells names apart only where it must."""
    by_name = {name.casefold(): name for name in fields} | {name: name for name in fields}
    bare = [column.strip('"`') for column in columns]
    names = [by_name.get(column) or by_name.get(column.casefold(), column) for column in bare]
    missing = [name for name in names if name not in by_name] if fields else []
    if len(missing) == len(names):
        raise TaskError(f"no row has any of the fields {', '.join(missing)}", hint=f"they have {', '.join(fields)}")
    if missing:
        context.log.warn(f"no row has these fields, so they are loaded as null: {', '.join(missing)}")
    return names


def _records(rows: Iterator[Any], names: list[str], width: int) -> Iterator[Sequence[Any]]:
    for number, row in enumerate(rows, 1):
        record = [row.get(name) for name in names] if isinstance(row, dict) else row if isinstance(row, list) else [row]
        if len(record) > width:
            raise TaskError(
                f"row {number} has {len(record)} values, but the statement has {width} ?",
                hint="list the fields to load in columns",
            )
        yield record + [None] * (width - len(record))
