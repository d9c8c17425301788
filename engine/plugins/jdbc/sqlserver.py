"""Microsoft SQL Server and Azure SQL."""

from typing import Annotated, ClassVar, Literal

from engine.execution.context import RunContext
from engine.plugins.jdbc.batch import BatchTask
from engine.plugins.jdbc.login import Database, Login
from engine.plugins.jdbc.queries import QueriesTask, QueryTask, QueryTrigger
from engine.plugins.jdbc.session import Settings


class SqlServerLogin(Login):
    __slots__ = ()

    encrypt: Annotated[
        Literal["TRUE", "FALSE", "STRICT", "OPTIONAL"], "Whether to require TLS for more than the login."
    ] = "FALSE"
    trust_server_certificate: Annotated[bool, "Accept any certificate, even an impostor's."] = False
    host_name_in_certificate: Annotated[str | None, "The name that the certificate must have, if not the host's."] = (
        None
    )

    extra: ClassVar[tuple[str, str] | None] = ("sqlserver", "mssql_python")
    unsupported: ClassVar[tuple[str, ...]] = ("trustStore", "trustStorePassword")
    tested_with = "a local server that speaks TDS and checks the request, without TLS"

    def reach(self, context: RunContext, settings: Settings) -> Database:
        from engine.plugins.jdbc.drivers.sqlserver import SqlServerSession

        session = SqlServerSession(settings, self.encrypt, self.trust_server_certificate, self.host_name_in_certificate)
        return Database(session)


class Query(SqlServerLogin, QueryTask, tag="io.kestra.plugin.jdbc.sqlserver.Query"):
    """Run a batch of SQL on SQL Server, and give its first result."""


class Queries(SqlServerLogin, QueriesTask, tag="io.kestra.plugin.jdbc.sqlserver.Queries"):
    """Run a batch of SQL on SQL Server, by default in one transaction, and give each result."""


class Trigger(SqlServerLogin, QueryTrigger, tag="io.kestra.plugin.jdbc.sqlserver.Trigger"):
    """Start an execution when a query on SQL Server returns rows."""


class Batch(SqlServerLogin, BatchTask, tag="io.kestra.plugin.jdbc.sqlserver.Batch"):
    """Run a statement on SQL Server for each row of an Ion file, in one transaction."""
