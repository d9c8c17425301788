"""JSON and JSON Lines."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.formats import json
from engine.model.base import Checked
from engine.plugins.common.zones import zone_of
from engine.plugins.serdes.conversion import Charset, Conversion, Rows

OffsetZoneId = Annotated[
    str | None, "The zone to write instants in. By default, each keeps its offset.", Checked(zone_of)
]


class JsonToIon(Conversion, tag="io.kestra.plugin.serdes.json.JsonToIon"):
    """Convert a JSON file to Ion."""

    new_line: Annotated[bool, "Whether there is one value a line. If not, each item of an array is a row."] = True
    charset: Charset = "UTF-8"

    def read(self, source: Path, context: RunContext) -> Iterator[Any]:
        count, row = 0, None
        for row in json.read_rows(source, charset=self.charset, unwrap=not self.new_line):
            count += 1
            yield row
        if self.new_line and count == 1 and isinstance(row, list):
            context.log.warn("the file is one array, so it gives one row; for a row from each item, set newLine: false")


class IonToJson(Conversion, tag="io.kestra.plugin.serdes.json.IonToJson"):
    """Convert an Ion file to JSON."""

    new_line: Annotated[bool, "Write one value a line. If not, write an array, or a lone row as itself."] = True
    charset: Charset = "UTF-8"
    time_zone_id: OffsetZoneId = None

    unsupported = ("shouldKeepAnnotations",)

    def target(self, context: RunContext) -> Path:
        return context.temporary(".jsonl" if self.new_line else ".json")

    def write(self, target: Path, rows: Rows, context: RunContext) -> int:
        write = json.write_lines if self.new_line else json.write_document
        return write(target, in_zone(rows(), self.time_zone_id), charset=self.charset)


class JsonToJsonl(Conversion, tag="io.kestra.plugin.serdes.json.JsonToJsonl"):
    """Rewrite a JSON array, or a run of objects, with one value a line."""

    charset: Charset = "UTF-8"

    suffix = ".jsonl"

    def read(self, source: Path, context: RunContext) -> Iterator[Any]:
        return json.read_rows(source, charset=self.charset)

    def write(self, target: Path, rows: Rows, context: RunContext) -> int:
        return json.write_lines(target, rows(), charset=self.charset)


def in_zone(rows: Iterator[Any], zone_id: str | None) -> Iterator[Any]:
    """Rows with their instants moved to a zone. With none, each keeps its own offset."""
    if zone_id is None:
        return rows
    zone = zone_of(zone_id)
    return (_moved(row, zone) for row in rows)


def _moved(value: Any, zone: tzinfo) -> Any:
    if isinstance(value, dict):
        return {name: _moved(member, zone) for name, member in value.items()}
    if isinstance(value, list):
        return [_moved(item, zone) for item in value]
    return value.astimezone(zone) if isinstance(value, datetime) and value.tzinfo else value
