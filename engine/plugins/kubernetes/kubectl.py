"""Reading and changing a cluster's resources."""

from datetime import timedelta
from typing import Annotated, Any, ClassVar, Literal

from engine.execution.context import RunContext
from engine.model.base import NOT_EMPTY, Code, Model
from engine.model.plugin import Task
from engine.plugins.common.fetching import FetchType, fetch_rows
from engine.plugins.kubernetes.connection import Connection, Kubectl, connect

Resource = dict[str, Any]

_PODS_ONLY = "only PodCreate uses it"
_PATCH_TYPES = {"STRATEGIC_MERGE": "strategic", "JSON_MERGE": "merge", "JSON_PATCH": "json"}
_ROLLED_OUT = ("Deployment", "StatefulSet", "DaemonSet")


class KubectlTask(Task):
    """Needs the kubectl program."""

    tested_with = "kubectl and a real API server, with no nodes"
    unsupported: ClassVar = ("inheritClusterConfig",)
    obsolete: ClassVar = dict.fromkeys(
        ("inputFiles", "outputFiles", "fileSidecar", "containerDefaultSpec", "waitUntilRunning", "waitRunning"),
        _PODS_ONLY,
    )

    connection: Annotated[Connection | None, "The cluster. By default, kubectl's current context."] = None
    namespace: Annotated[str, "The Kubernetes namespace."] = "default"
    wait_until_ready: Annotated[timedelta, "How long to wait for each resource to be ready."] = timedelta()

    async def when_ready(self, kubectl: Kubectl, resources: list[Resource]) -> list[Resource]:
        """The resources as they are once ready. One that has no status is ready as it is."""
        if not self.wait_until_ready:
            return resources
        ready = []
        for resource in resources:
            metadata = resource["metadata"]
            target = (
                f"--namespace={metadata.get('namespace', self.namespace)}",
                f"{_type_of(resource)}/{metadata['name']}",
            )
            limit = f"--timeout={self.wait_until_ready.total_seconds():g}s"
            if resource["kind"] in _ROLLED_OUT:
                await kubectl.text("rollout", "status", limit, *target)
            elif resource["kind"] == "Pod" or "." in resource["apiVersion"].removesuffix(".k8s.io/v1"):
                await kubectl.text("wait", "--for=condition=Ready", limit, *target)
            ready += await kubectl.resources("get", *target)
        return ready


class ResourceTask(KubectlTask):
    resource_type: Annotated[str, "The kind of resource, such as `pods` or `Deployment`.", NOT_EMPTY]
    api_group: Annotated[str | None, "Its API group, if the kind alone is ambiguous."] = None
    api_version: Annotated[str, "Its version in that group."] = "v1"

    def selecting(self, *names: str) -> list[str]:
        kind = f"{self.resource_type}.{self.api_version}.{self.api_group}" if self.api_group else self.resource_type
        return [f"--namespace={self.namespace}", "--", kind, *names]


class Apply(KubectlTask, tag="io.kestra.plugin.kubernetes.kubectl.Apply"):
    """Create or update resources, by server-side apply."""

    spec: Annotated[str, "The manifests, in YAML or JSON.", Code("yaml")]

    class Output(Model):
        metadata: Annotated[list[Resource], "The metadata of each resource."]

    async def run(self, context: RunContext) -> Output:
        async with connect(context, self.connection) as kubectl:
            options = ["--server-side", "--filename", kubectl.file("spec.yaml", self.spec.encode())]
            # With the flag, kubectl refuses a manifest that names another namespace.
            options += [f"--namespace={self.namespace}"] if self.namespace != "default" or not self.connection else []
            applied = await self.when_ready(kubectl, await kubectl.resources("apply", *options))
        for resource in applied:
            context.log.info(f"applied {resource['kind']} {resource['metadata']['name']}")
        return self.Output(metadata=[resource["metadata"] for resource in applied])


class Get(ResourceTask, tag="io.kestra.plugin.kubernetes.kubectl.Get"):
    """Read the metadata and status of resources."""

    has_effects = False

    resources_names: Annotated[list[str], "Which ones. By default all; one that is missing is left out."] = []
    fetch_type: Annotated[FetchType, "Give all, the first, or an Ion file of them."] = "NONE"

    class Output(Model):
        metadata_items: Annotated[list[Resource] | None, "With FETCH, the metadata of each."] = None
        status_items: Annotated[list[Resource] | None, "With FETCH, the `status` of each."] = None
        metadata_item: Annotated[Resource | None, "With FETCH_ONE, the metadata of the first."] = None
        status_item: Annotated[Resource | None, "With FETCH_ONE, the `status` of the first."] = None
        uri: Annotated[str | None, "With STORE, the file."] = None
        size: Annotated[int | None, "How many there are."] = None

    async def run(self, context: RunContext) -> Output:
        async with connect(context, self.connection) as kubectl:
            found = await kubectl.resources("get", "--ignore-not-found", *self.selecting(*self.resources_names))
            found = await self.when_ready(kubectl, found) if self.resources_names else found
        metadata, statuses, size = [each["metadata"] for each in found], list(map(_status_of, found)), len(found)
        context.log.info(f"found {size} of the type {self.resource_type}")
        if self.fetch_type == "FETCH":
            return self.Output(metadata_items=metadata, status_items=statuses, size=size)
        if self.fetch_type == "FETCH_ONE":
            return self.Output(
                metadata_item=next(iter(metadata), None), status_item=next(iter(statuses), None), size=size
            )
        if self.fetch_type == "STORE":
            rows = [{"metadata": each["metadata"], "status": _status_of(each)} for each in found]
            return self.Output(uri=(await context.blocking(fetch_rows, context, rows, "STORE")).uri, size=size)
        return self.Output()


class Delete(ResourceTask, tag="io.kestra.plugin.kubernetes.kubectl.Delete"):
    """Delete resources. One that is missing is passed over."""

    resources_names: Annotated[list[str], "Which ones.", NOT_EMPTY]

    async def run(self, context: RunContext) -> None:
        async with connect(context, self.connection) as kubectl:
            said = await kubectl.text(
                "delete", "--ignore-not-found", "--wait=false", *self.selecting(*self.resources_names)
            )
        context.log.info(said.strip() or "there was nothing to delete")


class Patch(ResourceTask, tag="io.kestra.plugin.kubernetes.kubectl.Patch"):
    """Change part of a resource."""

    resource_name: Annotated[str, "Which one."]
    patch: Annotated[str, "The patch, in JSON or YAML.", Code("json")]
    patch_strategy: Annotated[Literal["STRATEGIC_MERGE", "JSON_MERGE", "JSON_PATCH"], "Its kind."] = "STRATEGIC_MERGE"

    class Output(Model):
        metadata: Annotated[Resource, "The resource's metadata."]
        status: Annotated[Resource, "Its `status`."]

    async def run(self, context: RunContext) -> Output:
        async with connect(context, self.connection) as kubectl:
            options = (
                f"--type={_PATCH_TYPES[self.patch_strategy]}",
                "--patch-file",
                kubectl.file("patch", self.patch.encode()),
            )
            patched = await kubectl.resources("patch", *options, *self.selecting(self.resource_name))
            (resource,) = await self.when_ready(kubectl, patched)
        return self.Output(metadata=resource["metadata"], status=_status_of(resource))


class Restart(KubectlTask, tag="io.kestra.plugin.kubernetes.kubectl.Restart"):
    """Begin a rolling restart."""

    resource_type: Annotated[Literal["Deployment", "StatefulSet"], "The kind of workload."]
    resources_names: Annotated[list[str], "Which ones.", NOT_EMPTY]

    async def run(self, context: RunContext) -> None:
        target = f"--namespace={self.namespace}", "--", self.resource_type, *self.resources_names
        async with connect(context, self.connection) as kubectl:
            context.log.info((await kubectl.text("rollout", "restart", *target)).strip())
            if self.wait_until_ready:
                await self.when_ready(kubectl, await kubectl.resources("get", *target))


def _type_of(resource: Resource) -> str:
    group, _, version = resource["apiVersion"].rpartition("/")
    return f"{resource['kind']}.{version}.{group}" if group else str(resource["kind"])


def _status_of(resource: Resource) -> Resource:
    return {"status": resource.get("status")}
