"""Amazon Ion, the format in which tasks pass rows to each other.

amazon.ion reads it, as text or binary. Writing is done here, because Kestra's dialect (one value a line, annotated
strings for local dates and times) would need a wrapper object around each value to get out of that library.
"""

import re
from binascii import b2a_base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from io import BytesIO
from json.encoder import encode_basestring
from pathlib import Path
from typing import IO, Any

import msgspec

from engine.formats import FormatError

# The reader's buffer is reserved at this size, but only the part in use takes memory.
MAX_STRING_BYTES = 256 * 1024 * 1024

_BARE_SYMBOL = re.compile(r"(?!(?:true|false|null|nan)\Z)[A-Za-z_][A-Za-z0-9_]*")
_PLAIN_TYPES = frozenset({str, int, float, bool, Decimal, bytes, type(None)})


def read_rows(path: Path) -> Iterator[Any]:
    """Each top-level value of a file, in constant memory."""
    with path.open("rb") as stream:
        yield from _read(stream)


def loads_all(text: str | bytes) -> list[Any]:
    """All the top-level values of a text."""
    return list(_read(BytesIO(text.encode(errors="replace") if isinstance(text, str) else text)))


def write_rows(path: Path, rows: Iterable[Any]) -> int:
    """Write one row a line, leaving out nulls as Kestra does, and return how many were written."""
    count = 0
    with _create(path) as file:
        for row in rows:
            if row is not None:
                file.write(dumps(row) + "\n")
                count += 1
    return count


def write_table(path: Path, columns: Sequence[str], records: Iterable[Sequence[Any]]) -> int:
    """As `write_rows` for records that share their columns, without the cost of a dict for each."""
    line = "{" + ",".join(_field(column).replace("%", "%%") + "%s" for column in columns) + "}\n"
    writer_of = _WRITERS.get
    count = 0
    with _create(path) as file:
        for record in records:
            file.write(line % tuple([writer_of(type(cell), _other)(cell) for cell in record]))
            count += 1
    return count


def dumps(value: Any) -> str:
    """One value as Ion text, on one line."""
    try:
        return _WRITERS.get(type(value), _other)(value)
    except RecursionError:
        raise FormatError("a value is nested too deeply to write as Ion") from None


def _create(path: Path) -> IO[str]:
    # Half a surrogate pair, which JSON allows and Ion does not, becomes "?" as it does in Java.
    return path.open("w", encoding="utf-8", errors="replace", newline="", buffering=1 << 18)


def _read(stream: IO[bytes]) -> Iterator[Any]:
    # The extension alone imports in a third of the time of `simpleion`, which also builds a pure-Python parser.
    from amazon._ioncmodule import ionc_read
    from amazon.ion.exceptions import IonException

    bare_values, symbols_as_text, structs_as_dicts = 1, 2, 4
    model = bare_values | symbols_as_text | structs_as_dicts
    count = 0
    try:
        for value in ionc_read(stream, value_model=model, text_buffer_size_limit=MAX_STRING_BYTES):
            yield _plain(value)
            count += 1
    except (IonException, ValueError, ArithmeticError, RecursionError) as error:
        cause = str(error).strip().removeprefix("IERR_").replace("_", " ").lower()
        raise FormatError(
            f"row {count + 1} is not valid Ion ({cause})",
            hint="convert a file of another format first, as with io.kestra.plugin.serdes.csv.CsvToIon",
        ) from None


def _plain(value: Any) -> Any:
    """`value` without the library's own types, at any depth."""
    kind = type(value)
    if kind is dict:
        if not _PLAIN_TYPES.issuperset(map(type, value.values())):
            for name, member in value.items():
                if type(member) not in _PLAIN_TYPES:
                    value[name] = _plain(member)
        return value
    if kind in _PLAIN_TYPES:
        return value
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, datetime):
        return _from_timestamp(value)
    if isinstance(value, str):
        parse = _ANNOTATED.get(value.ion_annotations[0].text) if value.ion_annotations else None  # type: ignore[attr-defined]
        return parse(value.partition("[")[0]) if parse else str(value)
    if isinstance(value, Mapping):
        return _plain(dict(value))
    if value.ion_type.name == "BOOL" and isinstance(value, int):
        return bool(value)
    return next((base(value) for base in _PLAIN_TYPES if isinstance(value, base)), None)  # None: a typed null


def _from_timestamp(stamp: Any) -> date:
    if not stamp.precision.includes_minute:
        return date(stamp.year, stamp.month, stamp.day)
    return datetime.combine(stamp.date(), stamp.time(), stamp.tzinfo or UTC)


_ANNOTATED: dict[str, Callable[[str], Any]] = {
    "Instant": datetime.fromisoformat,
    "LocalDate": date.fromisoformat,
    "LocalDateTime": datetime.fromisoformat,
    "LocalTime": time.fromisoformat,
    "OffsetDateTime": datetime.fromisoformat,
    "OffsetTime": time.fromisoformat,
    "ZonedDateTime": datetime.fromisoformat,
}


@lru_cache(maxsize=4096, typed=True)
def _field(name: Any) -> str:
    text = name if isinstance(name, str) else dumps(name).strip('"')
    if _BARE_SYMBOL.fullmatch(text):
        return text + ":"
    return "'" + encode_basestring(text)[1:-1].replace('\\"', '"').replace("'", "\\'") + "':"


def _struct(value: Mapping[Any, Any]) -> str:
    writer_of = _WRITERS.get
    return "{" + ",".join([_field(key) + writer_of(type(item), _other)(item) for key, item in value.items()]) + "}"


def _list(items: Iterable[Any]) -> str:
    return "[" + ",".join([_WRITERS.get(type(item), _other)(item) for item in items]) + "]"


_NOT_FINITE = {"nan": "nan", "inf": "+inf", "-inf": "-inf"}


def _float(value: float) -> str:
    text = repr(value)
    return text if "e" in text else _NOT_FINITE.get(text) or text.removesuffix(".0") + "e0"


def _decimal(value: Decimal) -> str:
    text = str(value)
    if "E" in text:
        return text.replace("E", "d")
    if "." in text:
        return text
    return text + "." if value.is_finite() else _float(float(value))


def _datetime(value: datetime) -> str:
    offset = value.utcoffset()
    if offset is None:
        return f'LocalDateTime::"{value.isoformat()}"'
    if offset.seconds % 60:  # zones before 1900 have offsets with seconds, which Ion lacks
        value = value.astimezone(UTC)
    return value.isoformat(timespec="microseconds" if value.microsecond % 1000 else "milliseconds").replace(
        "+00:00", "Z"
    )


def _time(value: time) -> str:
    return f'{"LocalTime" if value.tzinfo is None else "OffsetTime"}::"{value.isoformat()}"'


def _blob(value: bytes) -> str:
    return "{{" + b2a_base64(value, newline=False).decode() + "}}"


def _other(value: Any) -> str:
    """A subclass is written as its base; anything else (a UUID, an enum, a struct) as JSON would hold it."""
    if isinstance(value, Mapping):
        return _struct(value)
    for base in (str, int, float, Decimal, datetime, date, time, list, tuple):
        if isinstance(value, base):
            return _WRITERS[base](value)
    return dumps(msgspec.to_builtins(value, builtin_types=(bytes, Decimal, datetime, date, time), enc_hook=str))


_WRITERS: dict[type, Callable[[Any], str]] = {
    str: encode_basestring,
    int: int.__repr__,
    type(None): {None: "null"}.__getitem__,
    bool: ("false", "true").__getitem__,
    float: _float,
    Decimal: _decimal,
    datetime: _datetime,
    date: date.isoformat,
    time: _time,
    bytes: _blob,
    bytearray: _blob,
    memoryview: _blob,
    dict: _struct,
    list: _list,
    tuple: _list,
}
