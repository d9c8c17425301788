"""Running a pod."""

import asyncio
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import timedelta
from typing import Annotated, Any, ClassVar

import msgspec

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.data import new_id, to_data
from engine.model.plugin import Task
from engine.model.times import format_duration
from engine.plugins.kubernetes.connection import Connection, Kubectl, connect
from engine.plugins.kubernetes.kubectl import Resource
from engine.runners.output import Printed

POLL_SECONDS = 1.0

_OWNER_LABEL = "kestra.io/taskrun-id"
_ENDED = ("Succeeded", "Failed")
_HOPELESS_WAITS = ("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError")
_DELETING_SECONDS = 10


class PodCreate(Task, tag="io.kestra.plugin.kubernetes.core.PodCreate"):
    """Run a pod to its end, and follow its log, in which it can print outputs as a script does. Needs kubectl."""

    connection: Annotated[Connection | None, "The cluster. By default, kubectl's current context."] = None
    namespace: Annotated[str, "The Kubernetes namespace."] = "default"
    metadata: Annotated[Resource, "The pod's metadata. Without a name, it gets one."] = {}
    spec: Annotated[Resource, "The pod's spec. Its restartPolicy is Never unless it says otherwise."]
    delete: Annotated[bool, "Delete the pod afterwards. A kill or a timeout always does."] = True
    resume: Annotated[bool, "After a crash, follow the pod that this task run had started."] = True
    wait_until_running: Annotated[timedelta, "How long the pod may take to start."] = timedelta(minutes=10)
    wait_running: Annotated[timedelta, "How long it may then run."] = timedelta(hours=1)

    tested_with = "kubectl and a real API server, with a stand-in for a node"
    unsupported: ClassVar = ("inheritClusterConfig", "inputFiles", "outputFiles", "fileSidecar", "containerDefaultSpec")
    obsolete: ClassVar = {
        "waitForLogInterval": "the log is read to its end",
        "waitUntilReady": "the task waits for the pod's end",
    }

    class Output(Model):
        metadata: Annotated[Resource, "The pod's metadata."]
        status: Annotated[Resource, "Its status at the end."]
        vars: Annotated[dict[str, Any], "The outputs that it printed."]

    async def run(self, context: RunContext) -> Output:
        async with connect(context, self.connection) as kubectl:
            kubectl.options.append(f"--namespace={self.namespace}")
            own, is_deleted = f"--selector={_OWNER_LABEL}={context.task_run.id}", self.delete
            try:
                name = (self.resume and await _left_over(context, kubectl, own)) or await self._create(context, kubectl)
                return await self._follow(context, kubectl, name)
            except asyncio.CancelledError:
                is_deleted = True
                raise
            finally:
                if is_deleted:
                    await _delete(context, kubectl, own)

    async def _create(self, context: RunContext, kubectl: Kubectl) -> str:
        owners = {_OWNER_LABEL: context.task_run.id, "kestra.io/execution-id": context.execution.id}
        labels = self.metadata.get("labels", {}) | owners
        metadata = {"name": f"flowdeck-{new_id().lower()}"} | self.metadata | {"labels": labels}
        manifest = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": metadata,
            "spec": {"restartPolicy": "Never"} | self.spec,
        }
        await kubectl.text("create", "--filename", kubectl.file("pod.json", msgspec.json.encode(to_data(manifest))))
        context.log.info(f"created the pod {metadata['name']}")
        return str(metadata["name"])

    async def _follow(self, context: RunContext, kubectl: Kubectl, name: str) -> Output:
        try:
            async with asyncio.timeout(self.wait_until_running.total_seconds()):
                pod = await _wait_for(kubectl, name, lambda phase: phase != "Pending")
        except TimeoutError:
            late = f"the pod {name} has not started after {format_duration(self.wait_until_running)}"
            raise TaskError(late, hint="raise waitUntilRunning") from None
        containers = [each["name"] for each in (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"])]
        try:
            async with asyncio.timeout(self.wait_running.total_seconds()):
                printed = await asyncio.gather(*(_read_log(context, kubectl, name, each) for each in containers))
                pod = await _wait_for(kubectl, name, _ENDED.__contains__)
        except TimeoutError:
            late = f"the pod {name} has not ended after {format_duration(self.wait_running)}"
            raise TaskError(late, hint="raise waitRunning") from None
        variables = {key: value for each in printed for key, value in each.items()}
        output = self.Output(metadata=pod["metadata"], status=pod["status"], vars=variables)
        if pod["status"]["phase"] == "Failed":
            raise TaskError(f"the pod {name} failed: {_failure_of(pod)}", outputs=output)
        return output


def _containers_in(pod: Resource, state: str) -> dict[str, Resource]:
    statuses = (*pod["status"].get("initContainerStatuses", ()), *pod["status"].get("containerStatuses", ()))
    return {each["name"]: each["state"][state] for each in statuses if state in each["state"]}


def _failure_of(pod: Resource) -> str:
    exits = [
        f"{name} exited with {end['exitCode']} ({end.get('reason', 'Error')})"
        for name, end in _containers_in(pod, "terminated").items()
        if end["exitCode"]
    ]
    return "; ".join(exits) or pod["status"].get("message", "no reason given")


async def _wait_for(kubectl: Kubectl, name: str, is_reached: Callable[[str], bool]) -> Resource:
    while True:
        (pod,) = await kubectl.resources("get", f"pod/{name}")
        if is_reached(pod["status"]["phase"]):
            return pod
        for container, wait in _containers_in(pod, "waiting").items():
            if wait.get("reason") in _HOPELESS_WAITS:
                raise TaskError(f"{container} in the pod {name} cannot start: {wait.get('message') or wait['reason']}")
        await asyncio.sleep(POLL_SECONDS)


async def _read_log(context: RunContext, kubectl: Kubectl, pod: str, container: str) -> dict[str, Any]:
    """Gives the outputs that the container printed. One that never started has no log, which is no fault of its own."""
    with closing(Printed(context)) as printed:
        try:
            await kubectl.stream(printed.stdout.feed, "logs", "--follow", f"--container={container}", f"pod/{pod}")
        except TaskError as error:
            context.log.warn(error.message)
    return printed.vars


async def _left_over(context: RunContext, kubectl: Kubectl, selector: str) -> str | None:
    for pod in await kubectl.resources("get", "pods", selector):
        if pod["status"]["phase"] != "Failed" and "deletionTimestamp" not in pod["metadata"]:
            context.log.info(f"following the pod {pod['metadata']['name']} again")
            return str(pod["metadata"]["name"])
    return None


async def _delete(context: RunContext, kubectl: Kubectl, selector: str) -> None:
    """By its label, so that another's pod of the same name is safe, and one whose creation was cut short is found."""
    with suppress(TimeoutError, TaskError):
        async with asyncio.timeout(_DELETING_SECONDS):
            await kubectl.text("delete", "pods", selector, "--wait=false")
            return
    context.log.warn(f"the pod could not be deleted; look for it with: kubectl get pods {selector}")
