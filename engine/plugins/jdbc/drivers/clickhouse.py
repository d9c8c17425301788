"""ClickHouse, through its HTTP interface."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import date, datetime
from decimal import Decimal
from typing import IO, Any

import httpx

from engine.errors import TaskError
from engine.formats import json
from engine.model.data import new_id
from engine.plugins.jdbc.address import parse_address
from engine.plugins.jdbc.scanner import Dialect, with_backslashes
from engine.plugins.jdbc.session import Converter, Result, Session, Settings, converted

_PROTOCOL = re.compile(r"(?<=^jdbc:clickhouse:)https?:")
_INSERT = re.compile(r"(\s*INSERT\b.*?\bVALUES)\s*(\(.*\))\s*", re.IGNORECASE | re.DOTALL)


class _ServerError(Exception):
    pass


class ClickHouseSession(Session):
    """As in its JDBC driver, a parameter is sent as an escaped literal, and there are no transactions."""

    dialect = Dialect(
        marker="%s",
        name_quote="`",
        quotes=tuple(map(with_backslashes, "'\"`")),
        line_comment="--|#[ !]",
        dollar_quotes=True,
    )
    errors = (httpx.HTTPError, _ServerError)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        url = settings.url.strip()
        is_secure = url.startswith("jdbc:clickhouse:https:") or re.search(r"[?&]ssl(=true)?(&|$)", url)
        address = parse_address(_PROTOCOL.sub("", url), "clickhouse", 8443 if is_secure else 8123)
        address.take("ssl")
        self.target = f"ClickHouse at {address}"
        host, port = address.hosts[0]
        self._url = httpx.URL(scheme="https" if is_secure else "http", host=host, port=port, path="/")
        self._login = (
            address.take("user", settings.username) or "default",
            address.take("password", settings.password) or "",
        )
        self._options = {"session_id": new_id(), "default_format": "JSONCompact", "wait_end_of_query": "1"}
        self._options |= {"database": address.database} if address.database else {}
        self._query_id = ""
        address.report_unused(settings.warn)

    def connect(self) -> None:
        self._client = httpx.Client(auth=self._login, timeout=httpx.Timeout(None, connect=10))
        try:
            self.command("SELECT 1")
        except self.errors:
            self.close()
            raise

    def transaction(self, wanted: bool = True) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()

    def execute(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Result]:
        self._query_id = new_id()
        options = self._options | {"query_id": self._query_id}
        text = sql % tuple(map(_literal, values))
        with tempfile.TemporaryFile("w+", encoding="utf-8") as answer:
            with self._client.stream("POST", self._url, params=options, content=text) as response:
                if response.status_code != 200:
                    raise _ServerError(response.read().decode(errors="replace")[:2000] or response.reason_phrase)
                answer.writelines(response.iter_text())
            if answer.tell():
                answer.seek(0)
                yield _result(answer)

    def execute_many(self, sql: str, records: Sequence[Sequence[Any]]) -> int:
        if not (insert := _INSERT.fullmatch(sql)):
            raise TaskError("BulkInsert runs only INSERT ... VALUES (?, ...)")
        statement = f"{insert[1]} {','.join([insert[2]] * len(records))}"
        list(self.execute(statement, [value for record in records for value in record]))
        return len(records)

    def cancel(self) -> None:
        httpx.post(self._url, auth=self._login, content=f"KILL QUERY WHERE query_id = '{self._query_id}'")

    def close(self) -> None:
        self._client.close()

    def cause(self, error: Exception) -> str:
        return re.sub(r"^Code: \d+.*?DB::Exception: |, e\.what\(\) = .*", "", str(error), flags=re.DOTALL)


def _result(answer: IO[str]) -> Result:
    scanner = json.Scanner(answer, fraction=Decimal)
    columns = None
    for key in scanner.keys():  # noqa: SIM118
        if key == "data" and columns is not None:
            converters = [_converter(column["type"]) for column in columns]
            return Result([column["name"] for column in columns], converted(scanner.items(), converters))
        value = scanner.value()
        columns = value if key == "meta" else columns
    raise TaskError("the answer is not in the format that was asked for", hint="remove the FORMAT clause from the SQL")


def _converter(kind: str) -> Converter | None:
    """JSON has long integers, dates and times as text, and does not tell floats from decimals."""
    name, _, inner = kind.removesuffix(")").partition("(")
    if name in ("Nullable", "LowCardinality"):
        return _converter(inner)
    if name == "Array" and (convert := _converter(inner)):
        return lambda items: [None if item is None else convert(item) for item in items]
    if name.startswith("Date"):
        parse = datetime.fromisoformat if name.startswith("DateTime") else date.fromisoformat
        return lambda text: None if text.startswith("0000") else parse(text)
    if re.fullmatch(r"U?Int\d+", name):
        return int
    return float if name.startswith("Float") else Decimal if name.startswith("Decimal") else None


def _literal(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, int | float | Decimal):
        return f" {int(value) if isinstance(value, bool) else value}"  # the space keeps "1-" and "-1" from a comment
    if isinstance(value, list):
        return f"[{','.join(map(_literal, value))}]"
    if isinstance(value, bytes):
        return "'" + "".join(f"\\x{byte:02x}" for byte in value) + "'"
    if isinstance(value, datetime) and value.tzinfo:
        seconds = f"{value.timestamp():.6f}".removesuffix(".000000")
        return f"toDateTime64({seconds}, 6)" if value.microsecond else f"toDateTime({seconds})"
    text = json.dumps(value) if isinstance(value, dict) else str(value)
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
