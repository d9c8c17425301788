"""Parquet, through pyarrow. As in Kestra, the columns of a file to write are described by an Avro schema."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from engine.formats import FormatError
from engine.formats.schemas import Schema

_BATCH_ROWS = 4096

_TYPES = {
    "null": pa.null(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "bytes": pa.binary(),
    "fixed": pa.binary(),
    "string": pa.string(),
    "enum": pa.string(),
    "uuid": pa.string(),
    "date": pa.date32(),
    "time-millis": pa.time32("ms"),
    "time-micros": pa.time64("us"),
    "timestamp-millis": pa.timestamp("ms", "UTC"),
    "timestamp-micros": pa.timestamp("us", "UTC"),
    "local-timestamp-millis": pa.timestamp("ms"),
    "local-timestamp-micros": pa.timestamp("us"),
}


def read_rows(path: Path) -> Iterator[dict[str, Any]]:
    """Each row, a few thousand at a time in memory."""
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us") as file:
            readable = pa.schema([field.with_type(_in_microseconds(field.type)) for field in file.schema_arrow])
            for batch in file.iter_batches(_BATCH_ROWS):
                yield from batch.cast(readable, safe=False).to_pylist(maps_as_pydicts="lossy")
    except (pa.ArrowException, OSError, OverflowError) as error:
        raise FormatError(f"the file cannot be read as Parquet: {error}") from None


def _in_microseconds(kind: Any) -> Any:
    """Python's dates have no nanoseconds, and pyarrow refuses to drop them."""
    if getattr(kind, "unit", None) != "ns":
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.time64("us") if pa.types.is_time(kind) else pa.duration("us")


def write_rows(path: Path, rows: Iterator[Any], schema: Schema, *, group_bytes: int, **options: Any) -> int:
    """Write rows that already fit `schema`; `options` are those of pyarrow's ParquetWriter."""
    count = 0
    try:
        columns = pa.schema(_arrow_type(schema))
        with pq.ParquetWriter(path, columns, **options) as writer:
            group, size = [], 0
            while chunk := list(islice(rows, _BATCH_ROWS)):
                group.append(pa.RecordBatch.from_pylist(chunk, columns))
                size += group[-1].nbytes
                count += len(chunk)
                if size >= group_bytes:
                    writer.write_table(pa.Table.from_batches(group))
                    group, size = [], 0
            if group:
                writer.write_table(pa.Table.from_batches(group))
    except pa.ArrowException as error:
        raise FormatError(f"the rows cannot be written as Parquet: {error}") from None
    except RecursionError:
        raise FormatError("Parquet cannot hold a record that contains itself") from None
    return count


def _arrow_type(schema: Schema) -> Any:
    match schema.kind:
        case "union":
            branches = [branch for branch in schema.branches if branch.kind != "null"]
            if len(branches) > 1:
                kinds = " and ".join(branch.kind for branch in branches)
                raise FormatError(f"a Parquet column has one type, but the schema has a union of {kinds}")
            return _arrow_type(branches[0]) if branches else pa.null()
        case "record":
            return pa.struct([pa.field(f.name, _arrow_type(f.schema), f.schema.nullable) for f in schema.fields])
        case "array":
            return pa.list_(_arrow_type(schema.branches[0]))
        case "map":
            return pa.map_(pa.string(), _arrow_type(schema.branches[0]))
        case "decimal":
            return (pa.decimal128 if schema.precision <= 38 else pa.decimal256)(schema.precision, schema.scale)
    return _TYPES[schema.kind]
