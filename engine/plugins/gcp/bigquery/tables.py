"""Creating, reading, changing and deleting tables and views."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.payloads import given, own_description
from engine.plugins.gcp.bigquery.datasets import DatasetName, Encryption
from engine.plugins.gcp.bigquery.definitions import TableDefinition, definition_of
from engine.plugins.gcp.bigquery.jobs import BigQueryLogin


class Named(Model):
    project_id: Annotated[str, "Its project."]
    dataset_id: DatasetName
    table: Annotated[str, "Its name."]


class Described(Named):
    etag: Annotated[str | None, "Its entity tag."]
    generated_id: Annotated[str | None, "Its full id."]
    self_link: Annotated[str | None, "Its address in the API."]
    friendly_name: Annotated[str | None, "Its name for people."]
    description: Annotated[str | None, "Its description."]
    creation_time: Annotated[datetime | None, "When it was made."]
    last_modified_time: Annotated[datetime | None, "When it last changed."]
    expiration_time: Annotated[datetime | None, "When it will be deleted."]
    num_bytes: Annotated[int | None, "Its size in bytes."]
    num_rows: Annotated[int | None, "How many rows it has."]
    labels: Annotated[dict[str, str], "Its labels."]
    require_partition_filter: Annotated[bool | None, "Whether queries must choose partitions."]
    definition: Annotated[dict[str, Any], "Its `type`, and its `schema` with the `fields`."]


def _described(table: Any) -> Described:
    same = ("etag", "self_link", "friendly_name", "description", "num_bytes", "num_rows", "labels")
    return Described(
        project_id=table.project,
        dataset_id=table.dataset_id,
        table=table.table_id,
        generated_id=table.full_table_id,
        creation_time=table.created,
        last_modified_time=table.modified,
        expiration_time=table.expires,
        require_partition_filter=table.require_partition_filter,
        definition=definition_of(table.to_api_repr()),
        **{name: getattr(table, name) for name in same},
    )


class TableTask(BigQueryLogin, RemoteTask):
    dataset: DatasetName
    table: Annotated[str, "The table's name."]

    @property
    def name(self) -> str:
        return f"{self.dataset}.{self.table}"

    @property
    def target(self) -> str:
        return f"BigQuery table {self.name}"


class TableSettings(TableTask):
    """As in Kestra, the task's description is also the table's."""

    table_definition: Annotated[TableDefinition | None, "Its kind and its columns."] = None
    friendly_name: Annotated[str | None, "A name for people."] = None
    labels: Annotated[dict[str, str], "The table's labels."] = {}
    require_partition_filter: Annotated[bool | None, "Refuse queries that choose no partitions."] = None
    encryption_configuration: Annotated[Encryption | None, "How it is encrypted."] = None
    expiration_duration: Annotated[timedelta | None, "How long from now it is deleted."] = None

    Output = Described

    def configured(self, context: RunContext, project: str) -> tuple[Any, list[str]]:
        """The table with the flow's settings, as yet unsent, and their names."""
        from google.cloud.bigquery import Table

        key, lifetime = self.encryption_configuration, self.expiration_duration
        settings = given(
            self.table_definition.resource if self.table_definition else {},
            description=own_description(context),
            friendlyName=self.friendly_name,
            labels=self.labels,
            requirePartitionFilter=self.require_partition_filter,
            encryptionConfiguration=key and {"kmsKeyName": key.kms_key_name},
            expirationTime=None if lifetime is None else str(int((datetime.now(UTC) + lifetime).timestamp() * 1000)),
        )
        reference = {"projectId": project, "datasetId": self.dataset, "tableId": self.table}
        return Table.from_api_repr({"tableReference": reference, **settings}), list(settings)


class CreateTable(TableSettings, tag="io.kestra.plugin.gcp.bigquery.CreateTable"):
    """Create a table or a view."""

    def work(self, context: RunContext) -> Described:
        client = self.connect(context)
        return _described(client.create_table(self.configured(context, client.project)[0], **self.patience))


class UpdateTable(TableSettings, tag="io.kestra.plugin.gcp.bigquery.UpdateTable"):
    """Change the settings of a table or a view."""

    def work(self, context: RunContext) -> Described:
        client = self.connect(context)
        return _described(client.update_table(*self.configured(context, client.project), **self.patience))


class TableMetadata(TableTask, tag="io.kestra.plugin.gcp.bigquery.TableMetadata"):
    """Read the size, times and columns of a table or a view."""

    if_not_exists: Annotated[Literal["ERROR", "SKIP"], "With SKIP, a missing table gives no outputs."] = "ERROR"

    has_effects = False
    Output = Described

    def work(self, context: RunContext) -> Described | None:
        from google.api_core.exceptions import NotFound

        try:
            return _described(self.connect(context).get_table(self.name, **self.patience))
        except NotFound:
            if self.if_not_exists == "ERROR":
                raise TaskError(f"there is no {self.target}", hint="ifNotExists: SKIP accepts that") from None
            return None


class DeleteTable(TableTask, tag="io.kestra.plugin.gcp.bigquery.DeleteTable"):
    """Delete a table or a view."""

    Output = Named

    def work(self, context: RunContext) -> Named:
        client = self.connect(context)
        client.delete_table(self.name, **self.patience)
        return Named(project_id=client.project, dataset_id=self.dataset, table=self.table)
