"""Between rows with named fields and tables with columns: what CSV, Excel and SQL share."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from engine.formats import FormatError


class NewColumnError(FormatError):
    """A row has a field that is not among the table's columns."""


def distinct_names(names: Sequence[str]) -> list[str]:
    """Column names with repeats numbered. The last keeps the plain name, since Kestra keeps that column alone."""
    last = {name: index for index, name in enumerate(names)}
    repeats: Counter[str] = Counter()
    distinct = list(names)
    for index, name in enumerate(names):
        while last.setdefault(distinct[index], index) != index:
            repeats[name] += 1
            distinct[index] = f"{name}_{repeats[name]}"
    return distinct


def header_names(names: Sequence[str], warn: Callable[[str], None]) -> list[str]:
    """The column names of a file's header, with a warning for each kind that a flow would not expect."""
    distinct = distinct_names(names)
    if renamed := [new for old, new in zip(names, distinct, strict=True) if old != new]:
        warn(f"the header repeats names, so some columns are read as {', '.join(renamed)}")
    if padded := [f'"{name}"' for name in distinct if name != name.strip()]:
        warn(f"as in Kestra, the space around a column's name is part of it: {', '.join(padded)}")
    return distinct


def columns_of(rows: Iterable[Any]) -> list[str]:
    """Every field name of the rows, in the order first met."""
    return list(dict.fromkeys(name for row in rows if isinstance(row, dict) for name in row))


def records(rows: Iterable[Any], columns: list[str], *, header: bool) -> Iterator[Iterable[Any]]:
    """Each row's values, in the order of `columns`. A row that is a list has no names, so it suits no header."""
    known = set(columns)
    for number, row in enumerate(rows, 1):
        if isinstance(row, dict):
            if not known.issuperset(row):
                raise NewColumnError(f"row {number} has a field that the rows before it lack")
            yield map(row.get, columns)
        elif not isinstance(row, list):
            raise FormatError(
                f"row {number} is a single value, not a row with fields",
                hint="is the file really Ion? Convert CSV with CsvToIon first",
            )
        elif header:
            raise FormatError(
                f"row {number} is a list, which has no names for a header",
                hint="set header: false; or, if the list is a whole JSON file, set newLine: false where it is read",
            )
        else:
            yield row
