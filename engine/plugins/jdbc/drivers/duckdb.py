"""DuckDB, which runs inside the engine's process."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from engine.plugins.jdbc.scanner import POSTGRES_QUOTES, Dialect
from engine.plugins.jdbc.session import Converter, InProcessSession, Result, Settings, converted, fetched

_INSTALL = re.compile(r"""INSTALL\s+['"]?(\w+)['"]?""", re.IGNORECASE)
_NAMES_FILES = re.compile(r"\bfilename\s*=\s*(?:true|1)", re.IGNORECASE)
_USES_ION = re.compile(r"\bread_ion\b|\bFORMAT\s+'?ion\b", re.IGNORECASE)


class DuckDbSession(InProcessSession):
    """`database` is a file, or a name that DuckDB gives a meaning, such as "md:sales". Files are sought in `folder`.

    Unless `extensions` names them, the one community extension is Ion, fetched only for SQL that uses it.
    """

    dialect = Dialect(quotes=POSTGRES_QUOTES, dollar_quotes=True, nested_comments=True)
    errors = (duckdb.Error,)

    def __init__(self, settings: Settings, database: Path | str, folder: Path, extensions: list[str] | None) -> None:
        super().__init__(settings)
        self._database, self._folder, self._extensions = database, folder, extensions
        self.target = f"DuckDB database {database.name}" if isinstance(database, Path) else "DuckDB"

    def connect(self) -> None:
        self._connection = duckdb.connect(self._database)
        self._connection.execute("SET python_enable_replacements = false; SET enable_progress_bar = false")
        folders = [self._folder, self._database.parent] if isinstance(self._database, Path) else [self._folder]
        self._connection.execute("SET file_search_path = ?", [",".join(map(str, dict.fromkeys(folders)))])
        if self._database == ":memory:":  # or what outgrows memory would spill into the current folder
            self._connection.execute("SET temp_directory = ?", [str(self._folder / ".spill")])
        for name in self._extensions or ():
            self._load_community_extension(name)

    def _load_community_extension(self, name: str) -> None:
        try:
            self._connection.install_extension(name, repository="community")
            self._connection.load_extension(name)
        except duckdb.Error as error:
            self.settings.warn(f'going on without the DuckDB extension "{name}": {self.cause(error)}')

    def execute(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Result]:
        if (install := _INSTALL.fullmatch(sql)) and self._is_built_in(install[1]):
            return  # DuckDB would download it all the same, and fail when offline
        if self._extensions is None and _USES_ION.search(sql):
            self._extensions = ["ion"]
            self._load_community_extension("ion")
        statement = self._connection.extract_statements(sql)[-1]
        cursor = self._connection.execute(sql, values)
        columns = [column[0] for column in cursor.description or ()]
        # Python's client reports a count or a success as a table, where JDBC has no result set.
        if columns and (statement.type == duckdb.StatementType.SELECT or columns not in (["Count"], ["Success"])):
            converters = [self._converter(str(column[1])) for column in cursor.description]
            if "filename" in columns and _NAMES_FILES.search(sql):  # Kestra leaves the working folder out
                converters[columns.index("filename")] = self._relative
            yield Result(columns, converted(fetched(cursor, self.settings.fetch_size), converters))

    def _is_built_in(self, name: str) -> bool:
        query = (
            "SELECT 1 FROM duckdb_extensions() WHERE extension_name = lower(?) AND install_mode = 'STATICALLY_LINKED'"
        )
        return bool(self._connection.execute(query, [name]).fetchall())

    def _converter(self, kind: str) -> Converter | None:
        if kind == "TIMESTAMP":
            return self._zoned
        if kind == "TIMESTAMP WITH TIME ZONE":
            return lambda moment: moment.astimezone(UTC)
        return json.loads if kind == "JSON" else None

    def _relative(self, path: Any) -> Any:
        return path.removeprefix(f"{self._folder.resolve()}/") if isinstance(path, str) else path

    def _zoned(self, moment: datetime) -> datetime:
        if moment in (datetime.min, datetime.max):  # the infinities, which no offset can shift
            return moment
        return moment.replace(tzinfo=self.settings.zone) if self.settings.zone else moment.astimezone()

    def cause(self, error: Exception) -> str:
        message = str(error).partition("\n\nLINE ")[0]
        return re.sub(r"(token=)[^&\s'\"]+", r"\1******", message)
