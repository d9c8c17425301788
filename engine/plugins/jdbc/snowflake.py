"""Snowflake."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Model
from engine.model.plugin import Task
from engine.plugins.common.groups import Grouped
from engine.plugins.jdbc.login import Database, Login
from engine.plugins.jdbc.queries import QueriesTask, QueryTask, QueryTrigger
from engine.plugins.jdbc.session import Settings

if TYPE_CHECKING:
    from engine.plugins.jdbc.drivers.snowflake import SnowflakeSession


class SnowflakeLogin(Login):
    __slots__ = ()

    private_key: Annotated[
        str | None, "A key to log in with, in PEM or base64, in place of a password.", CREDENTIAL
    ] = None
    private_key_password: Annotated[str | None, "The password of that key.", CREDENTIAL] = None
    database: Annotated[str | None, "The database to start in."] = None
    schema: Annotated[str | None, "The schema to start in."] = None
    warehouse: Annotated[str | None, "The warehouse that does the work."] = None
    role: Annotated[str | None, "The role to act in."] = None
    query_tag: Annotated[str | None, "A tag for the statements, in the query history."] = None

    extra: ClassVar[tuple[str, str] | None] = ("snowflake", "snowflake")
    tested_with = "the fakesnow emulator"
    obsolete = dict.fromkeys(("privateKeyFile", "privateKeyFilePassword"), "give the key itself, in privateKey")

    def reach(self, context: RunContext, settings: Settings) -> Database:
        return Database(self.session(settings))

    def session(self, settings: Settings) -> "SnowflakeSession":
        from engine.plugins.jdbc.drivers.snowflake import SnowflakeSession

        return SnowflakeSession(
            settings,
            self.query_tag,
            private_key=self.private_key,
            private_key_password=self.private_key_password,
            authenticator="SNOWFLAKE_JWT" if self.private_key else None,
            database=self.database,
            schema=self.schema,
            warehouse=self.warehouse,
            role=self.role,
        )


class Query(SnowflakeLogin, QueryTask, tag="io.kestra.plugin.jdbc.snowflake.Query"):
    """Run one SQL statement on Snowflake."""


class Queries(SnowflakeLogin, QueriesTask, tag="io.kestra.plugin.jdbc.snowflake.Queries"):
    """Run several SQL statements on Snowflake, by default in one transaction."""


class Trigger(SnowflakeLogin, QueryTrigger, tag="io.kestra.plugin.jdbc.snowflake.Trigger"):
    """Start an execution when a query on Snowflake returns rows."""


class Upload(SnowflakeLogin, Task, metaclass=Grouped, tag="io.kestra.plugin.jdbc.snowflake.Upload"):
    """Put a file on a Snowflake stage."""

    from_: Annotated[str, "The URI of the file."]
    stage_name: Annotated[str, "The stage, such as @database.schema.stage, or @%table for a table's own."]
    prefix: Annotated[str, "The folder on the stage."]
    file_name: Annotated[str, "The file's name there."]
    compress: Annotated[bool, "Compress it with gzip, which adds .gz to its name."] = True

    class Output(Model):
        uri: Annotated[str, "The file's path on the stage."]

    async def run(self, context: RunContext) -> Output:
        if Path(self.file_name).name != self.file_name or set(self.file_name) & set("*?[") or self.file_name == "..":
            raise TaskError(f'"{self.file_name}" is not a plain file name', hint="give its folder in prefix")
        source = context.path_of(self.from_)
        session = self.session(self.settings(context))
        name = self.file_name + ".gz" * self.compress

        def work() -> None:
            from engine.formats.compression import compress

            # PUT names the staged file after the local one. Its own compression would leave out a file that is
            # compressed already, where JDBC compresses all and always adds the suffix.
            (folder := context.temporary()).mkdir()
            if self.compress:
                compress(source, folder / name, "GZIP")
            else:
                (folder / name).symlink_to(source)
            with session.opened():
                session.upload(folder / name, self.stage_name, self.prefix)

        await context.blocking(work, cancel=session.cancel)
        return self.Output(uri=f"{self.prefix.rstrip('/')}/{name}")
