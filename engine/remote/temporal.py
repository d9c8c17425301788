"""The connection to Temporal."""

from pathlib import Path

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.service import RPCError, TLSConfig

from engine.errors import FlowdeckError
from engine.execution.placement import group_of
from engine.workspace import Workspace

ACTIVITY = "flowdeck.task.v1"
WORKER_STOPPED = "WorkerStopped"


async def connect(workspace: Workspace, identity: str | None = None) -> Client:
    settings = workspace.settings
    if not settings.temporal:
        raise FlowdeckError("no Temporal server is set", hint='add temporal = "HOST:PORT" to flowdeck.toml')
    api_key = workspace.environment.get("FLOWDECK_TEMPORAL_API_KEY")
    names = (settings.temporal_ca, settings.temporal_cert, settings.temporal_cert_key)
    try:
        authority, certificate, key = (
            name and (workspace.root / Path(name).expanduser()).read_bytes() for name in names
        )
    except OSError as error:
        raise FlowdeckError(f"cannot read {error.filename}: {error.strerror}") from None
    uses_tls = bool(api_key or any(names)) if settings.temporal_tls is None else settings.temporal_tls
    tls = TLSConfig(
        server_root_ca_cert=authority or None, client_cert=certificate or None, client_private_key=key or None
    )
    try:
        return await Client.connect(
            settings.temporal,
            namespace=settings.temporal_namespace,
            api_key=api_key,
            tls=tls if uses_tls else False,
            identity=identity,
        )
    except (RuntimeError, ValueError) as error:
        message = f"cannot reach Temporal at {settings.temporal}: {str(error)[:300]}"
        raise FlowdeckError(message, hint="check the address, and the TLS settings") from None


async def workers_of(client: Client, group: str) -> list[str]:
    """The workers that have asked for a group's tasks in the last few minutes."""
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=group),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
    )
    return sorted({poller.identity for poller in (await client.workflow_service.describe_task_queue(request)).pollers})


async def census(workspace: Workspace) -> dict[str, list[str]]:
    """The workers of each group that the workspace's flows and settings name."""
    groups = set() if workspace.settings.dispatch == "groups" else {workspace.settings.default_group}
    for file in workspace.flows.scan():
        document = workspace.flows.load(file.path)
        for group in (group_of(spec, document.flow) for spec in document.tasks):
            if group and group.key and isinstance(group.key.value, str):
                groups.add(group.key.value)
    client = await connect(workspace)
    try:
        return {group: await workers_of(client, group) for group in sorted(groups)}
    except RPCError as error:
        raise FlowdeckError(f"Temporal at {workspace.settings.temporal} refused: {error.message}") from None
