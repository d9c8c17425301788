"""Excel workbooks (.xlsx), through openpyxl, a row at a time."""

import warnings
import zipfile
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from itertools import chain, islice
from math import isfinite
from pathlib import Path
from typing import Any

import openpyxl
from msgspec import Struct
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.datetime import to_excel
from openpyxl.utils.escape import unescape

from engine.errors import FlowdeckError
from engine.formats import FormatError, json
from engine.formats.compression import check_expansion
from engine.formats.tables import columns_of, header_names, records
from engine.model.times import format_duration, format_temporal

# Excel's own limits.
MAX_ROWS, MAX_COLUMNS, MAX_TEXT, MAX_TITLE, EXACT_DIGITS = 1_048_576, 16_384, 32_767, 31, 15

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and drawings, which are not read


class Layout(Struct, kw_only=True):
    """How to read a sheet."""

    header: bool = True
    skip_rows: int = 0
    skip_empty_rows: bool = True
    dates_as_numbers: bool = False
    warn: Callable[[str], None] = lambda message: None


@contextmanager
def read_sheets(path: Path, layout: Layout) -> Iterator[dict[str, Iterator[Any]]]:
    """The rows of each sheet, by its title, to be read within the block."""
    with path.open("rb") as file:
        with _as_format_error():
            check_expansion(sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()), path)
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            yield {sheet.title: _rows(sheet, path, layout) for sheet in workbook.worksheets}


@contextmanager
def _as_format_error() -> Iterator[None]:
    try:
        yield
    except FlowdeckError:
        raise
    except Exception as error:  # openpyxl raises whatever a damaged part happens to lead to
        hint = "save an .xls, .ods, CSV or password-protected file as a plain .xlsx first"
        raise FormatError(f"the file cannot be read as an Excel workbook ({error})", hint=hint) from None


def _rows(sheet: Any, path: Path, layout: Layout) -> Iterator[Any]:
    lines = islice(_numbered_values(sheet, path, layout), layout.skip_rows, None)
    if not layout.header:
        width = 0
        for _, values in lines:
            width = width or len(values)
            yield values + [None] * (width - len(values))
        return
    number, header = next((line for line in lines if line[1]), (0, []))
    first = next((index for index, name in enumerate(header) if name is not None), 0)
    titles = [f"Column{n}" if name is None else str(name) for n, name in enumerate(header)]
    names = header_names(titles[first:], layout.warn)
    for row_number, values in lines:
        if len(values) > len(header) or any(value is not None for value in values[:first]):
            raise FormatError(
                f'row {row_number} of sheet "{sheet.title}" has a value outside the header, which is row {number}',
                hint="if there is a title above the header, set skipRows; otherwise name the column",
            )
        yield dict(zip(names, values[first:] + [None] * (len(header) - max(len(values), first)), strict=True))


def _numbered_values(sheet: Any, path: Path, layout: Layout) -> Iterator[tuple[int, list[Any]]]:
    """Each row that the file holds, without its trailing blanks. Blank rows at the end, only styled, are left out."""
    sheet.reset_dimensions()  # some writers record a wrong size, and openpyxl would stop at it
    blanks: list[int] = []
    first_error: Any = None
    with _as_format_error(), closing(_rows_as_written(path, sheet.title)) as written:
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > MAX_ROWS:
                raise FormatError(f'sheet "{sheet.title}" has more rows than Excel allows')
            values = [_value(cell, layout) for cell in cells]
            if None in values and (empty := [cell for cell in cells if _lacks_value(cell)]):
                _refuse_formulas(empty, next(row for place, row in written if place == number), sheet.title)
            if (
                not first_error
                and None in values
                and (first_error := next((c for c in cells if c.data_type == "e"), None))
            ):
                place = f'{first_error.coordinate} of sheet "{sheet.title}"'
                layout.warn(f"cells with an error are read as null; the first is {first_error.value}, in {place}")
            while values and values[-1] is None:
                values.pop()
            if values:
                yield from ((blank, []) for blank in blanks)
                blanks.clear()
                yield number, values
            elif cells and not layout.skip_empty_rows:
                blanks.append(number)


def _lacks_value(cell: Any) -> bool:
    """Whether the cell is in the file for a style or a formula alone. A formula that gave "" is marked as text."""
    return isinstance(cell, ReadOnlyCell) and cell.value is None and cell.data_type == "n"


def _rows_as_written(path: Path, title: str) -> Generator[tuple[int, Any], None, None]:
    """openpyxl gives results or formulas, never both. This second reading goes only as far as it is asked to."""
    with path.open("rb") as file, closing(openpyxl.load_workbook(file, read_only=True, keep_links=False)) as workbook:
        workbook[title].reset_dimensions()
        yield from enumerate(workbook[title].iter_rows(), 1)


def _refuse_formulas(empty: list[Any], written: Any, title: str) -> None:
    for cell in empty:
        if written[cell.column - 1].data_type == "f":
            raise FormatError(
                f'{cell.coordinate} of sheet "{title}" has a formula that was saved without its result',
                hint="open the workbook in a spreadsheet program, and save it",
            )


def _value(cell: Any, layout: Layout) -> Any:
    value = cell.value
    if value is None or cell.data_type == "e":
        return None
    if isinstance(value, str):
        return unescape(value) if "_x" in value else value
    if isinstance(value, date | time | timedelta):
        if layout.dates_as_numbers:
            return float(to_excel(value))
        if isinstance(value, timedelta):
            return format_duration(value)
        return format_temporal(value.date() if isinstance(value, datetime) and value.time() == time() else value)
    return value if isinstance(value, bool) or abs(value) > 2**53 else float(value)


class Style(Struct, kw_only=True):
    """How to write a sheet. Dates have Excel's number formats, and instants are shown in `zone`."""

    header: bool = True
    zone: tzinfo | None = None
    date_format: str = "yyyy-mm-dd"
    time_format: str = "hh:mm:ss"
    datetime_format: str = "yyyy-mm-dd hh:mm:ss"


def write_sheets(path: Path, sheets: Mapping[str, Callable[[], Iterable[Any]]], style: Style) -> int:
    """Write what each function yields to a sheet of its own, and return how many rows there were in all."""
    workbook = openpyxl.Workbook(write_only=True)
    count = 0
    try:
        for title, rows in sheets.items():
            if not 0 < len(title) <= MAX_TITLE or set(title) & set("[]:*?/\\"):
                hint = f"use 1 to {MAX_TITLE} characters, and none of [ ] : * ? / \\"
                raise FormatError(f'Excel refuses the sheet title "{title}"', hint=hint)
            count += _write_sheet(workbook.create_sheet(title), rows, style)
    finally:
        workbook.save(path)  # which also removes the library's temporary files
    return count


def _write_sheet(sheet: Any, rows: Callable[[], Iterable[Any]], style: Style) -> int:
    columns = columns_of(rows())
    header = [columns] if style.header and columns else []
    number = 0
    for number, record in enumerate(chain(header, records(rows(), columns, header=style.header)), 1):
        cells = [_cell(sheet, value, style, number) for value in record]
        if number > MAX_ROWS or len(cells) > MAX_COLUMNS:
            raise FormatError(f"a sheet holds at most {MAX_ROWS:,} rows of {MAX_COLUMNS:,} columns", hint="use CSV")
        sheet.append(cells)
    return number - len(header)


def _cell(sheet: Any, value: Any, style: Style, row_number: int) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float | Decimal) and _is_exact(value):
        return value
    if isinstance(value, date | time):
        shown: date | time
        if isinstance(value, datetime):
            shown, pattern = value.astimezone(style.zone) if value.tzinfo else value, style.datetime_format
        else:
            shown, pattern = value, style.date_format if isinstance(value, date) else style.time_format
        if getattr(shown, "year", 1900) >= 1900:
            cell = WriteOnlyCell(sheet, shown.replace(tzinfo=None) if isinstance(shown, datetime | time) else shown)
            cell.number_format = pattern
            return cell
    text = value if isinstance(value, str) else json.dumps(value).strip('"')
    text = ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    if len(text) > MAX_TEXT:
        raise FormatError(f"row {row_number} has a text longer than the {MAX_TEXT:,} characters that a cell holds")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # text that starts with "=" is data, never a formula
    return cell


def _is_exact(number: int | float | Decimal) -> bool:
    """Whether Excel keeps the number: a long identifier would lose its last digits."""
    return abs(number) < 10**EXACT_DIGITS if isinstance(number, int) else isfinite(number)
