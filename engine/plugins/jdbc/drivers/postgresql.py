"""PostgreSQL and Redshift, through psycopg."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from select import select
from tempfile import TemporaryDirectory
from typing import Any

import psycopg
from psycopg import errors, postgres
from psycopg.adapt import Loader
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.types import TypeInfo
from psycopg.types.hstore import HstoreLoader
from psycopg.types.string import StrDumperVarchar, TextLoader

from engine.formats import json
from engine.plugins.jdbc.address import parse_address
from engine.plugins.jdbc.scanner import POSTGRES_QUOTES, Dialect, Statement, with_backslashes
from engine.plugins.jdbc.session import Converter, Result, Session, Settings, converted

_JSON = {postgres.types["json"].oid, postgres.types["jsonb"].oid}
_OWN_TYPES = "SELECT typname, oid, typarray FROM pg_type WHERE typtype = 'e' OR typname IN ('hstore', 'citext')"
_VOID = 2278
_KEPT_AS_TEXT = ["uuid", "inet", "cidr"] + [kind.name for kind in postgres.types if kind.name.endswith("range")]
# Rows in flight are held twice, by libpq and by Python; more of them than this bring no speed.
_MOST_ROWS_IN_FLIGHT = 1000
_LIBPQ_NAMES = {
    "user": "user",
    "password": "password",
    "sslmode": "sslmode",
    "sslrootcert": "sslrootcert",
    "sslcert": "sslcert",
    "sslkey": "sslkey",
    "sslpassword": "sslpassword",
    "options": "options",
    "ApplicationName": "application_name",
    "channelBinding": "channel_binding",
    "gssEncMode": "gssencmode",
}
_SERVER_TYPES = {
    "primary": "read-write",
    "master": "read-write",
    "secondary": "standby",
    "prefersecondary": "prefer-standby",
}


class _Varchar(str):
    """Text that is sent with a type. The server infers one for any other."""


class _DateLoader(Loader):
    """A date that Python lacks, such as infinity, stays text."""

    def __init__(self, oid: int, context: Any = None) -> None:
        super().__init__(oid, context)
        usual: Any = psycopg.adapters.get_loader(oid, self.format)
        self._load = usual(oid, context).load

    def load(self, data: Any) -> Any:
        try:
            return self._load(data)
        except psycopg.DataError:
            return str(data, "utf-8")


class _MoneyLoader(Loader):
    """A number, as in JDBC. Another currency's format says too little about its separators, and stays text."""

    def load(self, data: Any) -> Decimal | str:
        text = str(data, "utf-8")
        return Decimal(re.sub("[$,]", "", text)) if re.fullmatch(r"-?\$[\d,]+\.\d\d", text) else text


class _IntervalLoader(Loader):
    """As Kestra gives an interval: ISO 8601, with the months that a timedelta would turn into days."""

    _PARTS = re.compile(r"(?:(\S+) years? ?)?(?:(\S+) mons? ?)?(?:(\S+) days? ?)?(?:(-?)\+?(\d+):(\d+):([\d.]+))?")

    def load(self, data: Any) -> str:
        text = str(data, "utf-8")
        if not (parts := self._PARTS.fullmatch(text)):  # the session has another IntervalStyle
            return text
        years, months, days = (int(part or 0) for part in parts.groups()[:3])
        hours, minutes, seconds = (_signed(parts[4], part) for part in parts.groups()[4:])
        return f"P{years}Y{months}M{days}DT{hours}H{minutes}M{seconds}S"


def _signed(sign: str | None, amount: str | None) -> str:
    digits = re.sub(r"^0+(?=\d)", "", amount or "0")
    return digits if digits == "0" else f"{sign}{digits}"


class PostgresSession(Session):
    """`given` holds libpq's options from the task's properties, and `pems` the content of those that name a file.

    As with JDBC, the URL's options win over them.
    """

    dialect = Dialect(marker="${}", quotes=POSTGRES_QUOTES, dollar_quotes=True, nested_comments=True)
    errors = (psycopg.Error,)
    product, scheme, default_port = "PostgreSQL", "postgresql", 5432

    def __init__(
        self, settings: Settings, *, ssl: bool = False, pems: Mapping[str, str | None] = {}, **given: str | None
    ) -> None:
        super().__init__(settings)
        address = parse_address(settings.url, self.scheme, self.default_port)
        self.target = f"{self.product} at {address}"
        given |= {"user": settings.username, "password": settings.password, "application_name": "flowdeck"}
        options = {libpq: address.take(jdbc, given.get(libpq)) for jdbc, libpq in _LIBPQ_NAMES.items()}
        ssl_in_url = address.take_flag("ssl")
        if not options["sslmode"] and (ssl if ssl_in_url is None else ssl_in_url):
            options["sslmode"] = self._mode_for_ssl()
        self._pems = {name: pem for name, pem in pems.items() if pem and not options[name]}
        if "verify" in (options["sslmode"] or "") and not options["sslrootcert"]:
            options["sslrootcert"] = _trusted_roots()
        self._options: dict[str, Any] = options | {
            "host": ",".join(host for host, _ in address.hosts),
            "port": ",".join(str(port) for _, port in address.hosts),
            "dbname": address.database or None,
            "connect_timeout": address.take_number("connectTimeout", 10),
            "target_session_attrs": _SERVER_TYPES.get((address.take("targetServerType") or "").lower()),
            "client_encoding": "UTF8",
            "sslpassword": options["sslpassword"] or "-",  # with none, OpenSSL asks for one on the terminal
        }
        self._schema = address.take("currentSchema")
        self._text_is_untyped = address.take("stringtype") == "unspecified"
        address.report_unused(settings.warn)
        self._connection: Any = None
        self._json_positions: dict[str, set[int]] = {}

    def _mode_for_ssl(self) -> str:
        return "verify-full"

    def connect(self) -> None:
        with TemporaryDirectory() as folder:  # libpq takes keys as files, and only while it connects
            for name, pem in self._pems.items():
                (path := Path(folder, name)).touch(0o600)
                path.write_text(pem)
                self._options[name] = str(path)
            self._connection = psycopg.connect(
                **self._options, autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor
            )
        if not (self._connection.info.parameter_status("DateStyle") or "ISO").startswith("ISO"):
            self._connection.execute("SET DateStyle = ISO")  # as JDBC does; psycopg reads instants in no other
        self._adapt_types()
        if self._schema:
            self._connection.execute("SELECT set_config('search_path', $1, false)", [self._schema])

    def _adapt_types(self) -> None:
        adapters = self._connection.adapters
        for name in _KEPT_AS_TEXT:
            adapters.register_loader(name, TextLoader)
        for name in ("date", "time", "timetz", "timestamp", "timestamptz"):
            adapters.register_loader(name, _DateLoader)
        adapters.register_loader("interval", _IntervalLoader)
        adapters.register_dumper(_Varchar, StrDumperVarchar)
        adapters.register_loader("money", _MoneyLoader)
        with suppress(psycopg.ProgrammingError, psycopg.NotSupportedError):  # Redshift's catalog is older
            for name, oid, array_oid in self._connection.execute(_OWN_TYPES).fetchall():
                TypeInfo(name, oid, array_oid).register(self._connection)  # or its arrays would come as one text
                adapters.register_loader(oid, HstoreLoader if name == "hstore" else TextLoader)

    def execute(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Result]:
        values = [json.dumps(value) if isinstance(value, dict) else value for value in values]
        texts = {position for position, value in enumerate(values) if isinstance(value, str)}
        if self._text_is_untyped or not texts:
            return self._stream(sql, values)
        # JDBC sends text as varchar. But every rendered parameter is text, so if the statement wants a number or a
        # date instead, the server is left to type them, save those that it cannot, as in `:x IS NULL`.
        in_transaction = self._connection.info.transaction_status == TransactionStatus.INTRANS
        if in_transaction:
            self._connection.execute("SAVEPOINT flowdeck")
        varchars, first_try = texts, True
        while True:
            try:
                return self._stream(sql, [_Varchar(v) if n in varchars else v for n, v in enumerate(values)])
            except (errors.DatatypeMismatch, errors.UndefinedFunction):
                if not first_try:
                    raise
                varchars, first_try = set(), False
            except errors.IndeterminateDatatype as error:
                if not (untyped := {int(n) - 1 for n in re.findall(r"\$(\d+)", str(error))} & (texts - varchars)):
                    raise
                varchars |= untyped
            if in_transaction:
                self._connection.execute("ROLLBACK TO SAVEPOINT flowdeck")

    def _stream(self, sql: str, values: Sequence[Any]) -> Iterator[Result]:
        cursor = self._connection.cursor()
        size = min(self.settings.fetch_size, _MOST_ROWS_IN_FLIGHT) if psycopg.capabilities.has_stream_chunked() else 1
        records = cursor.stream(sql, values or None, size=size)
        try:
            first = next(records, None)
        except psycopg.ProgrammingError as error:
            if error.sqlstate is None and "didn't produce a result" in str(error):  # it ran, and is no query
                return iter(())
            raise
        if first is None:
            return iter([Result([], iter(()))])
        columns = cursor.description
        by_type: dict[int, Converter] = {
            postgres.types["timestamptz"].oid: self.settings.in_zone,
            postgres.types["timetz"].oid: self._local_time,
            _VOID: lambda _: None,
        }
        converters = [by_type.get(column.type_code) for column in columns]
        return iter([Result([column.name for column in columns], converted(chain([first], records), converters))])

    def _local_time(self, value: time | str) -> Any:
        if isinstance(value, str):
            return value
        return self.settings.in_zone(datetime.combine(date(1970, 1, 1), value)).time()

    def execute_many(self, sql: str, records: Sequence[Sequence[Any]]) -> int:
        if sql not in self._json_positions:
            self._json_positions[sql] = self._find_json_parameters(sql)
        as_json = self._json_positions[sql]

        def bound(position: int, value: Any) -> Any:
            is_json = isinstance(value, dict) or (position in as_json and not isinstance(value, str | None))
            return json.dumps(value) if is_json else value

        self._connection.prepare_threshold = 0
        cursor = self._connection.cursor()
        cursor.executemany(sql, ([bound(*cell) for cell in enumerate(record)] for record in records))
        return max(int(cursor.rowcount), 0)

    def _find_json_parameters(self, sql: str) -> set[int]:
        """A list is an array for one column and JSON for another, which only the server can tell."""
        self._connection.execute("SAVEPOINT flowdeck")
        if self._connection.pgconn.prepare(b"", sql.encode()).status != ExecStatus.COMMAND_OK:
            self._connection.execute("ROLLBACK TO SAVEPOINT flowdeck")
            return set()
        described = self._connection.pgconn.describe_prepared(b"")
        return {position for position in range(described.nparams) if described.param_type(position) in _JSON}

    def columns_of(self, table: str) -> list[str]:
        return [column.name for column in self._connection.execute(f"SELECT * FROM {table} LIMIT 0").description]

    def copy_in(self, sql: str, chunks: Iterable[bytes]) -> int:
        """Run a COPY FROM STDIN, and return how many rows it loaded."""
        cursor, pgconn = self._connection.cursor(), self._connection.pgconn
        with cursor.copy(sql) as copy:
            for chunk in chunks:
                copy.write(chunk)
                while pgconn.flush():  # libpq would otherwise buffer all that the server is too slow to take
                    if select([pgconn.socket], [pgconn.socket], [])[0]:
                        pgconn.consume_input()
        return int(cursor.rowcount)

    def copy_out(self, sql: str, write: Callable[[Iterable[Any]], None]) -> int:
        """Run a COPY TO STDOUT, and return how many rows it wrote."""
        cursor = self._connection.cursor()
        with cursor.copy(sql) as copy:
            write(copy)
        return int(cursor.rowcount)

    def cancel(self) -> None:
        if self._connection:
            self._connection.cancel_safe(timeout=5)

    def close(self) -> None:
        self._connection.close()

    def cause(self, error: psycopg.Error) -> str:
        diagnosis = error.diag
        if diagnosis.message_primary:
            parts = (diagnosis.message_primary, diagnosis.message_detail, diagnosis.message_hint, diagnosis.context)
            return "; ".join(part.rstrip(".") for part in parts if part)
        # A failed connection repeats the address, once for each way that was tried.
        return re.sub(r".*(?:failed|FATAL): +", "", str(error).partition("\n")[0])

    def line_of(self, error: psycopg.Error, statement: Statement) -> int:
        return statement.line + statement.text.count("\n", 0, int(error.diag.statement_position or 0))


class RedshiftSession(PostgresSession):
    """Redshift speaks PostgreSQL's protocol, but its strings keep the backslash escapes of PostgreSQL 8."""

    dialect = Dialect(marker="${}", quotes=(with_backslashes("'"), r'"[^"]*+"?'), dollar_quotes=True)
    product, scheme, default_port = "Redshift", "redshift", 5439
    takes_scripts = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, ssl=True)
        self._text_is_untyped = True  # it has no savepoints, so a statement gets one try

    def _mode_for_ssl(self) -> str:
        return "verify-ca"


def _trusted_roots() -> str:
    """The file that JDBC and libpq both look for, or else the public authorities."""
    import certifi

    own = Path.home() / ".postgresql/root.crt"
    return str(own) if own.exists() else certifi.where()
