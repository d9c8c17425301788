"""MySQL and MariaDB, through PyMySQL."""

import os
import ssl
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pymysql
from pymysql.constants import FIELD_TYPE
from pymysql.cursors import SSCursor
from pymysql.protocol import MysqlPacket

from engine.errors import TaskError
from engine.formats import json
from engine.plugins.jdbc.address import Address, parse_address
from engine.plugins.jdbc.scanner import Dialect, with_backslashes
from engine.plugins.jdbc.session import Converter, Result, Session, Settings, converted, fetched

# MySQL's driver and MariaDB's each have their own words.
_SSL_MODES = {"disable": "disabled", "trust": "required", "verify-ca": "verify_ca", "verify-full": "verify_identity"}
# What these ask for is how PyMySQL always works.
_ALWAYS_SO = ("allowPublicKeyRetrieval", "useUnicode", "useCursorFetch", "rewriteBatchedStatements")


class _Connection(pymysql.Connection):  # type: ignore[misc]
    """The server, not the statement, names the file that LOAD DATA LOCAL sends: let it have the task's own alone."""

    input_file: Path | None = None
    awaiting_reply = False

    def _read_query_result(self, unbuffered: bool = False) -> Any:
        self.awaiting_reply = True
        return super()._read_query_result(unbuffered)

    def _read_packet(self, packet_type: type = MysqlPacket) -> Any:
        is_reply, self.awaiting_reply = self.awaiting_reply, False
        packet = super()._read_packet(packet_type)
        if (
            is_reply
            and packet.is_load_local_packet()
            and Path(os.fsdecode(packet.get_all_data()[1:])) != self.input_file
        ):
            self._force_close()
            raise TaskError("LOAD DATA LOCAL can read only the task's inputFile", hint="name it as '{{ inputFile }}'")
        return packet


class MySqlSession(Session):
    """`product` is "MySQL" or "MariaDB", which is also the URL's scheme."""

    dialect = Dialect(
        marker="%s",
        name_quote="`",
        quotes=(with_backslashes("'"), with_backslashes('"'), r"`[^`]*+`?"),
        line_comment=r"#|--(?=\s|\Z)",
        bare_blocks=True,
    )
    errors = (pymysql.Error, ssl.SSLError)

    def __init__(self, settings: Settings, product: str, input_file: Path | None = None) -> None:
        super().__init__(settings)
        address = parse_address(settings.url, product.lower(), 3306)
        self.target = f"{product} at {address}"
        self.takes_scripts = bool(address.take_flag("allowMultiQueries"))
        self._hosts = address.hosts
        self._input_file = input_file
        self._one_digit_is_boolean = address.take_flag("tinyInt1isBit") is not False
        self._options = _tls_options(address) | {
            "user": address.take("user", settings.username),
            "password": (address.take("password", settings.password) or "").encode(),
            "database": address.database or None,
            "connect_timeout": address.take_number("connectTimeout", 0) / 1000 or 10,
            "read_timeout": address.take_number("socketTimeout", 0) / 1000 or None,
        }
        for name in _ALWAYS_SO:
            address.take(name)
        address.report_unused(settings.warn)
        self._connection: Any = None

    def connect(self) -> None:
        for index, (host, port) in enumerate(self._hosts, 1):
            self._options |= {"host": host, "port": port}
            try:
                self._connection = _Connection(**self._options, autocommit=True, local_infile=True)
                break
            except pymysql.OperationalError:
                if index == len(self._hosts):
                    raise
        self._connection.input_file = self._input_file

    def execute(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Result]:
        cursor = self._connection.cursor(SSCursor)
        cursor.execute(sql, _bound(values))
        while True:  # a procedure may give several result sets
            if columns := cursor.description:
                converters = [self._converter(column[1], column[3]) for column in columns]
                records = converted(fetched(cursor, self.settings.fetch_size), converters)
                yield Result([column[0] for column in columns], records)
            elif cursor.warning_count and sql[:4].upper() == "LOAD":
                self._report_warnings(cursor.warning_count)
                return
            if not cursor.nextset():
                return

    def _report_warnings(self, count: int) -> None:
        """LOAD DATA LOCAL turns each bad value into a warning, and loads what it can."""
        self.settings.warn(f"the load gave {count} warnings; the first is: {self._connection.show_warnings()[0][2]}")

    def _converter(self, kind: int, width: int) -> Converter | None:
        if width == 1 and (kind == FIELD_TYPE.BIT or (kind == FIELD_TYPE.TINY and self._one_digit_is_boolean)):
            return lambda value: value not in (0, b"\0")
        if kind == FIELD_TYPE.TIMESTAMP:
            return lambda value: value.replace(tzinfo=UTC) if isinstance(value, datetime) else value
        return _time_of_day if kind == FIELD_TYPE.TIME else None

    def execute_many(self, sql: str, records: Sequence[Sequence[Any]]) -> int:
        return int(self._connection.cursor().executemany(sql, [_bound(record) for record in records]))

    def cancel(self) -> None:
        if self._connection:
            with pymysql.connect(**self._options) as other:
                other.cursor().execute("KILL %s", [self._connection.thread_id()])

    def close(self) -> None:
        if result := self._connection._result:
            result.unbuffered_active = False  # or the library would go on to read the rows that nobody wants
        with suppress(pymysql.Error):  # it objects if the server has hung up first
            self._connection.close()

    def cause(self, error: Exception) -> str:
        original = getattr(error, "original_exception", None)
        return str(getattr(original, "strerror", None) or original or error.args[-1])


def _time_of_day(span: timedelta) -> Any:
    """A TIME may also be a span of up to 838 hours either way, which stays a duration."""
    return (datetime.min + span).time() if span.days == 0 else span


def _bound(values: Sequence[Any]) -> tuple[Any, ...]:
    def bound(value: Any) -> Any:
        if isinstance(value, datetime) and value.tzinfo:
            return value.astimezone(UTC)  # PyMySQL drops the offset, and a TIMESTAMP is read back as UTC
        return json.dumps(value) if isinstance(value, dict | list) else value

    return tuple(map(bound, values))


def _tls_options(address: Address) -> dict[str, Any]:
    use, require, verify = map(address.take_flag, ("useSSL", "requireSSL", "verifyServerCertificate"))
    implied = "disabled" if use is False else "verify_ca" if verify else "required" if use or require else "preferred"
    mode = (address.take("sslMode") or implied).lower()
    mode = _SSL_MODES.get(mode, mode)
    if mode in ("disabled", "preferred"):
        return {"ssl_disabled": mode == "disabled"}
    if mode not in _SSL_MODES.values():
        raise TaskError(
            f'unknown sslMode "{mode}" in the url', hint="use PREFERRED, REQUIRED, VERIFY_IDENTITY or DISABLED"
        )
    try:
        context = ssl.create_default_context(cafile=address.take("serverSslCert"))
    except OSError as error:
        raise TaskError(f"serverSslCert in the url cannot be read: {error}") from None
    context.check_hostname = mode == "verify_identity"
    if mode == "required":
        context.verify_mode = ssl.CERT_NONE
    return {"ssl": context}
