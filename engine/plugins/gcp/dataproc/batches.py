"""Spark jobs on Dataproc's serverless batches."""

import re
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Checked, Model
from engine.model.data import new_id
from engine.plugins.common.clients import REQUEST_CHECK, RemoteTask
from engine.plugins.common.jobs import wait_for_job
from engine.plugins.common.payloads import given
from engine.plugins.gcp.login import GcpLogin
from engine.plugins.gcp.rest import GoogleApi, check_region

_LONGEST_ID = 63


class Execution(Model):
    """Where and as whom the job runs."""

    network_uri: Annotated[str | None, "Its network."] = None
    subnetwork_uri: Annotated[str | None, "Its subnetwork."] = None
    network_tags: Annotated[list[str], "Its tags, for firewall rules."] = []
    service_account_email: Annotated[str | None, "The service account that it runs as."] = None
    kms_key: Annotated[str | None, "The key that encrypts its disks."] = None


class HistoryServer(Model):
    """Where Spark's history goes."""

    dataproc_cluster: Annotated[str | None, "The cluster that serves it."] = None


class Peripherals(Model):
    """Services beside the job."""

    metastore_service: Annotated[str | None, "A Dataproc Metastore."] = None
    spark_history_server: Annotated[HistoryServer, "Where Spark's history goes."] = HistoryServer()


class Runtime(Model):
    """What the job runs on."""

    container_image: Annotated[str | None, "An image of your own."] = None
    version: Annotated[str | None, "The runtime's version."] = None
    properties: Annotated[dict[str, str], "Spark's settings."] = {}


class BatchTask(GcpLogin, RemoteTask):
    region: Annotated[str, "The region.", Checked(check_region)]
    name: Annotated[str, "The start of the batch's id."]
    args: Annotated[list[str], "The program's arguments."] = []
    jar_file_uris: Annotated[list[str], "Jars for the class path."] = []
    file_uris: Annotated[list[str], "Files for the working folder."] = []
    archive_uris: Annotated[list[str], "Archives to unpack in the working folder."] = []
    execution: Annotated[Execution, "Where and as whom the job runs."] = Execution()
    peripherals: Annotated[Peripherals, "Services beside the job."] = Peripherals()
    runtime: Annotated[Runtime, "What the job runs on."] = Runtime()

    emulator_variable = "DATAPROC_EMULATOR_HOST"
    tested_with = REQUEST_CHECK

    class Output(Model):
        state: Annotated[str, "How the batch ended."]

    @property
    def target(self) -> str:
        return f"Dataproc batch {self.name}"

    def program(self, **common: Any) -> dict[str, Any]:
        raise NotImplementedError

    def work(self, context: RunContext) -> Output:
        api = GoogleApi(context, self, f"{self.region}-dataproc")
        batches, ending = f"projects/{api.project}/locations/{self.region}/batches", new_id()[:12].lower()
        batch_id = (
            f"{re.sub('[^a-z0-9]+', '-', self.name.lower()).strip('-')[: _LONGEST_ID - len(ending) - 1]}-{ending}"
        )
        operation = api.call("POST", batches, self._batch(), batchId=batch_id, requestId=ending)["name"]
        context.log.info(f"started the batch {batch_id}")

        def outcome() -> Any:
            batch = api.call("GET", f"{batches}/{batch_id}")
            return batch if batch.get("state") in ("SUCCEEDED", "FAILED", "CANCELLED") else None

        batch = wait_for_job(context, outcome, lambda: api.call("POST", f"{operation}:cancel", {}))
        if batch["state"] != "SUCCEEDED":
            raise TaskError(
                f"the batch {batch_id} ended {batch['state']}: {batch.get('stateMessage', 'no reason given')}"
            )
        return self.Output(state=batch["state"])

    def _batch(self) -> dict[str, Any]:
        execution, beside, runtime = self.execution, self.peripherals, self.runtime
        environment = given(
            executionConfig=given(
                networkUri=execution.network_uri,
                subnetworkUri=execution.subnetwork_uri,
                networkTags=execution.network_tags,
                serviceAccount=execution.service_account_email,
                kmsKey=execution.kms_key,
            ),
            peripheralsConfig=given(
                metastoreService=beside.metastore_service,
                sparkHistoryServerConfig=given(dataprocCluster=beside.spark_history_server.dataproc_cluster),
            ),
        )
        files = given(jarFileUris=self.jar_file_uris, fileUris=self.file_uris, archiveUris=self.archive_uris)
        return self.program(**given(args=self.args), **files) | given(
            environmentConfig=environment,
            runtimeConfig=given(
                containerImage=runtime.container_image, version=runtime.version, properties=runtime.properties
            ),
        )


class SparkSubmit(BatchTask, tag="io.kestra.plugin.gcp.dataproc.batches.SparkSubmit"):
    """Run a Spark class, and wait for it. A kill or a timeout cancels the batch."""

    main_class: Annotated[str, "The class to run."]

    def program(self, **common: Any) -> dict[str, Any]:
        return {"sparkBatch": {"mainClass": self.main_class, **common}}


class PySparkSubmit(BatchTask, tag="io.kestra.plugin.gcp.dataproc.batches.PySparkSubmit"):
    """Run a PySpark file, and wait for it. A kill or a timeout cancels the batch."""

    main_python_file_uri: Annotated[str, "The file to run, such as gs://bucket/job.py."]

    def program(self, **common: Any) -> dict[str, Any]:
        return {"pysparkBatch": {"mainPythonFileUri": self.main_python_file_uri, **common}}
