"""Starting and ending clusters."""

from datetime import timedelta
from typing import Annotated, Any

from msgspec import field

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.common.jobs import wait_for_end
from engine.plugins.common.payloads import given
from engine.plugins.databricks import login

_LONGEST_WAIT = timedelta(minutes=20)  # that of Databricks' own clients


class ClusterTask(login.DatabricksTask):
    async def wait_for(self, context: RunContext, cluster: str, wanted: str, failures: tuple[str, ...]) -> None:
        async def look() -> Any:
            with await (await self.api(context)).get("/2.1/clusters/get", {"cluster_id": cluster}) as reply:
                return reply if reply["state"] in (wanted, *failures) else None

        name = f"Databricks' cluster {cluster}"
        change = f"the {'start' if wanted == 'RUNNING' else 'termination'} of {name}"
        found = await wait_for_end(context, change, look, login.POLL_FREQUENCY, _LONGEST_WAIT, limit=None)
        if found["state"] != wanted:
            raise TaskError(f"{name} is {found['state']}: {found.get('state_message') or 'no reason given'}")


class CreateCluster(ClusterTask, tag="io.kestra.plugin.databricks.cluster.CreateCluster"):
    """Start a cluster, and wait until it runs."""

    cluster_name: Annotated[str, "Its name."]
    spark_version: Annotated[str, "The runtime, such as 15.4.x-scala2.12."]
    node_type_id: Annotated[str | None, "The type of its machines."] = None
    auto_termination_minutes: Annotated[int | None, "After how many idle minutes it ends."] = None
    num_workers: Annotated[int | None, "A fixed number of workers."] = None
    min_workers: Annotated[int | None, "The fewest workers, if it scales."] = None
    max_workers: Annotated[int | None, "The most workers, if it scales."] = None

    class Output(Model):
        cluster_id: Annotated[str, "Its id."]
        cluster_uri: Annotated[str, "Its page."] = field(name="clusterURI")
        cluster_state: Annotated[str, "Its state."]

    async def run(self, context: RunContext) -> Output:
        settings = {
            "cluster_name": self.cluster_name,
            "spark_version": self.spark_version,
            "node_type_id": self.node_type_id,
            "autotermination_minutes": self.auto_termination_minutes,
            "num_workers": self.num_workers,
            "autoscale": given(min_workers=self.min_workers, max_workers=self.max_workers),
        }
        with await (await self.api(context)).post("/2.1/clusters/create", settings) as reply:
            cluster = reply["cluster_id"]
        await self.wait_for(context, cluster, "RUNNING", ("ERROR", "TERMINATED"))
        page = f"{self.site(context)}/#setting/clusters/{cluster}/configuration"
        return self.Output(cluster_id=cluster, cluster_uri=page, cluster_state="RUNNING")


class DeleteCluster(ClusterTask, tag="io.kestra.plugin.databricks.cluster.DeleteCluster"):
    """Terminate a cluster, and wait until it has ended."""

    cluster_id: Annotated[str, "The cluster."]

    async def run(self, context: RunContext) -> None:
        await (await self.api(context)).post("/2.1/clusters/delete", {"cluster_id": self.cluster_id})
        await self.wait_for(context, self.cluster_id, "TERMINATED", ("ERROR",))
