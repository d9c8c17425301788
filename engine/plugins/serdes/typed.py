"""What Avro and Parquet share: rows are fitted to an Avro schema, given or inferred."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import field

from engine.errors import FlowdeckError
from engine.execution.context import RunContext
from engine.expressions import parse_json
from engine.formats import FormatError, schemas
from engine.model.base import POSITIVE, Between, Checked, Code
from engine.plugins.common.zones import TimeZoneId, zone_of
from engine.plugins.serdes.conversion import Conversion, OnBadLines, Rows, bad_row_handler

if TYPE_CHECKING:
    from engine.formats.coercion import Coercion

RowsToScan = Annotated[int | None, "How many rows to infer the schema from. By default, all of them.", POSITIVE]

_COLUMN = re.compile(r"col(\d{1,4})")
_TRUES = ("t", "true", "enabled", "1", "on", "yes")
_FALSES = ("f", "false", "disabled", "0", "off", "no", "")
_NULLS = ("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "1.#IND", "1.#QNAN", "NA", "n/a", "nan", "null")


class TypedConversion(Conversion):
    schema: Annotated[
        str | None,
        "The Avro schema of a row, in JSON. By default, it is inferred.",
        Code("json"),
        Checked(lambda text: schemas.parse(parse_json(text))),
    ] = None
    number_of_rows_to_scan: RowsToScan = None
    infer_all_fields: Annotated[bool, "Infer from every row, and read nullValues as null in every field."] = False
    strict_schema: Annotated[bool, "Refuse a row with a field that the schema lacks."] = False
    on_bad_lines: OnBadLines = "ERROR"
    true_values: Annotated[list[str], "The texts that are true, in any letter case."] = field(
        default_factory=lambda: [*_TRUES]
    )
    false_values: Annotated[list[str], "The texts that are false."] = field(default_factory=lambda: [*_FALSES])
    null_values: Annotated[list[str], "The texts that are null, where a field may be."] = field(
        default_factory=lambda: [*_NULLS]
    )
    decimal_separator: Annotated[str, "What stands before the fraction of a number in text.", Between(1, 1)] = "."
    date_format: Annotated[str | None, "The Java pattern of dates in text. By default, ISO 8601."] = None
    time_format: Annotated[str | None, "The Java pattern of times of day in text. By default, ISO 8601."] = None
    datetime_format: Annotated[str | None, "The Java pattern of timestamps in text. By default, ISO 8601."] = None
    time_zone_id: TimeZoneId = None

    def definition(self, rows: Rows) -> Any:
        """The schema, as JSON's values."""
        if self.schema is not None:
            return parse_json(self.schema)
        return schemas.infer(islice(rows(), None if self.infer_all_fields else self.number_of_rows_to_scan))

    def fitted(self, rows: Rows, schema: schemas.Schema, context: RunContext) -> Iterator[dict[str, Any]]:
        from engine.formats.coercion import MisfitError

        coercion, on_bad_row = self._coercion(), bad_row_handler(self.on_bad_lines, context)
        is_by_name = any(_COLUMN.fullmatch(field.name) for field in schema.fields)
        for number, row in enumerate(rows(), 1):
            try:
                yield coercion.row(schema, row if is_by_name else _by_position(row))
            except MisfitError as misfit:
                on_bad_row(FormatError(f"row {number}: {misfit.message}", hint=misfit.hint))

    def _coercion(self) -> "Coercion":
        from engine.expressions.java.date_parse import parse_date
        from engine.formats.coercion import Coercion

        zone = zone_of(self.time_zone_id)

        def parser(pattern: str | None, day: str = "") -> Callable[[str], datetime]:
            def parse(text: str) -> datetime:
                if pattern is None:
                    return datetime.fromisoformat(day + text)
                try:
                    return parse_date(day + text, ("yyyy-MM-dd'T'" if day else "") + pattern, zone).time
                except FlowdeckError:
                    raise ValueError from None

            return parse

        parse_day, parse_time = parser(self.date_format), parser(self.time_format, day="1970-01-01T")
        return Coercion(
            nulls=frozenset(map(str.lower, self.null_values)),
            trues=frozenset(map(str.lower, self.true_values)),
            falses=frozenset(map(str.lower, self.false_values)),
            parse_date=lambda text: parse_day(text).date(),
            parse_time=lambda text: parse_time(text).time(),
            parse_datetime=parser(self.datetime_format),
            zone=zone,
            decimal_separator=self.decimal_separator,
            strict=self.strict_schema,
            nulls_first=self.infer_all_fields,
        )


def _by_position(row: Any) -> Any:
    """As in Kestra, a row whose fields are all named col0, col1 and so on fills the schema's fields in order."""
    if not (isinstance(row, dict) and row and all(map(_COLUMN.fullmatch, row))):
        return row
    values = {int(name.removeprefix("col")): value for name, value in row.items()}
    return [values.get(position) for position in range(max(values) + 1)]
