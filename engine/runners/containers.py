"""Running a job in a container, through the Docker SDK."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from threading import Lock
from typing import Any

from docker.errors import APIError, NotFound
from docker.types import DeviceRequest
from docker.utils.ports import build_port_bindings
from msgspec import structs

from engine.errors import TaskError
from engine.execution.context import RunContext, in_thread
from engine.model.data import new_id
from engine.runners.images import Client, connect, ensure_image
from engine.runners.job import Container, Job
from engine.runners.options import Memory, size_in_bytes
from engine.runners.transfer import unpack, write_archive

_PATIENCE = 60  # seconds for clearing up, so that a hung daemon cannot keep a killed task from ending


async def run_container(job: Job, container: Container, arguments: Sequence[str], files: Sequence[Path]) -> int:
    """Give the exit code. The working folder and `files` have the same paths in the container as here."""
    run = _ContainerRun(job, container)
    watchdog, entry = job.context.run.engine.watchdog, f"{run.name} {container.host}"
    watchdog.guard("container", entry)
    try:
        return await job.context.blocking(run.to_end, arguments, files, cancel=run.stop)
    finally:
        await asyncio.shield(in_thread(run.dispose))
        watchdog.release("container", entry)


async def image_of(context: RunContext, container: Container) -> dict[str, Any]:
    """The daemon's description of the image, which is pulled as its policy says, and once only."""

    def describe() -> dict[str, Any]:
        with connect(container.host, context.environment) as client:
            return ensure_image(context, client, container.options, container.image, container.options.pull_policy)

    image = await context.blocking(describe)
    container.options = structs.replace(container.options, pull_policy="NEVER")
    return image


async def ask_image(job: Job, container: Container, arguments: list[str]) -> str:
    """What a short command prints in the image."""

    def ask() -> bytes:
        with connect(container.host, job.context.environment) as client:
            return _run_briefly(client, container.image, arguments)

    return (await job.context.blocking(ask)).decode(errors="replace")


def remove_abandoned(name: str, host: str) -> None:
    """For the watchdog, which has nobody to tell if the daemon has gone too."""
    with suppress(TaskError), connect(host, os.environ, _PATIENCE) as client:
        client.remove_container(name, v=True, force=True)


class _ContainerRun:
    """The life of one container. Each method blocks, and `stop` may be called while `to_end` runs."""

    def __init__(self, job: Job, container: Container) -> None:
        self.name = f"flowdeck-{new_id()[:12]}"
        self._job, self._container, self._options = job, container, container.options
        self._context = job.context
        self._is_mounted = container.options.file_handling_strategy == "MOUNT"
        self._is_left_running = False
        self._stopping = Lock()

    def to_end(self, arguments: Sequence[str], files: Sequence[Path]) -> int:
        job, context, options = self._job, self._context, self._options
        with connect(self._container.host, context.environment) as client:
            ensure_image(context, client, options, self._container.image, options.pull_policy)
            context.checkpoint()
            job.container_id = self._create(client, arguments)
            self._send(client, files if self._is_mounted else [job.folder, *files])
            if not options.wait:
                client.start(self.name)
                self._is_left_running = not context.is_cancelled
                return 0
            # Attached before the start, or the first output can be lost.
            with closing(client.attach(self.name, stream=True, demux=True)) as frames:
                client.start(self.name)
                context.checkpoint()
                for stdout, stderr in frames:
                    (job.printed.stderr if stdout is None else job.printed.stdout).feed(stdout or stderr or b"")
            code: int = client.wait(self.name)["StatusCode"]
            context.checkpoint()
            if code and client.inspect_container(self.name)["State"].get("OOMKilled"):
                context.log.error("the container ran out of memory")
            if not self._is_mounted:
                unpack(context, client.get_archive(self.name, str(job.folder))[0], job.folder)
            return code

    def stop(self) -> None:
        with self._stopping, self._connect_briefly() as client, suppress(APIError):
            if grace := self._options.kill_grace_period.total_seconds():
                client.stop(self.name, timeout=max(round(grace), 1))
            else:
                client.kill(self.name)

    def dispose(self) -> None:
        if self._is_left_running:
            return
        try:
            if not self._options.delete:
                self.stop()
            with self._stopping, self._connect_briefly() as client:
                with suppress(NotFound):
                    if self._options.delete:
                        client.remove_container(self.name, v=True, force=True)
                if self._is_mounted and self._job.container_id:
                    self._reclaim(client)
        except TaskError as error:
            self._context.log.warn(f"the container {self.name} could not be cleared away: {error}")

    def _connect_briefly(self) -> AbstractContextManager[Client]:
        return connect(self._container.host, self._context.environment, _PATIENCE)

    def _create(self, client: Client, arguments: Sequence[str]) -> str:
        context, options = self._context, self._options
        labels = {
            "namespace": context.flow.namespace,
            "flow-id": context.flow.id,
            "task-id": context.task_run.task_id,
            "execution-id": context.execution.id,
            "taskrun-id": context.task_run.id,
        }
        try:
            ports = build_port_bindings(options.port_bindings)
        except ValueError as error:
            raise TaskError(f"portBindings: {error}") from None
        created = client.create_container(
            self._container.image,
            list(arguments) or None,
            name=self.name,
            entrypoint=options.entry_point or (None if self._container.keeps_entry_point else [""]),
            user=options.user,
            working_dir=str(self._job.folder),
            environment=self._job.env,
            labels={f"kestra.io/{name}": value for name, value in labels.items()},
            ports=[tuple(port.split("/")) if "/" in port else port for port in ports],
            host_config=client.create_host_config(port_bindings=ports, **self._host_options()),
        )
        return str(created["Id"])

    def _host_options(self) -> dict[str, Any]:
        options, folder = self._options, self._job.folder
        memory = options.memory or Memory()
        sizes = {
            "mem_limit": memory.memory,
            "memswap_limit": memory.memory_swap,
            "mem_reservation": memory.memory_reservation,
            "kernel_memory": memory.kernel_memory,
            "shm_size": options.shm_size,
        }
        return {
            **{name: size_in_bytes(size) for name, size in sizes.items() if size},
            "mem_swappiness": memory.memory_swappiness,
            "oom_kill_disable": memory.oom_kill_disable,
            "nano_cpus": int(options.cpu.cpus * 1e9) if options.cpu and options.cpu.cpus else None,
            "binds": [*map(self._bind, options.volumes), *([f"{folder}:{folder}"] if self._is_mounted else [])],
            "network_mode": options.network_mode,
            "extra_hosts": options.extra_hosts,
            "privileged": options.privileged,
            "device_requests": [DeviceRequest(**structs.asdict(each)) for each in options.device_requests] or None,
            # The daemon's own log would hold secrets unmasked.
            "log_config": {"type": "none"} if options.wait else None,
        }

    def _bind(self, volume: str) -> str:
        source, colon, rest = volume.partition(":")
        if source.startswith((".", "~")):
            source = str((self._context.workspace.root / Path(source).expanduser()).resolve())
        return source + colon + rest

    def _send(self, client: Client, paths: Sequence[Path]) -> None:
        archive = self._job.own_path(".tar", hidden=True)
        write_archive(self._context, archive, {str(path).lstrip("/"): path for path in paths})
        for each in (*self._job.archives, archive):
            with each.open("rb") as content:
                client.put_archive(self.name, "/", content)
        archive.unlink()
        if self._is_mounted:
            self._job.folder.chmod(0o777)  # for any user in the container; its parent keeps others out
        self._context.checkpoint()

    def _reclaim(self, client: Client) -> None:
        """Give what the container wrote in a mounted folder to the folder's owner, whichever id that has in there."""
        folder = self._job.folder
        if any(path.lstat().st_uid != os.getuid() for path in folder.rglob("*")):
            command = ["/bin/sh", "-c", 'chown -hR "$(stat -c %u:%g /files)" /files']
            _run_briefly(client, self._container.image, command, binds=[f"{folder}:/files"])


def _run_briefly(client: Client, image: str, arguments: list[str], **host_options: Any) -> bytes:
    host_config = client.create_host_config(network_mode="none", **host_options)
    helper = client.create_container(image, arguments, entrypoint=[""], user="0", host_config=host_config)
    try:
        with closing(client.attach(helper, stream=True, stderr=False)) as frames:
            client.start(helper)
            return b"".join(frames)
    finally:
        client.remove_container(helper, v=True, force=True)
