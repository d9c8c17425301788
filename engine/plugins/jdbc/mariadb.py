"""MariaDB, which differs from MySQL only in its URL."""

from engine.plugins.jdbc.mysql import MySqlLoader, MySqlLogin
from engine.plugins.jdbc.queries import QueriesTask, QueryTask, QueryTrigger


class Query(MySqlLoader, QueryTask, tag="io.kestra.plugin.jdbc.mariadb.Query"):
    """Run one SQL statement on MariaDB."""

    product = "MariaDB"


class Queries(MySqlLoader, QueriesTask, tag="io.kestra.plugin.jdbc.mariadb.Queries"):
    """Run several SQL statements on MariaDB, by default in one transaction."""

    product = "MariaDB"


class Trigger(MySqlLogin, QueryTrigger, tag="io.kestra.plugin.jdbc.mariadb.Trigger"):
    """Start an execution when a query on MariaDB returns rows."""

    product = "MariaDB"
