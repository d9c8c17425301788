"""Avro."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.formats import FormatError, ion, json, schemas
from engine.model.base import Model
from engine.model.plugin import Task
from engine.plugins.common.progress import Progress
from engine.plugins.serdes.conversion import Conversion, OnBadLines, Rows, bad_row_handler, naming
from engine.plugins.serdes.typed import RowsToScan, TypedConversion

_EXTRA = ("avro", "fastavro")


class AvroToIon(Conversion, tag="io.kestra.plugin.serdes.avro.AvroToIon"):
    """Convert an Avro container file to Ion. Nothing after a damaged record can be read."""

    on_bad_lines: OnBadLines = "ERROR"

    extra = _EXTRA

    def read(self, source: Path, context: RunContext) -> Iterator[Any]:
        from engine.formats import avro

        try:
            yield from avro.read_rows(source)
        except FormatError as problem:
            bad_row_handler(self.on_bad_lines, context)(problem)


class IonToAvro(TypedConversion, tag="io.kestra.plugin.serdes.avro.IonToAvro"):
    """Convert an Ion file to an Avro container file."""

    extra = _EXTRA
    suffix = ".avro"

    def write(self, target: Path, rows: Rows, context: RunContext) -> int:
        from engine.formats import avro

        definition = self.definition(rows)
        return avro.write_rows(target, self.fitted(rows, schemas.parse(definition), context), definition)


class InferAvroSchemaFromIon(Task, tag="io.kestra.plugin.serdes.avro.InferAvroSchemaFromIon"):
    """Write an Avro schema that the rows of an Ion file fit."""

    from_: Annotated[str, "The URI of the Ion file."]
    number_of_rows_to_scan: RowsToScan = None

    has_effects = False

    class Output(Model):
        uri: Annotated[str, "The schema, as an .avsc file."]

    async def run(self, context: RunContext) -> Output:
        return self.Output(uri=await context.blocking(self._infer, context, context.path_of(self.from_)))

    def _infer(self, context: RunContext, source: Path) -> str:
        with naming(source):
            rows = Progress(context, "read").rows(ion.read_rows(source))
            definition = schemas.infer(islice(rows, self.number_of_rows_to_scan))
        json.write_lines(target := context.temporary(".avsc"), [definition])
        return context.store(target)
