"""CSV and its relatives with other separators."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal, TextIO

from msgspec import Struct

from engine.formats import FormatError
from engine.formats.tables import NewColumnError, columns_of, header_names, records
from engine.formats.text import reading, writing

MAX_FIELD_SIZE = 16 * 1024 * 1024
NULL = "\\N"

Quoting = Literal["ALWAYS", "REQUIRED", "NON_NUMERIC"]

_SEPARATORS = ",;\t|"
_NUMBER = re.compile(r"[-+]?[0-9]*\.?[0-9]+")


def _refuse(problem: FormatError) -> None:
    raise problem


class Layout(Struct, kw_only=True):
    """How to read a file. What is left as None is not guessed silently: it is announced through `warn`, or refused."""

    charset: str = "UTF-8"
    separator: str | None = None
    quote: str = '"'
    header: bool = True
    unnamed_columns: Literal["DROP", "RENAME"] | None = None
    skip_rows: int = 0
    skip_empty_rows: bool | None = None
    text_after_quote: bool = False
    max_field_size: int = MAX_FIELD_SIZE
    on_bad_line: Callable[[FormatError], None] = _refuse
    warn: Callable[[str], None] = lambda message: None


def read_rows(path: Path, layout: Layout | None = None) -> Iterator[Any]:
    """Each row as a dict of text, or as a list when there is no header."""
    layout = layout or Layout()
    with reading(path, layout.charset) as file:
        lines = _numbered_fields(file, layout)
        if not layout.header:
            for _, fields in islice(lines, layout.skip_rows, None):
                yield _with_nulls(fields or [""])
            return
        header = next((fields for _, fields in lines if any(fields)), [])
        names = _column_names(header, layout)
        empty = 0
        for number, fields in islice(lines, layout.skip_rows, None):
            fields = fields or [""]
            if len(fields) != len(header):
                if "".join(fields).strip():
                    layout.on_bad_line(_wrong_width(number, fields, header))
            elif layout.skip_empty_rows is None and len(header) > 1 and not any(fields):
                empty += 1  # as a spreadsheet leaves below its table
            elif layout.unnamed_columns is None and len(names) < len(header) and any(fields[len(names) :]):
                raise FormatError(
                    f"line {number} has a value in a column that the header does not name",
                    hint="remove any title above the header; or set onEmptyHeader to RENAME or DROP",
                )
            else:
                yield dict(zip(names, _with_nulls(fields), strict=False))
    if empty:
        layout.warn(
            f"rows with no value were left out ({empty}); to keep them as Kestra does, set skipEmptyRows: false"
        )


def _with_nulls(fields: list[str]) -> list[Any]:
    return [None if field == NULL else field for field in fields] if NULL in fields else fields


def _numbered_fields(file: TextIO, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the line that it starts on."""
    # The limit is the whole process's, so it only ever rises, and a lower one is checked here.
    csv.field_size_limit(max(csv.field_size_limit(), layout.max_field_size))
    check_size = layout.max_field_size < csv.field_size_limit()
    opening = []
    for line in file:
        opening.append(line)
        if line.strip():
            break
    first = opening[-1] if opening else ""
    if "\0" in first:
        raise FormatError("the file is not text in this charset", hint="for UTF-16, set charset: UTF-16LE")
    declared = re.fullmatch(r'"?sep=(.)"?\r?\n?', first)  # Excel's way to name the separator
    skipped = len(opening) if declared else 0
    separator = layout.separator or (declared[1] if declared else _separator_of(first, layout))
    if separator == layout.quote:
        raise FormatError("fieldSeparator and textDelimiter are the same character")
    reader = csv.reader(
        chain(opening[skipped:], file),
        delimiter=separator,
        quotechar=layout.quote,
        strict=not layout.text_after_quote,
        skipinitialspace=_is_spaced(first, separator, layout),
    )
    while True:
        number = skipped + reader.line_num + 1
        try:
            for fields in reader:
                if check_size and max(map(len, fields), default=0) > layout.max_field_size:
                    raise csv.Error("field larger than field limit")
                if not layout.skip_empty_rows or any(fields):
                    yield number, fields
                number = skipped + reader.line_num + 1
            return
        except csv.Error as error:
            problem = _unreadable(number, str(error), layout)
            if "expected after" not in str(error):
                raise problem from None  # an open quote has swallowed later lines: skipping it would lose them
            layout.on_bad_line(problem)


def _separator_of(line: str, layout: Layout) -> str:
    """A comma, unless the first line has none outside quotes and has another usual separator."""
    unquoted = "".join(line.split(layout.quote)[::2])
    separator = "," if "," in unquoted else max(_SEPARATORS, key=unquoted.count)
    if separator != ",":
        shown = separator.replace("\t", "\\t")
        layout.warn(
            f'the fields are separated by "{shown}"; Kestra needs to be told so, with fieldSeparator: "{shown}"'
        )
    return separator


def _is_spaced(line: str, separator: str, layout: Layout) -> bool:
    """Whether the header has a space after every separator, as in a file typed by hand."""
    unquoted = "x".join(line.split(layout.quote)[::2])
    if is_spaced := layout.header and 0 < unquoted.count(separator) == unquoted.count(separator + " "):
        layout.warn("the space after each separator is passed over; Kestra would keep it in every name and value")
    return is_spaced


def _column_names(header: list[str], layout: Layout) -> list[str]:
    if layout.unnamed_columns == "RENAME":
        names = [name or f"col_{index}" for index, name in enumerate(header)]
    else:
        names = list(header)
        while names and not names[-1]:
            names.pop()
    return header_names(names, layout.warn)


def _wrong_width(number: int, fields: list[str], header: list[str]) -> FormatError:
    hint = "check fieldSeparator and textDelimiter, or set onBadLines to WARN"
    return FormatError(
        f"line {number} has {len(fields)} field{'s' * (len(fields) != 1)}, but the header has {len(header)}",
        hint=f'if "{header[0][:40]}" is a title, remove it from above the header' if len(header) == 1 else hint,
    )


def _unreadable(number: int, cause: str, layout: Layout) -> FormatError:
    if "field limit" in cause:
        return FormatError(
            f"line {number} has a field of over {layout.max_field_size} characters",
            hint="close its quote, or raise maxFieldSize",
        )
    if "expected after" in cause:
        return FormatError(
            f"line {number} has text after a closing quote",
            hint="double each quote inside a quoted field, or set allowExtraCharsAfterClosingQuote",
        )
    return FormatError(f"line {number} opens a quote that is never closed")


class Style(Struct, kw_only=True):
    """How to write a file."""

    cell_text: Callable[[Any], str]
    charset: str = "UTF-8"
    separator: str = ","
    quote: str = '"'
    line_end: str = "\n"
    header: bool = True
    quoting: Quoting = "REQUIRED"


def write_rows(path: Path, rows: Callable[[], Iterator[Any]], style: Style) -> int:
    """Write what `rows()` yields, each value under its own column, and return how many rows there were."""
    try:
        return _write(path, rows(), columns_of(islice(rows(), 1)), style)
    except NewColumnError:  # rare enough that a first pass over every file, to find its columns, would not pay
        return _write(path, rows(), columns_of(rows()), style)


def _write(path: Path, rows: Iterable[Any], columns: list[str], style: Style) -> int:
    # The csv module has no mode that quotes by how a value reads, as NON_NUMERIC does, nor one that leaves null bare.
    quote, text_of = style.quote, style.cell_text
    tests: dict[Quoting, Callable[[str], object]] = {
        "ALWAYS": lambda text: True,
        "REQUIRED": re.compile(f"[\r\n{re.escape(style.separator + quote)}]").search,
        "NON_NUMERIC": lambda text: style.separator in text or not _NUMBER.fullmatch(text),
    }
    needs_quotes = tests[style.quoting]

    def field(value: Any) -> str:
        if value is None:
            return quote * 2 if style.quoting == "ALWAYS" else ""
        text = value if type(value) is str else text_of(value)
        return quote + text.replace(quote, quote * 2) + quote if needs_quotes(text) else text

    count = 0
    with writing(path, style.charset) as file:
        if style.header and columns:
            file.write(style.separator.join(map(field, columns)) + style.line_end)
        for record in records(rows, columns, header=style.header):
            file.write(style.separator.join(map(field, record)) + style.line_end)
            count += 1
    return count
