"""PostgreSQL."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Between, Code, Model
from engine.model.plugin import Task
from engine.plugins.common.groups import Grouped
from engine.plugins.common.progress import Progress
from engine.plugins.jdbc.batch import BatchTask
from engine.plugins.jdbc.login import Database, Login
from engine.plugins.jdbc.queries import QueriesTask, QueryTask, QueryTrigger
from engine.plugins.jdbc.scanner import Dialect, identifier, split
from engine.plugins.jdbc.session import Settings

if TYPE_CHECKING:
    from engine.plugins.jdbc.drivers.postgresql import PostgresSession

SslMode = Literal["DISABLE", "ALLOW", "PREFER", "REQUIRE", "VERIFY_CA", "VERIFY_FULL"]

_ONE_CHARACTER = Between(1, 1)
_CHUNK_BYTES = 128 * 1024


class PostgresLogin(Login):
    __slots__ = ()

    ssl: Annotated[bool, "Require TLS, and check the server's certificate and name."] = False
    ssl_mode: Annotated[SslMode | None, "How much to require of TLS. It wins over ssl."] = None
    ssl_root_cert: Annotated[str | None, "The authority that signed the server's certificate, in PEM."] = None
    ssl_cert: Annotated[str | None, "The client's certificate, in PEM."] = None
    ssl_key: Annotated[str | None, "The client's private key, in PEM.", CREDENTIAL] = None
    ssl_key_password: Annotated[str | None, "The password of that key.", CREDENTIAL] = None

    tested_with = "PostgreSQL 15"

    def reach(self, context: RunContext, settings: Settings) -> Database:
        return Database(self.session(settings))

    def session(self, settings: Settings) -> "PostgresSession":
        from engine.plugins.jdbc.drivers.postgresql import PostgresSession

        return PostgresSession(
            settings,
            ssl=self.ssl,
            pems={"sslrootcert": self.ssl_root_cert, "sslcert": self.ssl_cert, "sslkey": self.ssl_key},
            sslmode=self.ssl_mode and self.ssl_mode.lower().replace("_", "-"),
            sslpassword=self.ssl_key_password,
        )


class Query(PostgresLogin, QueryTask, tag="io.kestra.plugin.jdbc.postgresql.Query"):
    """Run one SQL statement on PostgreSQL."""


class Queries(PostgresLogin, QueriesTask, tag="io.kestra.plugin.jdbc.postgresql.Queries"):
    """Run several SQL statements on PostgreSQL, by default in one transaction."""


class Batch(PostgresLogin, BatchTask, tag="io.kestra.plugin.jdbc.postgresql.Batch"):
    """Run a statement on PostgreSQL for each row of an Ion file, in one transaction."""


class Trigger(PostgresLogin, QueryTrigger, tag="io.kestra.plugin.jdbc.postgresql.Trigger"):
    """Start an execution when a query on PostgreSQL returns rows."""


class Copy(PostgresLogin, Task, metaclass=Grouped):
    """The options of PostgreSQL's COPY."""

    table: Annotated[str | None, "The table, with or without its schema."] = None
    columns: Annotated[list[str], "The columns, in the file's order. By default, all of them."] = []
    format: Annotated[Literal["TEXT", "CSV", "BINARY"], "The file's format."] = "TEXT"
    header: Annotated[bool | None, "Whether the first line names the columns."] = None
    delimiter: Annotated[str | None, "What separates fields: a comma in CSV, a tab in TEXT.", _ONE_CHARACTER] = None
    null_string: Annotated[str | None, "What stands for null: an unquoted empty field in CSV, \\N in TEXT."] = None
    quote: Annotated[str | None, "What quotes a CSV field.", _ONE_CHARACTER] = None
    escape: Annotated[str | None, "What goes before a quote inside a quoted CSV field.", _ONE_CHARACTER] = None
    force_quote: Annotated[list[str], "Columns to quote always when writing CSV, or * for all."] = []
    force_not_null: Annotated[list[str], "Columns in which the null string is read as text."] = []
    force_null: Annotated[list[str], "Columns in which even a quoted null string is read as null."] = []
    encoding: Annotated[str | None, "The file's encoding, by PostgreSQL's name. By default, UTF8."] = None
    freeze: Annotated[bool, "Load the rows already frozen."] = False
    oids: Annotated[bool, "Copy each row's OID, which PostgreSQL has not had since version 12."] = False

    unsupported = ("socketTimeout",)

    def _relation(self, dialect: Dialect) -> str:
        return identifier(self.table or "", dialect) + (f" {_listed(self.columns, dialect)}" if self.columns else "")

    def _options(self, dialect: Dialect) -> str:
        from psycopg.sql import quote

        texts = {
            "DELIMITER": self.delimiter,
            "NULL": self.null_string,
            "QUOTE": self.quote,
            "ESCAPE": self.escape,
            "ENCODING": self.encoding,
        }
        lists = {"FORCE_QUOTE": self.force_quote, "FORCE_NOT_NULL": self.force_not_null, "FORCE_NULL": self.force_null}
        flags = {"HEADER": self.header, "FREEZE": self.freeze, "OIDS": self.oids}
        options = [f"FORMAT {self.format}", *(name for name, is_set in flags.items() if is_set)]
        options += [f"{name} {quote(text)}" for name, text in texts.items() if text is not None]
        options += [f"{name} {_listed(columns, dialect)}" for name, columns in lists.items() if columns]
        return f"WITH ({', '.join(options)})"


def _listed(columns: list[str], dialect: Dialect) -> str:
    return "*" if columns == ["*"] else f"({', '.join(identifier(column, dialect) for column in columns)})"


class CopyIn(Copy, tag="io.kestra.plugin.jdbc.postgresql.CopyIn"):
    """Load a file into a PostgreSQL table with COPY: all of it, or none."""

    from_: Annotated[str, "The URI of the file."]

    class Output(Model):
        row_count: Annotated[int, "How many rows were loaded."]

    def __post_init__(self) -> None:
        if self.table is None:
            raise ValueError('it needs "table"')

    async def run(self, context: RunContext) -> Output:
        source = context.path_of(self.from_)
        session = self.session(self.settings(context))
        sql = f"COPY {self._relation(session.dialect)} FROM STDIN {self._options(session.dialect)}"

        def work() -> int:
            with session.opened():
                return session.copy_in(sql, Progress(context, "loaded", source.stat().st_size).chunks(_chunks(source)))

        context.metric("rows", count := await context.blocking(work, cancel=session.cancel))
        return self.Output(row_count=count)


def _chunks(source: Path) -> Iterator[bytes]:
    with source.open("rb", buffering=0) as file:
        yield file.read(_CHUNK_BYTES).removeprefix(BOM_UTF8)  # PostgreSQL would load it as part of the first value
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


class CopyOut(Copy, tag="io.kestra.plugin.jdbc.postgresql.CopyOut"):
    """Write a PostgreSQL table, or the rows of a query, to a file with COPY."""

    sql: Annotated[str | None, "A query, in place of table.", Code("sql")] = None

    class Output(Model):
        uri: Annotated[str, "The file."]
        row_count: Annotated[int, "How many rows were written."]

    def __post_init__(self) -> None:
        if self.sql is None and self.table is None:
            raise ValueError('it needs "sql" or "table"')

    async def run(self, context: RunContext) -> Output:
        session = self.session(self.settings(context))
        dialect = session.dialect
        # Splitting drops the semicolon and the comment that often end a query, and that parentheses cannot hold.
        query = "; ".join(statement.text for statement in split(self.sql or "", dialect))
        sql = f"COPY {f'({query})' if query else self._relation(dialect)} TO STDOUT {self._options(dialect)}"
        target = context.temporary(".csv" if self.format == "CSV" else "")

        def work() -> CopyOut.Output:
            with session.opened(), target.open("wb") as file:
                count = session.copy_out(sql, lambda rows: file.writelines(Progress(context, "wrote").rows(rows)))
            context.metric("rows", count)
            return self.Output(uri=context.store(target), row_count=count)

        return await context.blocking(work, cancel=session.cancel)
