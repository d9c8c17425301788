"""MySQL."""

from pathlib import Path
from typing import Annotated, ClassVar

from engine.execution.context import RunContext
from engine.execution.files import place_input_files
from engine.plugins.jdbc.batch import BatchTask
from engine.plugins.jdbc.login import Database, Login
from engine.plugins.jdbc.queries import QueriesTask, QueryTask, QueryTrigger
from engine.plugins.jdbc.session import Settings


class MySqlLogin(Login):
    __slots__ = ()

    extra: ClassVar[tuple[str, str] | None] = ("mysql", "pymysql")
    tested_with = "MariaDB 10.11"
    product: ClassVar[str] = "MySQL"

    def reach(self, context: RunContext, settings: Settings) -> Database:
        from engine.plugins.jdbc.drivers.mysql import MySqlSession

        file = self.file_to_load(context)
        return Database(MySqlSession(settings, self.product, file), {"inputFile": str(file)} if file else {})

    def file_to_load(self, context: RunContext) -> Path | None:
        return None


class MySqlLoader(MySqlLogin):
    __slots__ = ()

    later_variables: ClassVar[tuple[str, ...] | None] = ("inputFile",)

    input_file: Annotated[str | None, "A file's URI or content, for LOAD DATA LOCAL INFILE '{{ inputFile }}'."] = None

    def file_to_load(self, context: RunContext) -> Path | None:
        if self.input_file is None:
            return None
        path = context.temporary()
        place_input_files(context, context.folder, {path.name: self.input_file})
        return path


class Query(MySqlLoader, QueryTask, tag="io.kestra.plugin.jdbc.mysql.Query"):
    """Run one SQL statement on MySQL."""


class Queries(MySqlLoader, QueriesTask, tag="io.kestra.plugin.jdbc.mysql.Queries"):
    """Run several SQL statements on MySQL, by default in one transaction."""


class Trigger(MySqlLogin, QueryTrigger, tag="io.kestra.plugin.jdbc.mysql.Trigger"):
    """Start an execution when a query on MySQL returns rows."""


class Batch(MySqlLogin, BatchTask, tag="io.kestra.plugin.jdbc.mysql.Batch"):
    """Run a statement on MySQL for each row of an Ion file, in one transaction."""
