"""Avro schemas, which describe Parquet files too: reading one, and inferring one from rows."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from itertools import count
from typing import Any

from msgspec import Struct

from engine.formats import FormatError

_PRIMITIVES = {"null", "boolean", "int", "long", "float", "double", "bytes", "string"}
_LOGICAL_BASES = {
    "decimal": "bytes",
    "uuid": "string",
    "date": "int",
    "time-millis": "int",
    "time-micros": "long",
    "timestamp-millis": "long",
    "timestamp-micros": "long",
    "local-timestamp-millis": "long",
    "local-timestamp-micros": "long",
}


class Field(Struct):
    """One field of a record."""

    name: str
    schema: "Schema"
    aliases: list[str] = []
    default: Any = None


class Schema(Struct, eq=False):
    """One type, with names resolved. `kind` is its logical type where it has one."""

    kind: str
    branches: "list[Schema]" = []  # of a union; or the one type of an array's or a map's items
    fields: list[Field] = []
    symbols: list[str] = []
    size: int = 0
    precision: int = 0
    scale: int = 0

    @property
    def nullable(self) -> bool:
        return self.kind == "null" or (self.kind == "union" and any(branch.nullable for branch in self.branches))


def parse(definition: Any) -> Schema:
    """The schema of a record, from its JSON value."""
    try:
        schema = _parse(definition, {})
    except KeyError as missing:
        raise FormatError(f"the Avro schema is not valid: a type or field lacks {missing}") from None
    except (TypeError, AttributeError, ValueError, RecursionError):
        raise FormatError("the Avro schema is not valid: a type must be a name, a list or an object") from None
    if schema.kind != "record":
        raise FormatError('the Avro schema must have "type": "record"')
    return schema


def _parse(definition: Any, named: dict[str, Schema]) -> Schema:
    if isinstance(definition, list):
        return Schema("union", [_parse(branch, named) for branch in definition])
    if isinstance(definition, str):
        if schema := Schema(definition) if definition in _PRIMITIVES else named.get(definition.rpartition(".")[2]):
            return schema
        raise FormatError(f'the Avro schema names an unknown type "{definition}"')
    kind = definition["type"]
    if kind in ("array", "map"):
        return Schema(kind, [_parse(definition["items" if kind == "array" else "values"], named)])
    if (logical := definition.get("logicalType")) in _LOGICAL_BASES:
        precision = int(definition["precision"]) if logical == "decimal" else 0
        schema = Schema(logical, precision=precision, scale=int(definition.get("scale", 0)))
    elif kind in ("record", "enum", "fixed"):
        schema = Schema(kind, symbols=definition.get("symbols", []), size=definition.get("size", 0))
    else:
        return _parse(kind, named)
    if kind in ("record", "enum", "fixed"):
        named[definition["name"].rpartition(".")[2]] = schema  # before its fields, which may refer to it
    if kind == "record":
        schema.fields = [
            Field(field["name"], _parse(field["type"], named), field.get("aliases", []), field.get("default"))
            for field in definition["fields"]
        ]
    return schema


_KINDS = {
    bool: "boolean",
    int: "long",
    float: "double",
    str: "string",
    bytes: "bytes",
    date: "date",
    time: "time-micros",
}


class _Shape:
    """What has been seen at one place in the rows."""

    def __init__(self) -> None:
        self.kinds: set[str] = set()
        self.members: dict[str, _Shape] = {}  # a record's fields; an array's items are under ""
        self.whole_digits = 19
        self.scale = 0

    def see(self, value: Any) -> None:
        if isinstance(value, dict):
            self.kinds.add("record")
            for name, member in value.items():
                self._member(name).see(member)
        elif isinstance(value, list):
            self.kinds.add("array")
            for item in value:
                self._member("").see(item)
        elif isinstance(value, Decimal) or (type(value) is int and value.bit_length() > 63):
            self.kinds.add("decimal")
            self.whole_digits = max(self.whole_digits, Decimal(value).adjusted() + 1)
            self.scale = max(self.scale, -int(Decimal(value).as_tuple().exponent))
        elif isinstance(value, datetime):
            self.kinds.add("timestamp-micros" if value.tzinfo else "local-timestamp-micros")
        elif value is not None:
            self.kinds.add(_KINDS[type(value)])

    def _member(self, name: str) -> "_Shape":
        return self.members.get(name) or self.members.setdefault(name, _Shape())

    def kind(self) -> str:
        """The one type that holds all that was seen; text, when no other does."""
        if len(self.kinds) == 1:
            (kind,) = self.kinds
        elif self.kinds and self.kinds <= {"long", "decimal", "double"}:
            kind = "double" if "double" in self.kinds else "decimal"
        else:
            return "string"
        too_wide = kind == "decimal" and self.whole_digits + self.scale > 76
        return "string" if too_wide or (kind == "record" and not self.members) else kind


def infer(rows: Iterable[Any]) -> dict[str, Any]:
    """The definition of a record that every row fits, with each field optional."""
    shape = _Shape()
    for row in rows:
        shape.see(row if isinstance(row, dict) else {"value": row})
    if not shape.members:
        raise FormatError("the file has no rows to infer a schema from", hint="give one in schema")
    numbers = count(1)

    def define(shape: _Shape, name: str) -> Any:
        match kind := shape.kind():
            case "record":
                fields = [
                    {"name": field, "type": ["null", define(member, f"{field}_{next(numbers)}")], "default": None}
                    for field, member in shape.members.items()
                ]
                return {"type": "record", "name": re.sub(r"^\d|\W", "_", name, flags=re.ASCII), "fields": fields}
            case "array":
                return {"type": "array", "items": ["null", define(shape.members.get("", _Shape()), name)]}
            case "decimal":
                precision = max(38, shape.whole_digits + shape.scale)
                return {"type": "bytes", "logicalType": kind, "precision": precision, "scale": shape.scale}
        return {"type": _LOGICAL_BASES[kind], "logicalType": kind} if kind in _LOGICAL_BASES else kind

    return {**define(shape, "root"), "namespace": "io.kestra.plugin.serdes.avro"}
