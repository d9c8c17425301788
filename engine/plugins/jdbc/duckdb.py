"""DuckDB."""

import re
from pathlib import Path
from typing import Annotated, ClassVar

from engine.execution.context import RunContext
from engine.execution.files import place_input_files
from engine.plugins.common.groups import Grouped
from engine.plugins.jdbc.address import after_scheme
from engine.plugins.jdbc.embedded import Embedded, FileOutputs, database_file
from engine.plugins.jdbc.login import Database
from engine.plugins.jdbc.queries import QueriesTask, QueryTask, QueryTrigger
from engine.plugins.jdbc.session import Session, Settings


class DuckDb(Embedded):
    __slots__ = ()

    url: Annotated[str, "jdbc:duckdb: and a file's path. With no path, the database lasts for this task."] = (
        "jdbc:duckdb:"
    )
    input_files: Annotated[dict[str, str], "Files to put in {{ workingDir }}: each name with a URI or content."] = {}
    database_uri: Annotated[str | None, "The URI of a database file to work on a copy of."] = None
    community_extensions: Annotated[list[str] | None, "Extensions to install. By default ion, if the SQL uses it."] = (
        None
    )

    extra: ClassVar[tuple[str, str] | None] = ("duckdb", "duckdb")
    tested_with = "DuckDB"

    @property
    def stored_database(self) -> str | None:
        return self.database_uri

    def reach(self, context: RunContext, settings: Settings) -> Database:
        place_input_files(context, context.folder, self.input_files)
        return super().reach(context, settings)

    def located(self, context: RunContext) -> Path | str:
        name = after_scheme(self.url, "duckdb", "data/sales.db") or ":memory:"
        if re.match(r"\w*:", name):  # ":memory:", or a service such as "md:"
            return name
        (path := database_file(context, name)).parent.mkdir(parents=True, exist_ok=True)
        return path

    def session(self, context: RunContext, settings: Settings, database: Path | str) -> Session:
        from engine.plugins.jdbc.drivers.duckdb import DuckDbSession

        return DuckDbSession(settings, database, context.folder, self.community_extensions)


class Query(DuckDb, QueryTask, tag="io.kestra.plugin.jdbc.duckdb.Query"):
    """Run one SQL statement on DuckDB."""

    class Output(FileOutputs, QueryTask.Output, metaclass=Grouped):
        pass


class Queries(DuckDb, QueriesTask, tag="io.kestra.plugin.jdbc.duckdb.Queries"):
    """Run several SQL statements on DuckDB, by default in one transaction."""

    class Output(FileOutputs, QueriesTask.Output, metaclass=Grouped):
        pass


class Trigger(DuckDb, QueryTrigger, tag="io.kestra.plugin.jdbc.duckdb.Trigger"):
    """Start an execution when a query on DuckDB returns rows."""

    class Output(FileOutputs, QueryTrigger.Output, metaclass=Grouped):
        pass
