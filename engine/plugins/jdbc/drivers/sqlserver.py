"""SQL Server, through Microsoft's own client."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import mssql_python

from engine.errors import TaskError
from engine.formats import json
from engine.plugins.common.payloads import given
from engine.plugins.jdbc.address import Address, after_scheme
from engine.plugins.jdbc.scanner import Dialect
from engine.plugins.jdbc.session import Result, Session, Settings, fetched

_EXAMPLE = "//localhost:1433;databaseName=shop"
_SERVER = re.compile(r"//(?P<host>[\w.-]*)(?:\\(?P<instance>[\w$]+))?(?::(?P<port>\d{1,5}))?(?=;|\Z)")
_OPTION = re.compile(r";\s*(?P<name>\w+)\s*=\s*(?:\{(?P<braced>(?:[^}]|\}\})*+)\}|(?P<plain>[^;]*))")
_ENCRYPTIONS = {"true": "yes", "mandatory": "yes", "strict": "strict", "false": "no", "optional": "no"}


def _parse(url: str) -> Address:
    """Read `jdbc:sqlserver://host\\instance:port;name=value;name={value}`."""
    rest = after_scheme(url, "sqlserver", _EXAMPLE)
    if not (server := _SERVER.match(rest)):
        raise TaskError("the url has no valid host and port", hint=f"write it like jdbc:sqlserver:{_EXAMPLE}")
    options = {
        each["name"].lower(): each["plain"].strip() if each["braced"] is None else each["braced"].replace("}}", "}")
        for each in _OPTION.finditer(rest, server.end())
    }
    address = Address([], "", options)
    address.database = address.take("databaseName", address.take("database")) or ""
    host = address.take("serverName", server["host"]) or "localhost"
    instance = address.take("instanceName", server["instance"])
    port = address.take_number("portNumber", int(server["port"] or 0))
    # An instance's port is asked of the server, unless the URL gives one.
    address.hosts = [(f"{host}\\{instance}", 0) if instance and not port else (host, port or 1433)]
    return address


class SqlServerSession(Session):
    """As with JDBC, the URL's options win over the task's properties."""

    dialect = Dialect(nested_comments=True, bracket_names=True, in_batches=True)
    errors = (mssql_python.Error,)

    def __init__(self, settings: Settings, encrypt: str, trust_any: bool, certified_name: str | None) -> None:
        super().__init__(settings)
        address = _parse(settings.url)
        ((host, port),) = address.hosts
        self.target = f"SQL Server at {address if port else host}"
        if (encrypt := (address.take("encrypt") or encrypt).lower()) not in _ENCRYPTIONS:
            raise TaskError(f'unknown encrypt "{encrypt}" in the url', hint="use true, false or strict")
        trust_in_url = address.take_flag("trustServerCertificate")
        self._options = given(
            Server=f"tcp:{host},{port}" if port else f"tcp:{host}",
            Database=address.database or None,
            UID=address.take("user", address.take("userName", settings.username)),
            PWD=address.take("password", settings.password),
            Encrypt=_ENCRYPTIONS[encrypt],
            TrustServerCertificate="yes" if (trust_any if trust_in_url is None else trust_in_url) else "no",
            HostnameInCertificate=address.take("hostNameInCertificate", certified_name),
            ApplicationIntent=address.take("applicationIntent"),
        )
        self._login_seconds = address.take_number("loginTimeout", 10)
        address.report_unused(settings.warn)
        self._connection: Any = None
        self._cursor: Any = None

    def connect(self) -> None:
        mssql_python.pooling(enabled=False)  # a pooled connection would outlive a failed task, with its transaction
        self._connection = mssql_python.connect(
            autocommit=True,
            native_uuid=False,
            attrs_before={mssql_python.SQL_ATTR_LOGIN_TIMEOUT: self._login_seconds},
            **self._options,
        )
        self._cursor = self._connection.cursor()

    def execute(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Result]:
        cursor = self._cursor
        cursor.execute(sql, *([_bound(values)] if values else []), use_prepare=bool(values))
        while True:  # a later statement's error shows only when its turn comes
            if cursor.description:
                records = map(tuple, fetched(cursor, self.settings.fetch_size))
                yield Result([column[0] for column in cursor.description], records)
            if not cursor.nextset():
                return

    def execute_many(self, sql: str, records: Sequence[Sequence[Any]]) -> int:
        self._cursor.executemany(sql, [_bound(record) for record in records])
        return max(int(self._cursor.rowcount), 0)

    def columns_of(self, table: str) -> list[str]:
        (columns,) = [result.columns for result in self.execute(f"SELECT TOP 0 * FROM {table}")]
        return columns

    def begin(self) -> None:
        self.command("SET XACT_ABORT ON; BEGIN TRANSACTION")  # or a batch would go on after a failed statement

    def commit(self) -> None:
        self.command("IF @@TRANCOUNT > 0 COMMIT")

    def cancel(self) -> None:
        if self._cursor:
            self._cursor.cancel()

    def close(self) -> None:
        with suppress(mssql_python.Error):  # it objects if the server has hung up first
            self._connection.close()

    def cause(self, error: Any) -> str:
        return re.sub(r"\[(?:Microsoft|SQL Server)\]|Driver Error: | DDBC Error:", "", str(error))


def _bound(values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(json.dumps(value) if isinstance(value, dict | list) else value for value in values)
