"""ClickHouse."""

from engine.execution.context import RunContext
from engine.plugins.jdbc.batch import BatchTask
from engine.plugins.jdbc.login import Database, Login
from engine.plugins.jdbc.queries import QueriesTask, QueryTask, QueryTrigger
from engine.plugins.jdbc.session import Settings


class ClickHouseLogin(Login):
    __slots__ = ()

    tested_with = "ClickHouse 18.16"

    def reach(self, context: RunContext, settings: Settings) -> Database:
        from engine.plugins.jdbc.drivers.clickhouse import ClickHouseSession

        return Database(ClickHouseSession(settings))


class Query(ClickHouseLogin, QueryTask, tag="io.kestra.plugin.jdbc.clickhouse.Query"):
    """Run one SQL statement on ClickHouse."""


class Queries(ClickHouseLogin, QueriesTask, tag="io.kestra.plugin.jdbc.clickhouse.Queries"):
    """Run several SQL statements on ClickHouse, in one session. It has no transactions."""


class BulkInsert(ClickHouseLogin, BatchTask, tag="io.kestra.plugin.jdbc.clickhouse.BulkInsert"):
    """Insert the rows of an Ion file into ClickHouse. A failure leaves the chunks that went before it."""


class Trigger(ClickHouseLogin, QueryTrigger, tag="io.kestra.plugin.jdbc.clickhouse.Trigger"):
    """Start an execution when a query on ClickHouse returns rows."""
