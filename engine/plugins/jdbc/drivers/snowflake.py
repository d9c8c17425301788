"""Snowflake, through its own connector."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC
from pathlib import Path
from typing import Any

import snowflake.connector
from snowflake.connector.constants import FIELD_ID_TO_NAME

from engine.errors import TaskError
from engine.formats import json as json_format
from engine.plugins.jdbc.address import parse_address
from engine.plugins.jdbc.scanner import Dialect, with_backslashes
from engine.plugins.jdbc.session import Converter, Result, Session, Settings, converted, fetched

# Left alone, the connector asks the clouds' metadata addresses where it runs, for its telemetry, at each login.
os.environ.setdefault("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
os.environ.setdefault("SNOWFLAKE_PLATFORM_DETECTION_TIMEOUT_MS", "0")

_CONNECTOR_NAMES = {
    "user": "user",
    "password": "password",
    "warehouse": "warehouse",
    "database": "database",
    "db": "database",
    "schema": "schema",
    "role": "role",
    "authenticator": "authenticator",
    "token": "token",
    "passcode": "passcode",
    "private_key_file": "private_key_file",
    "private_key_file_pwd": "private_key_password",
    "private_key_pwd": "private_key_password",
    "private_key_base64": "private_key",
}
# The connector answers these with a table of counts or a status, where JDBC has no result set.
_NO_RESULT = re.compile(
    r"(?:ALTER|BEGIN\Z|COMMENT|COMMIT|CREATE|DELETE|DROP|GRANT|INSERT|MERGE|REVOKE|ROLLBACK|SET|START|TRUNCATE|UNDROP|"
    r"UNSET|UPDATE|USE)\b",
    re.IGNORECASE,
)
_STAGE = re.compile(r"""@?[~%]?[\w$."%~/-]*""")


class SnowflakeSession(Session):
    """`given` holds the connector's options from the task's properties, which win over the URL's, as with JDBC."""

    dialect = Dialect(
        quotes=(with_backslashes("'"), r'"[^"]*+"?'), line_comment="--|//", dollar_quotes=True, bare_blocks=True
    )
    errors = (snowflake.connector.Error,)
    takes_scripts = True

    def __init__(self, settings: Settings, query_tag: str | None, **given: str | None) -> None:
        super().__init__(settings)
        address = parse_address(settings.url, "snowflake", 443)
        self.target = f"Snowflake at {address}"
        host, port = address.hosts[0]
        given |= {"user": settings.username, "password": settings.password}
        self._options: dict[str, Any] = {
            "host": host,
            "port": port,
            "protocol": "http" if address.take_flag("ssl") is False else "https",
            "account": address.take("account", host.partition(".")[0]),
            "enable_server_session_keep_alive_auto_detection": False,  # closing ends whatever still runs
            "login_timeout": address.take_number("loginTimeout", 30),
            **{name: value for jdbc, name in _CONNECTOR_NAMES.items() if (value := address.take(jdbc))},
            **{name: value for name, value in given.items() if value},
        }
        # As with JDBC, whatever else the URL holds is a session parameter.
        self._parameters: dict[str, Any] = {"CLIENT_TELEMETRY_ENABLED": False}
        self._parameters |= {name.upper(): value for name, value in address.options.items()}
        self._parameters |= {"QUERY_TAG": query_tag} if query_tag else {}
        self._connection: Any = None

    def connect(self) -> None:
        self._connection = snowflake.connector.connect(
            **self._options, session_parameters=self._parameters, paramstyle="qmark", autocommit=True
        )

    def execute(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Result]:
        values = [json_format.dumps(value) if isinstance(value, dict | list) else value for value in values]
        cursor = self._connection.cursor().execute(sql, values or None)
        if cursor.description and not _NO_RESULT.match(sql):
            converters = [_converter(FIELD_ID_TO_NAME[column.type_code]) for column in cursor.description]
            records = converted(fetched(cursor, self.settings.fetch_size), converters)
            yield Result([column.name for column in cursor.description], records)

    def upload(self, file: Path, stage: str, prefix: str) -> None:
        """Put a file on a stage under its own name."""
        source = _literal(f"file://{file}")
        self.command(f"PUT {source} {_location(stage, prefix)} AUTO_COMPRESS=FALSE OVERWRITE=TRUE")

    def cancel(self) -> None:
        if self._connection:
            self._connection.cursor().execute(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({int(self._connection.session_id)})")

    def close(self) -> None:
        self._connection.close()

    def cause(self, error: Any) -> str:
        return str(error.raw_msg or error)


def _converter(kind: str) -> Converter | None:
    if kind in ("VARIANT", "OBJECT", "ARRAY", "GEOGRAPHY"):
        return _semi_structured
    if kind in ("TIMESTAMP_TZ", "TIMESTAMP_LTZ"):
        return lambda moment: moment.astimezone(UTC)
    return None


def _semi_structured(value: Any) -> Any:
    """Snowflake prints a SQL null in an array as `undefined`, on a line of its own."""
    return json.loads(re.sub(r"(?m)^(\s*)undefined(?=,?$)", r"\1null", value)) if isinstance(value, str) else value


def _literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _location(stage: str, path: str) -> str:
    if not _STAGE.fullmatch(stage):
        raise TaskError(f'"{stage}" is not the name of a stage', hint="write it like @database.schema.stage or @%table")
    location = f"@{stage.removeprefix('@').rstrip('/')}/{path.strip('/')}"
    return location if re.fullmatch(r"@(?:[\w$.%~=]|-(?!-)|/(?!/))+", location) else _literal(location)
