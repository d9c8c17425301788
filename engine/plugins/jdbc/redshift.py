"""Amazon Redshift, over PostgreSQL's protocol."""

from engine.execution.context import RunContext
from engine.plugins.jdbc.login import Database, Login
from engine.plugins.jdbc.queries import QueriesTask, QueryTask, QueryTrigger
from engine.plugins.jdbc.session import Settings


class RedshiftLogin(Login):
    __slots__ = ()

    tested_with = "PostgreSQL 15, whose protocol Redshift speaks"

    def reach(self, context: RunContext, settings: Settings) -> Database:
        from engine.plugins.jdbc.drivers.postgresql import RedshiftSession

        return Database(RedshiftSession(settings))


class Query(RedshiftLogin, QueryTask, tag="io.kestra.plugin.jdbc.redshift.Query"):
    """Run one SQL statement on Redshift."""


class Queries(RedshiftLogin, QueriesTask, tag="io.kestra.plugin.jdbc.redshift.Queries"):
    """Run several SQL statements on Redshift, by default in one transaction."""


class Trigger(RedshiftLogin, QueryTrigger, tag="io.kestra.plugin.jdbc.redshift.Trigger"):
    """Start an execution when a query on Redshift returns rows."""
