"""Building, moving and running images, through the Docker SDK."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.execution.files import place_input_files, place_namespace_files
from engine.model.base import NOT_EMPTY, Between, Code, Later, Model
from engine.model.plugin import Task
from engine.plugins.scripts.job_task import Env, InputFiles, JobTask, OutputFiles, WorkspaceFiles
from engine.plugins.scripts.task import ScriptTask
from engine.runners.daemons import require_daemon
from engine.runners.job import Container, Job, quoted
from engine.runners.options import DaemonOptions, DockerOptions

if TYPE_CHECKING:
    from engine.runners.images import Client

T = TypeVar("T")

_TESTED_WITH = "a real Docker daemon, and a local server for the registry"


class DaemonTask(DaemonOptions, Task):
    """One piece of blocking work on a daemon."""

    tested_with = _TESTED_WITH

    async def on_daemon(self, context: RunContext, work: "Callable[[Client], T]") -> T:
        host = require_daemon(context.environment, self.host)

        def connected() -> T:
            from engine.runners.images import connect

            with connect(host, context.environment) as client:
                return work(client)

        return await context.blocking(connected)

    def push_tags(self, context: RunContext, client: "Client", tags: list[str]) -> None:
        from engine.runners.images import follow, login_for

        for tag in map(_image_name, tags):
            login = login_for(context, self, tag)
            result = follow(context, f"push {tag}", client.push, *_split(tag), stream=True, auth_config=login)
            context.log.info(f"pushed {tag} {result.get('Digest', '')}".rstrip())


class Build(DaemonTask, tag="io.kestra.plugin.docker.cli.Build"):
    """Build an image from the working folder, and perhaps push it."""

    dockerfile: Annotated[str, "A Dockerfile's text, or its path in the working folder.", Code("docker")]
    tags: Annotated[list[str], "The image's names.", NOT_EMPTY]
    push: Annotated[bool, "Push it under each name."] = False
    pull: Annotated[bool, "Look for a newer base image first."] = True
    platforms: Annotated[list[str], "The one platform to build for, such as linux/arm64.", Between(0, 1)] = []
    build_args: Annotated[dict[str, str], "Values for the Dockerfile's ARGs."] = {}
    labels: Annotated[dict[str, str], "Labels for the image."] = {}
    target: Annotated[str | None, "The stage to build."] = None
    input_files: Annotated[dict[str, str], "Files to create first: each a URI, or its content."] = {}
    namespace_files: WorkspaceFiles = None

    class Output(Model):
        image_id: Annotated[str, "The image's id."]

    async def run(self, context: RunContext) -> Output:
        return self.Output(image_id=await self.on_daemon(context, lambda client: self._build(context, client)))

    def _build(self, context: RunContext, client: "Client") -> str:
        from engine.runners.images import follow, login_for

        place_namespace_files(context, context.folder, self.namespace_files)
        place_input_files(context, context.folder, self.input_files)
        dockerfile = _file_named(context.folder, self.dockerfile)
        if dockerfile is None:
            if not re.search(r"(?im)^\s*FROM\s", self.dockerfile):
                raise TaskError("dockerfile is neither a file in the working folder, nor a text with a FROM line")
            dockerfile = context.temporary(".dockerfile")
            dockerfile.write_text(self.dockerfile, encoding="utf-8")
        # The SDK takes the logins for base images from the client alone.
        for base in re.findall(
            r"(?im)^\s*FROM\s+(?:--\S+\s+)*(\w[^\s$]*)(?!\S)", dockerfile.read_text(errors="replace")
        ):
            if login := login_for(context, self, base):
                client._auth_configs.add_auth(login.get("serveraddress") or login["ServerAddress"], login)
        options: dict[str, Any] = {"buildargs": self.build_args, "labels": self.labels, "target": self.target}
        options |= {"pull": self.pull, "platform": next(iter(self.platforms), None), "rm": True, "forcerm": True}
        action = f"build {_image_name(self.tags[0])}"
        image = follow(context, action, client.build, str(context.folder), dockerfile=str(dockerfile), **options)["ID"]
        for tag in self.tags:
            client.tag(image, *_split(tag))
        self.push_tags(context, client, self.tags if self.push else [])
        return str(image)


class Push(DaemonTask, tag="io.kestra.plugin.docker.cli.Push"):
    """Push images to their registries."""

    tags: Annotated[list[str], "The images.", NOT_EMPTY]

    async def run(self, context: RunContext) -> None:
        await self.on_daemon(context, lambda client: self.push_tags(context, client, self.tags))


class Pull(DaemonTask, tag="io.kestra.plugin.docker.cli.Pull"):
    """Pull an image."""

    image: Annotated[str, "The image. With `credentials.registry`, it is taken from there."]

    async def run(self, context: RunContext) -> None:
        def pull(client: "Client") -> None:
            from engine.runners.images import ensure_image

            ensure_image(context, client, self, _in_registry(self.image, self), "ALWAYS")

        await self.on_daemon(context, pull)


class Tag(DaemonTask, tag="io.kestra.plugin.docker.cli.Tag"):
    """Give an image another name."""

    source_image: Annotated[str, "The image."]
    target_image: Annotated[str, "Its new name."]

    async def run(self, context: RunContext) -> None:
        await self.on_daemon(context, lambda client: client.tag(self.source_image, *_split(self.target_image)))


class Stop(DaemonTask, tag="io.kestra.plugin.docker.cli.Stop"):
    """Stop a container, such as one that Run left running."""

    container_id: Annotated[str, "The container."]
    kill: Annotated[bool, "Give it no time to end by itself."] = False
    delete: Annotated[bool, "Remove it too."] = True

    async def run(self, context: RunContext) -> None:
        await self.on_daemon(context, self._stop)

    def _stop(self, client: "Client") -> None:
        (client.kill if self.kill else client.stop)(self.container_id)
        if self.delete:
            client.remove_container(self.container_id)


class Rm(DaemonTask, tag="io.kestra.plugin.docker.cli.Rm"):
    """Remove containers and images."""

    container_ids: Annotated[list[str], "The containers."] = []
    image_ids: Annotated[list[str], "The images."] = []
    remove_volumes: Annotated[bool, "Remove the containers' unnamed volumes too."] = False
    force: Annotated[bool, "Even if they are in use."] = False

    async def run(self, context: RunContext) -> None:
        await self.on_daemon(context, self._remove)

    def _remove(self, client: "Client") -> None:
        for container in self.container_ids:
            client.remove_container(container, v=self.remove_volumes, force=self.force)
        for image in self.image_ids:
            client.remove_image(image, force=self.force)


class Run(DockerOptions, JobTask, tag="io.kestra.plugin.docker.cli.Run"):
    """Run a container, with no shell in between."""

    tested_with = _TESTED_WITH

    container_image: Annotated[str, "The image. With `credentials.registry`, it is taken from there."]
    commands: Annotated[Later[list[str]] | None, "A program and its arguments. By default, the image's own."] = None
    env: Env = None
    input_files: InputFiles = None
    output_files: OutputFiles = None
    namespace_files: WorkspaceFiles = None

    def container(self, context: RunContext) -> Container:
        host, image = require_daemon(context.environment, self.host), self.image or self.container_image
        return Container(host, _in_registry(image, self), self, keeps_entry_point=True)

    def compose(self, job: Job) -> None:
        job.commands = job.lines(self.commands)


class Compose(ScriptTask, tag="io.kestra.plugin.docker.cli.Compose"):
    """Run `docker compose`. Unless a runner or an image is named, this machine's own is used."""

    default_image: ClassVar = "docker:27.5.1-cli"
    tested_with = "Docker Compose as a local process, with a real daemon"
    is_tool = True

    compose_file: Annotated[
        str | None, "A Compose file: its text, URI, or path in the working folder.", Code("yaml")
    ] = None
    compose_files: Annotated[list[str], "Several of them, of which later ones win."] = []
    compose_args: Annotated[list[str], "The arguments, such as `up` and `-d`.", NOT_EMPTY]

    def container(self, context: RunContext) -> Container | None:
        is_named = self.task_runner or self.runner or self.docker or self.container_image
        return super().container(context) if is_named else None

    def script_commands(self, job: Job) -> list[str]:
        # The name would be the working folder's, which differs from task to task: `down` would miss what `up` began.
        flow = job.context.flow
        name = re.sub(r"[^a-z0-9]+", "-", f"{flow.namespace}-{flow.id}".lower())
        words, texts = ["docker", "compose"], []
        for given in self.compose_files or filter(None, [self.compose_file]):
            if given.startswith("kestra://"):
                given = job.context.path_of(given).read_text(encoding="utf-8-sig")
            path = _file_named(job.folder, given) or job.write(given, ".yaml")
            words += ["-f", str(path)]
            texts.append(path.read_text(encoding="utf-8-sig"))
        if not any(re.search(r"(?m)^name *:", text) for text in texts):
            job.env.setdefault("COMPOSE_PROJECT_NAME", name)
        return [" ".join(map(quoted, [*words, *self.compose_args]))]


def _file_named(folder: Path, text: str) -> Path | None:
    """The file that a property names, where it may also hold a file's content."""
    is_name = "\n" not in text.strip() and len(text) < 256
    return folder / text.strip() if is_name and (folder / text.strip()).is_file() else None


def _image_name(tag: str) -> str:
    return tag.rpartition("://")[2]


def _split(tag: str) -> tuple[str, str]:
    """The repository and the tag. Without a tag, the daemon would push every one."""
    repository, colon, version = _image_name(tag).rpartition(":")
    return (repository, version) if colon and "/" not in version else (_image_name(tag), "latest")


def _in_registry(image: str, options: DaemonOptions) -> str:
    registry = _image_name((options.credentials and options.credentials.registry) or "").partition("/")[0]
    return (
        image if not registry or registry.endswith("docker.io") or image.startswith(registry) else f"{registry}/{image}"
    )
