"""Creating, changing and deleting datasets."""

from typing import Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.payloads import given, own_description
from engine.plugins.gcp.bigquery.jobs import BigQueryLogin

DatasetName = Annotated[str, "The dataset's name."]


class Encryption(Model):
    """How tables are encrypted."""

    kms_key_name: Annotated[str, "The key in Cloud KMS."]


class DatasetTask(BigQueryLogin, RemoteTask):
    name: DatasetName

    @property
    def target(self) -> str:
        return f"BigQuery dataset {self.name}"


class DatasetSettings(DatasetTask):
    friendly_name: Annotated[str | None, "A name for people."] = None
    labels: Annotated[dict[str, str], "The dataset's labels."] = {}
    default_table_lifetime: Annotated[int | None, "After how many milliseconds a new table is deleted."] = None
    default_partition_expiration_ms: Annotated[int | None, "After how many milliseconds a partition is deleted."] = None
    default_encryption_configuration: Annotated[Encryption | None, "How new tables are encrypted."] = None

    unsupported = ("acl",)

    class Output(Model):
        dataset: DatasetName
        project: Annotated[str, "Its project."]
        location: Annotated[str | None, "Where it is."]
        friendly_name: Annotated[str | None, "Its name for people."]
        description: Annotated[str | None, "Its description."]

    def settings(self, context: RunContext) -> dict[str, Any]:
        """As in Kestra, the task's description is also the dataset's."""
        key = self.default_encryption_configuration
        return given(
            description=own_description(context),
            friendlyName=self.friendly_name,
            labels=self.labels,
            defaultTableExpirationMs=self.default_table_lifetime,
            defaultPartitionExpirationMs=self.default_partition_expiration_ms,
            defaultEncryptionConfiguration=key and {"kmsKeyName": key.kms_key_name},
        )

    def dataset(self, context: RunContext, client: Any) -> Any:
        from google.cloud.bigquery import Dataset

        reference = {"projectId": client.project, "datasetId": self.name}
        return Dataset.from_api_repr({"datasetReference": reference, **self.settings(context)})

    def update(self, context: RunContext, client: Any) -> Any:
        return client.update_dataset(self.dataset(context, client), list(self.settings(context)), **self.patience)

    def described(self, dataset: Any) -> Output:
        same = ("project", "location", "friendly_name", "description")
        return self.Output(dataset=dataset.dataset_id, **{name: getattr(dataset, name) for name in same})


class CreateDataset(DatasetSettings, tag="io.kestra.plugin.gcp.bigquery.CreateDataset"):
    """Create a dataset."""

    if_exists: Annotated[Literal["ERROR", "UPDATE", "SKIP"], "What to do if it is already there."] = "ERROR"

    def work(self, context: RunContext) -> DatasetSettings.Output:
        from google.api_core.exceptions import Conflict

        client = self.connect(context)
        try:
            dataset = client.create_dataset(self.dataset(context, client), self.if_exists == "SKIP", **self.patience)
        except Conflict:
            if self.if_exists == "ERROR":
                raise TaskError(f"the dataset {self.name} already exists", hint="ifExists: SKIP accepts that") from None
            dataset = self.update(context, client)
        return self.described(dataset)


class UpdateDataset(DatasetSettings, tag="io.kestra.plugin.gcp.bigquery.UpdateDataset"):
    """Change a dataset's settings."""

    def work(self, context: RunContext) -> DatasetSettings.Output:
        return self.described(self.update(context, self.connect(context)))


class DeleteDataset(DatasetTask, tag="io.kestra.plugin.gcp.bigquery.DeleteDataset"):
    """Delete a dataset."""

    delete_contents: Annotated[bool, "Delete its tables too, rather than fail."] = False

    class Output(Model):
        dataset: DatasetName

    def work(self, context: RunContext) -> Output:
        self.connect(context).delete_dataset(self.name, delete_contents=self.delete_contents, **self.patience)
        return self.Output(dataset=self.name)
