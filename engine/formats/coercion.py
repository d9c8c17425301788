"""Fitting rows to an Avro schema: text becomes the numbers, dates and nulls that the schema asks for."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import ROUND_HALF_EVEN, Context, Decimal
from typing import Any
from uuid import UUID

from msgspec import Struct

from engine.formats import FormatError, json
from engine.formats.schemas import Schema

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MISFITS = (ValueError, TypeError, ArithmeticError)


class MisfitError(FormatError):
    """A row that the schema cannot hold."""


class Coercion(Struct, kw_only=True):
    """How text is read as other types. The sets hold lower case; the parsers raise ValueError."""

    nulls: frozenset[str]
    trues: frozenset[str]
    falses: frozenset[str]
    parse_date: Callable[[str], date]
    parse_time: Callable[[str], time]
    parse_datetime: Callable[[str], datetime]
    zone: tzinfo
    decimal_separator: str = "."
    strict: bool = False
    nulls_first: bool = False

    def row(self, schema: Schema, row: Any) -> dict[str, Any]:
        """A whole row, whose values may also come by position."""
        names = [field.name for field in schema.fields]
        if not isinstance(row, dict):
            whole = not isinstance(row, list) or (len(names) == 1 and _holds_array(schema.fields[0].schema))
            row = [row] if whole else row
            row = dict(zip(names + [f"#{n + 1}" for n in range(len(names), len(row))], row, strict=False))
        return self._record(schema, row)

    def _record(self, schema: Schema, row: dict[str, Any]) -> dict[str, Any]:
        if self.strict and (extra := row.keys() - {n for field in schema.fields for n in (field.name, *field.aliases)}):
            raise MisfitError(
                f"the schema has no field {', '.join(sorted(extra))}", hint="add it, or unset strictSchema"
            )
        record = {}
        for field in schema.fields:
            value = row.get(field.name)
            if value is None and field.aliases:
                value = next((row[alias] for alias in field.aliases if row.get(alias) is not None), None)
            if value is None and field.name not in row:
                value = field.default
            try:
                record[field.name] = self._value(field.schema, value)
            except _MISFITS:
                wanted = " or ".join(
                    s.kind for s in (field.schema.branches if field.schema.kind == "union" else [field.schema])
                )
                raise MisfitError(f'field "{field.name}" is {json.dumps(value)[:60]}, which is no {wanted}') from None
        return record

    def _value(self, schema: Schema, value: Any) -> Any:
        kind = schema.kind
        if value is None or (
            (kind == "null" or self.nulls_first) and type(value) is str and value.lower() in self.nulls
        ):
            if schema.nullable:
                return None
            raise ValueError
        match kind, value:
            case "union", _:
                return self._first_fit(schema.branches, value)
            case "string", str():
                return value
            case "string", _:
                return json.dumps(value).strip('"')
            case "int" | "long", _:
                return _whole(value, 32 if kind == "int" else 64)
            case "float" | "double", _:
                return float(self._number(value))
            case "decimal", _:
                exact = Context(schema.precision, ROUND_HALF_EVEN)
                number = Decimal(str(self._number(value))).quantize(Decimal(1).scaleb(-schema.scale), context=exact)
                if number.is_finite():
                    return number
            case "boolean", str() if value.lower() in self.trues or value.lower() in self.falses:
                return value.lower() in self.trues
            case "boolean", int() if value in (0, 1):
                return bool(value)
            case "bytes" | "fixed", str() | bytes():
                data = value.encode() if isinstance(value, str) else value
                if kind == "bytes" or len(data) == schema.size:
                    return data
            case "enum", _ if value in schema.symbols:
                return value
            case "uuid", str():
                return str(UUID(value))
            case "record", dict():
                return self._record(schema, value)
            case "array", list():
                return [self._value(schema.branches[0], item) for item in value]
            case "map", dict():
                return {key: self._value(schema.branches[0], item) for key, item in value.items()}
            case "date", str():
                return self.parse_date(value)
            case "date", date():
                return value.date() if isinstance(value, datetime) else value
            case "time-millis" | "time-micros", str() | time():
                return (self.parse_time(value) if isinstance(value, str) else value).replace(tzinfo=None)
            case _, str() | int() | date() if "timestamp" in kind:
                return self._timestamp(kind, value)
        raise ValueError

    def _first_fit(self, branches: list[Schema], value: Any) -> Any:
        nested = None
        for branch in branches:
            try:
                return self._value(branch, value)
            except _MISFITS:
                pass
            except MisfitError as misfit:
                nested = misfit
        raise nested or ValueError

    def _number(self, value: Any) -> Any:
        if isinstance(value, bool):
            raise TypeError
        if not isinstance(value, str) or self.decimal_separator == ".":
            return value
        if "." in value:  # it may well group thousands
            raise ValueError
        return value.replace(self.decimal_separator, ".", 1)

    def _timestamp(self, kind: str, value: str | int | date) -> datetime:
        if isinstance(value, int) or (isinstance(value, str) and value.lstrip("-").isdecimal()):
            moment = _EPOCH + timedelta(microseconds=int(value) * (1000 if kind.endswith("millis") else 1))
        elif isinstance(value, str):
            moment = self.parse_datetime(value)
        else:
            moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        if kind.startswith("local"):
            return moment.astimezone(self.zone).replace(tzinfo=None) if moment.tzinfo else moment
        return moment if moment.tzinfo else moment.replace(tzinfo=self.zone)


def _holds_array(schema: Schema) -> bool:
    return schema.kind == "array" or (schema.kind == "union" and any(map(_holds_array, schema.branches)))


def _whole(value: Any, bits: int) -> int:
    number = int(value)
    if isinstance(value, bool) or not (isinstance(value, str) or number == value):
        raise ValueError
    if not -(1 << bits - 1) <= number < 1 << bits - 1:
        raise OverflowError
    return number
