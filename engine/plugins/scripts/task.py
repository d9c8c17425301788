"""The one task behind every script and command-line tool. A type adds its image, and what to run."""

from typing import Annotated, ClassVar, Literal

from msgspec import field

from engine.execution.context import RunContext
from engine.model.base import NOT_EMPTY, Code, Formerly, Lacking, Later
from engine.plugins.core.runner import TaskRunner
from engine.plugins.scripts.job_task import Env, InputFiles, JobTask, OutputFiles, WorkspaceFiles
from engine.runners.job import Container, Job, quoted
from engine.runners.options import DockerOptions

STAND_IN = "a stand-in program that checks its arguments and environment"
STAND_IN_IMAGE = "a stand-in for its image, without the tool itself"
SHELL = Code("shell")
CommandList = Annotated[Later[list[str]], "The commands, which run in one shell.", SHELL, NOT_EMPTY]
FailFast = Annotated[bool, "Stop at the first command that fails."]
Interpreter = Annotated[list[str], "The program that runs the commands.", NOT_EMPTY]


def choose_container(
    context: RunContext, asked: Literal["process", "docker"] | None, options: DockerOptions | None, image: str
) -> Container | None:
    """The run's own choice comes first, then the workspace's, then the task's; and last, Docker if it is there."""
    setting = context.settings.runner
    choice = context.run.options.runner or (asked if setting == "auto" else setting)
    if choice == "process":
        return None
    from engine.runners.daemons import find_daemon, require_daemon

    options = options or DockerOptions()
    image = options.image or image
    if choice == "docker":
        hint = "start Docker, or run scripts on this machine with --runner process"
        return Container(require_daemon(context.environment, options.host, hint), image, options)
    if host := find_daemon(context.environment):
        context.log.info(f"running in Docker, in {image}")
        return Container(host, image, options)
    context.log.info("running as a local process: no Docker daemon answers")
    return None


class ScriptTask(JobTask):
    """Runs commands in a working folder, in a container or as a local process."""

    default_image: ClassVar[str] = "ubuntu"

    task_runner: Annotated[TaskRunner | None, "Where it runs. By default, in Docker if a daemon answers."] = None
    container_image: Annotated[str | None, "The image to run in. Naming one asks for Docker."] = None
    before_commands: Annotated[Later[list[str]] | None, "Commands that run first, in the same shell.", SHELL] = None
    env: Env = None
    input_files: InputFiles = None
    output_files: OutputFiles = None
    namespace_files: WorkspaceFiles = None
    interpreter: Interpreter = field(default_factory=lambda: ["/bin/sh", "-c"])
    fail_fast: FailFast = True
    target_os: Annotated[Literal["AUTO", "LINUX"], "The system that it runs on.", Lacking(("WINDOWS",))] = field(
        default="AUTO", name="targetOS"
    )
    output_directory: Annotated[bool, "Store all that it writes to `outputDir`. `outputFiles` replaces this."] = False
    runner: Annotated[Literal["PROCESS", "DOCKER"] | None, "Where it runs. `taskRunner` replaces this."] = None
    docker: Annotated[
        DockerOptions | None, "The container's options. `taskRunner` replaces this.", Formerly("dockerOptions")
    ] = None

    def script_commands(self, job: Job) -> list[str]:
        """What to run after `beforeCommands`."""
        raise NotImplementedError

    def container(self, context: RunContext) -> Container | None:
        named = self.task_runner if isinstance(self.task_runner, DockerOptions) else None
        asked: Literal["process", "docker"] | None = None
        if self.runner == "PROCESS" or (self.task_runner and not (named or self.runner)):
            asked = "process"
        elif self.runner or named or self.docker or self.container_image:
            asked = "docker"
        return choose_container(context, asked, self.docker or named, self.container_image or self.image())

    def image(self) -> str:
        return self.default_image

    def compose(self, job: Job) -> None:
        job.has_output_folder = self.output_directory or self.runner is not None
        job.before = job.lines(self.before_commands)
        job.commands = self.script_commands(job)

    async def equip(self, job: Job) -> None:
        await job.isolate_pip()

    def arguments(self, job: Job) -> list[str]:
        return job.through(self.interpreter, [*job.before, *job.commands], fail_fast=self.fail_fast)


class CommandsTask(ScriptTask):
    """Runs a list of commands."""

    commands: CommandList

    def script_commands(self, job: Job) -> list[str]:
        return job.lines(self.commands)


class ToolTask(CommandsTask):
    """Runs the commands of a tool. As in Kestra, the last command alone decides the outcome."""

    is_tool = True

    fail_fast: FailFast = False


class ProgramTask(ScriptTask):
    """Writes `script` to a file, and runs that with a language's own program."""

    program: ClassVar[str]
    suffix: ClassVar[str]

    script: Annotated[Later[str], "The script."]

    def script_commands(self, job: Job) -> list[str]:
        return [f"{self.program} {quoted(job.write(job.text(self.script), self.suffix))}"]
