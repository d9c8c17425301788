"""SQLite."""

from pathlib import Path
from typing import Annotated

from engine.execution.context import RunContext
from engine.plugins.common.groups import Grouped
from engine.plugins.jdbc.address import after_scheme
from engine.plugins.jdbc.embedded import Embedded, FileOutputs, database_file
from engine.plugins.jdbc.queries import QueriesTask, QueryTask, QueryTrigger
from engine.plugins.jdbc.session import Session, Settings


class Sqlite(Embedded):
    __slots__ = ()

    url: Annotated[str, "jdbc:sqlite: and a file's path. With no path, the database lasts for this task."] = (
        "jdbc:sqlite:"
    )
    sqlite_file: Annotated[str | None, "The URI of a database file to work on a copy of."] = None

    tested_with = "SQLite"

    @property
    def stored_database(self) -> str | None:
        return self.sqlite_file

    def located(self, context: RunContext) -> Path | str:
        name = after_scheme(self.url, "sqlite", "data/sales.db") or ":memory:"
        if name.startswith((":memory:", "file:")):
            return name
        name, _, options = name.partition("?")
        if options:
            context.log.warn("the options of the url have no effect in flowdeck; set them with PRAGMA statements")
        # As in Kestra, a database that is given as an output starts empty, whatever the workspace holds.
        return context.folder / Path(name).name if self.output_db_file else database_file(context, name)

    def session(self, context: RunContext, settings: Settings, database: Path | str) -> Session:
        from engine.plugins.jdbc.drivers.sqlite import SqliteSession

        return SqliteSession(settings, database)


class Query(Sqlite, QueryTask, tag="io.kestra.plugin.jdbc.sqlite.Query"):
    """Run one SQL statement on SQLite."""

    class Output(FileOutputs, QueryTask.Output, metaclass=Grouped):
        pass


class Queries(Sqlite, QueriesTask, tag="io.kestra.plugin.jdbc.sqlite.Queries"):
    """Run several SQL statements on SQLite, by default in one transaction."""

    class Output(FileOutputs, QueriesTask.Output, metaclass=Grouped):
        pass


class Trigger(Sqlite, QueryTrigger, tag="io.kestra.plugin.jdbc.sqlite.Trigger"):
    """Start an execution when a query on SQLite returns rows."""

    class Output(FileOutputs, QueryTrigger.Output, metaclass=Grouped):
        pass
