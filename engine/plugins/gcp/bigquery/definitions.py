"""A table's definition as a flow writes it, and as BigQuery's API does."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from engine.model.base import NOT_EMPTY, Code, Model
from engine.model.data import to_data
from engine.plugins.common.payloads import given
from engine.plugins.gcp.bigquery.jobs import format_name, milliseconds

ViewQuery = Annotated[str, "The query.", Code("sql")]

_STANDARD_TYPES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}


class Column(Model):
    name: Annotated[str, "Its name."]
    type: Annotated[str, "Its type, such as STRING, INT64 or STRUCT."]
    mode: Annotated[Literal["NULLABLE", "REQUIRED", "REPEATED"] | None, "Whether it may be null, or is a list."] = None
    description: Annotated[str | None, "What it holds."] = None
    sub_fields: Annotated[list[dict[str, Any]], "The columns of a STRUCT, written like this one."] = []
    policy_tags: Annotated[dict[str, list[str]], "The `names` of its policy tags."] = {}


class Schema(Model):
    fields: Annotated[list[Column], "The columns."]


class TimePartitioning(Model):
    type: Annotated[Literal["DAY", "HOUR", "MONTH", "YEAR"], "The span of a partition."]
    field: Annotated[str | None, "The column. By default, the time of loading."] = None
    expiration: Annotated[timedelta | None, "How long a partition is kept."] = None
    require_partition_filter: Annotated[bool | None, "Refuse queries that choose no partitions."] = None


class RangePartitioning(Model):
    field: Annotated[str, "The integer column."]
    range: Annotated[dict[str, int], "The `start`, the `end`, and the `interval` between partitions."]


class Standard(Model):
    """How a table is laid out."""

    clustering: Annotated[list[str], "The columns to cluster by."] = []
    time_partitioning: Annotated[TimePartitioning | None, "Partitions by time."] = None
    range_partitioning: Annotated[RangePartitioning | None, "Partitions by an integer."] = None

    @property
    def resource(self) -> dict[str, Any]:
        times = self.time_partitioning
        partitions = times and given(
            type=times.type,
            field=times.field,
            expirationMs=milliseconds(times.expiration),
            requirePartitionFilter=times.require_partition_filter,
        )
        ranges = to_data(self.range_partitioning)
        return given(clustering=given(fields=self.clustering), timePartitioning=partitions, rangePartitioning=ranges)


class View(Model):
    query: ViewQuery

    unsupported = ("viewUserDefinedFunctions",)

    @property
    def resource(self) -> dict[str, Any]:
        return {"view": {"query": self.query, "useLegacySql": False}}


class MaterializedView(Model):
    query: ViewQuery
    enable_refresh: Annotated[bool | None, "Refresh it when its tables change."] = None
    refresh_interval: Annotated[timedelta | None, "The least time between two refreshes."] = None

    @property
    def resource(self) -> dict[str, Any]:
        refresh = given(enableRefresh=self.enable_refresh, refreshIntervalMs=milliseconds(self.refresh_interval))
        return {"materializedView": {"query": self.query, **refresh}}


class External(Model):
    """Where a table's rows are, outside BigQuery."""

    source_uris: Annotated[list[str], "The files' addresses.", NOT_EMPTY]
    format_type: Annotated[
        Literal["CSV", "JSON", "BIGTABLE", "DATASTORE_BACKUP", "AVRO", "GOOGLE_SHEETS", "PARQUET", "ORC"],
        "Their format.",
    ]
    autodetect: Annotated[bool | None, "Infer the columns from the data."] = None
    compression: Annotated[str | None, "Such as GZIP."] = None
    max_bad_records: Annotated[int | None, "How many faulty rows to skip before failing."] = None
    ignore_unknown_values: Annotated[bool | None, "Drop values that have no column."] = None

    @property
    def resource(self) -> dict[str, Any]:
        settings = given(to_data(self), formatType=None, sourceFormat=format_name(self.format_type))
        return {"externalDataConfiguration": settings}


class TableDefinition(Model):
    """A table's kind and its columns."""

    type: Annotated[Literal["TABLE", "VIEW", "MATERIALIZED_VIEW", "EXTERNAL"], "Its kind."]
    schema: Annotated[Schema | None, "Its columns."] = None
    standard_table_definition: Annotated[Standard, "For TABLE."] = Standard()
    view_definition: Annotated[View | None, "For VIEW."] = None
    materialized_view_definition: Annotated[MaterializedView | None, "For MATERIALIZED_VIEW."] = None
    external_table_definition: Annotated[External | None, "For EXTERNAL."] = None

    def __post_init__(self) -> None:
        if self._details is None:
            raise ValueError(f"the type {self.type} needs a definition of its own kind, such as viewDefinition")

    @property
    def _details(self) -> Any:
        return {
            "TABLE": self.standard_table_definition,
            "VIEW": self.view_definition,
            "MATERIALIZED_VIEW": self.materialized_view_definition,
            "EXTERNAL": self.external_table_definition,
        }[self.type]

    @property
    def resource(self) -> dict[str, Any]:
        schema = self.schema and {"fields": [*map(_as_sent, to_data(self.schema.fields))]}
        return given(self._details.resource, schema=schema)


def definition_of(resource: dict[str, Any]) -> dict[str, Any]:
    fields = resource.get("schema", {}).get("fields", ())
    return {"type": resource.get("type"), "schema": {"fields": [*map(_as_read, fields)]}}


def _as_sent(column: dict[str, Any]) -> dict[str, Any]:
    return given(column, subFields=None, fields=[*map(_as_sent, column.get("subFields", ()))])


def _as_read(field: dict[str, Any]) -> dict[str, Any]:
    kind = _STANDARD_TYPES.get(field["type"], field["type"])
    return given(field, type=kind, fields=None, subFields=[*map(_as_read, field.get("fields", ()))])
