"""Avro container files, through fastavro."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import fastavro
from fastavro.schema import SchemaParseException
from fastavro.write import Writer

from engine.formats import FormatError


def read_rows(path: Path) -> Iterator[Any]:
    """Each record, one block at a time in memory."""
    count = 0
    with path.open("rb") as file:
        if not fastavro.is_avro(file):
            raise FormatError("the file is not an Avro container")
        file.seek(0)
        try:
            for row in fastavro.reader(file):
                yield row
                count += 1
        except Exception as error:  # fastavro raises whatever the damaged bytes happen to lead to
            raise FormatError(f"Avro record {count + 1} cannot be read: {error}") from None


def write_rows(path: Path, rows: Iterable[Any], definition: Any) -> int:
    """Write rows that already fit the schema `definition`, and return how many."""
    count = 0
    with path.open("wb") as file:
        try:
            writer = Writer(file, definition)
        except SchemaParseException as error:
            raise FormatError(f"the Avro schema is not valid: {error}") from None
        for row in rows:
            writer.write(row)
            count += 1
        writer.flush()
    return count
