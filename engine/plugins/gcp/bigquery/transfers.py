"""Loading files into tables, copying tables, and extracting them to files."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import NOT_EMPTY, Model
from engine.plugins.common.clients import REQUEST_CHECK, RemoteTask
from engine.plugins.common.payloads import given
from engine.plugins.common.progress import Metered, Progress
from engine.plugins.gcp.bigquery.jobs import (
    REQUEST_SECONDS,
    BigQueryLogin,
    CreateDisposition,
    Labels,
    WriteDisposition,
    Writing,
    count,
    format_name,
    job_labels,
    milliseconds,
    table_reference,
)

JobId = Annotated[str | None, "The job's id."]
UseLogicalTypes = Annotated[bool | None, "Treat Avro's logical types, such as timestamps, as such."]


class CsvOptions(Model):
    """How a CSV file is written."""

    skip_leading_rows: Annotated[int | None, "How many rows of headers to skip."] = None
    field_delimiter: Annotated[str | None, "What separates fields."] = None
    quote: Annotated[str | None, "What encloses a field."] = None
    encoding: Annotated[str | None, "The character set, such as UTF-8 or ISO-8859-1."] = None
    allow_jagged_rows: Annotated[bool | None, "Accept rows whose last fields are missing."] = None
    allow_quoted_new_lines: Annotated[bool | None, "Accept line breaks in quoted fields."] = None


class AvroOptions(Model):
    """How an Avro file is read."""

    use_avro_logical_types: UseLogicalTypes = None


class LoadTask(Writing, RemoteTask):
    destination_table: Annotated[str, "The table, as project.dataset.table."]
    format: Annotated[Literal["CSV", "JSON", "AVRO", "PARQUET", "ORC"], "The files' format."] = "CSV"
    schema: Annotated[dict[str, Any], "The table's columns, under `fields`, each with a name and a type."] = {}
    autodetect: Annotated[bool | None, "Infer the columns from the data."] = None
    ignore_unknown_values: Annotated[bool | None, "Drop values that have no column."] = None
    max_bad_records: Annotated[int | None, "How many faulty rows to skip before failing."] = None
    csv_options: Annotated[CsvOptions, "How a CSV file is written."] = CsvOptions()
    avro_options: Annotated[AvroOptions, "How an Avro file is read."] = AvroOptions()

    class Output(Model):
        job_id: JobId = None
        destination_table: Annotated[str | None, "The table's full name."] = None
        rows: Annotated[int, "How many rows were loaded."]

    @property
    def target(self) -> str:
        return f"BigQuery table {self.destination_table}"

    def start(self, context: RunContext, client: Any, table: Any, config: Any) -> Any:
        raise NotImplementedError

    def work(self, context: RunContext) -> Output:
        from google.cloud.bigquery import LoadJobConfig, TableReference

        client, csv = self.connect(context), self.csv_options
        reference = table_reference(self.destination_table, client.project)
        load = self.writing | given(
            sourceFormat=format_name(self.format),
            schema=self.schema,
            autodetect=self.autodetect,
            ignoreUnknownValues=self.ignore_unknown_values,
            maxBadRecords=self.max_bad_records,
            useAvroLogicalTypes=self.avro_options.use_avro_logical_types if self.format == "AVRO" else None,
        )
        if self.format == "CSV":
            load |= given(
                skipLeadingRows=csv.skip_leading_rows,
                fieldDelimiter=csv.field_delimiter,
                quote=csv.quote,
                encoding=csv.encoding,
                allowJaggedRows=csv.allow_jagged_rows,
                allowQuotedNewlines=csv.allow_quoted_new_lines,
            )
        config = LoadJobConfig.from_api_repr({"load": load, "labels": job_labels(context, {})})
        job = self.run_job(
            context, lambda: self.start(context, client, TableReference.from_api_repr(reference), config)
        )
        count(context, job, output_rows="output.rows", output_bytes="output.bytes", input_files="input.files")
        return self.Output(job_id=job.job_id, destination_table=".".join(reference.values()), rows=job.output_rows or 0)


class Load(LoadTask, tag="io.kestra.plugin.gcp.bigquery.Load"):
    """Load a file from internal storage into a table, wholly or not at all."""

    from_: Annotated[str, "The file's URI."]
    failed_on_empty: Annotated[bool, "Fail if the file is empty."] = True

    def work(self, context: RunContext) -> LoadTask.Output:
        if context.path_of(self.from_).stat().st_size:
            return super().work(context)
        if self.failed_on_empty:
            raise TaskError("the file to load is empty", hint="failedOnEmpty: false accepts that")
        return self.Output(rows=0)

    def start(self, context: RunContext, client: Any, table: Any, config: Any) -> Any:
        path = context.path_of(self.from_)
        with path.open("rb") as file:
            size = path.stat().st_size
            metered = Metered(file, Progress(context, "uploaded", size))
            return client.load_table_from_file(metered, table, size=size, job_config=config, timeout=REQUEST_SECONDS)


class LoadFromGcs(LoadTask, tag="io.kestra.plugin.gcp.bigquery.LoadFromGcs"):
    """Load objects from Cloud Storage into a table, wholly or not at all."""

    from_: Annotated[list[str], "The gs:// addresses, each with at most one *.", NOT_EMPTY]

    def start(self, context: RunContext, client: Any, table: Any, config: Any) -> Any:
        return client.load_table_from_uri(self.from_, table, job_config=config, **self.patience)


class Copy(BigQueryLogin, RemoteTask, tag="io.kestra.plugin.gcp.bigquery.Copy"):
    """Copy tables into another, or make a snapshot or a clone."""

    source_tables: Annotated[list[str], "The tables, each as project.dataset.table.", NOT_EMPTY]
    destination_table: Annotated[str, "The table to write, as project.dataset.table."]
    operation_type: Annotated[Literal["COPY", "SNAPSHOT", "RESTORE", "CLONE"], "The kind of copy."] = "COPY"
    write_disposition: WriteDisposition = None
    create_disposition: CreateDisposition = None
    job_timeout: Annotated[timedelta | None, "BigQuery stops the job after this long."] = None
    labels: Labels = {}

    unsupported = ("dryRun",)
    tested_with = REQUEST_CHECK

    class Output(Model):
        job_id: JobId

    @property
    def target(self) -> str:
        return f"BigQuery table {self.destination_table}"

    def work(self, context: RunContext) -> Output:
        from google.cloud.bigquery import CopyJobConfig, TableReference

        client = self.connect(context)
        table, *sources = (
            TableReference.from_api_repr(table_reference(name, client.project))
            for name in (self.destination_table, *self.source_tables)
        )
        copy = given(
            operationType=self.operation_type,
            writeDisposition=self.write_disposition,
            createDisposition=self.create_disposition,
        )
        more = given(labels=job_labels(context, self.labels), jobTimeoutMs=milliseconds(self.job_timeout))
        config = CopyJobConfig.from_api_repr({"copy": copy, **more})
        job = self.run_job(context, lambda: client.copy_table(sources, table, job_config=config, **self.patience))
        return self.Output(job_id=job.job_id)


class ExtractToGcs(BigQueryLogin, RemoteTask, tag="io.kestra.plugin.gcp.bigquery.ExtractToGcs"):
    """Write a table to objects in Cloud Storage."""

    source_table: Annotated[str, "The table, as project.dataset.table."]
    destination_uris: Annotated[list[str], "The gs:// addresses. A * lets a large table span many objects.", NOT_EMPTY]
    format: Annotated[str | None, "CSV, NEWLINE_DELIMITED_JSON, AVRO or PARQUET."] = None
    compression: Annotated[str | None, "Such as GZIP."] = None
    field_delimiter: Annotated[str | None, "What separates the fields of CSV."] = None
    print_header: Annotated[bool | None, "Start CSV with the columns' names."] = None
    use_avro_logical_types: UseLogicalTypes = None
    job_timeout_ms: Annotated[int | None, "BigQuery stops the job after this many milliseconds."] = None
    labels: Labels = {}

    class Output(Model):
        job_id: JobId
        source_table: Annotated[str, "The table's name."]
        destination_uris: Annotated[list[str], "The addresses."]
        file_counts: Annotated[list[int] | None, "How many objects each address gave."]

    @property
    def target(self) -> str:
        return f"BigQuery table {self.source_table}"

    def work(self, context: RunContext) -> Output:
        from google.cloud.bigquery import ExtractJobConfig, TableReference

        client = self.connect(context)
        table = TableReference.from_api_repr(table_reference(self.source_table, client.project))
        extract = given(
            destinationFormat=self.format and format_name(self.format),
            compression=self.compression,
            fieldDelimiter=self.field_delimiter,
            printHeader=self.print_header,
            useAvroLogicalTypes=self.use_avro_logical_types,
        )
        more = given(labels=job_labels(context, self.labels), jobTimeoutMs=self.job_timeout_ms)
        config = ExtractJobConfig.from_api_repr({"extract": extract, **more})
        job = self.run_job(
            context, lambda: client.extract_table(table, self.destination_uris, job_config=config, **self.patience)
        )
        return self.Output(
            job_id=job.job_id,
            source_table=table.table_id,
            destination_uris=self.destination_uris,
            file_counts=job.destination_uri_file_counts,
        )
