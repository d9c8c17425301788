"""Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from engine.execution.context import RunContext
from engine.formats import schemas
from engine.limits import MIB
from engine.model.base import POSITIVE
from engine.plugins.serdes.conversion import Conversion, Rows
from engine.plugins.serdes.typed import TypedConversion

_EXTRA = ("parquet", "pyarrow")


class ParquetToIon(Conversion, tag="io.kestra.plugin.serdes.parquet.ParquetToIon"):
    """Convert a Parquet file to Ion."""

    extra = _EXTRA

    def read(self, source: Path, context: RunContext) -> Iterator[Any]:
        from engine.formats import parquet

        return parquet.read_rows(source)


class IonToParquet(TypedConversion, tag="io.kestra.plugin.serdes.parquet.IonToParquet"):
    """Convert an Ion file to Parquet."""

    compression_codec: Annotated[Literal["UNCOMPRESSED", "SNAPPY", "GZIP", "ZSTD"], "How to compress pages."] = "GZIP"
    parquet_version: Annotated[Literal["V1", "V2"], "The version of the data pages."] = "V2"
    row_group_size: Annotated[int, "The bytes of rows to hold in memory, and write as one group.", POSITIVE] = 128 * MIB
    page_size: Annotated[int, "The bytes in a data page.", POSITIVE] = MIB
    dictionary_page_size: Annotated[int, "The most bytes in a column's dictionary.", POSITIVE] = MIB

    extra = _EXTRA
    suffix = ".parquet"

    def write(self, target: Path, rows: Rows, context: RunContext) -> int:
        from engine.formats import parquet

        schema = schemas.parse(self.definition(rows))
        return parquet.write_rows(
            target,
            self.fitted(rows, schema, context),
            schema,
            group_bytes=self.row_group_size,
            compression=self.compression_codec.replace("UNCOMPRESSED", "NONE"),
            data_page_version="2.0" if self.parquet_version == "V2" else "1.0",
            data_page_size=self.page_size,
            dictionary_pagesize_limit=self.dictionary_page_size,
        )
