"""The one task behind every script and command-line tool. A type adds its image, and what to run."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from msgspec import field

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.execution.files import (
    NamespaceFiles,
    made_files,
    place_input_files,
    place_namespace_files,
    store_output_files,
)
from engine.model.base import NOT_EMPTY, Code, Lacking, Later, Model
from engine.model.plugin import Task
from engine.plugins.core.runner import TaskRunner
from engine.runners.job import Container, Job, quoted
from engine.runners.options import DockerOptions

SHELL = Code("shell")
_NAMES_IN_HINT = 5


class ScriptOutput(Model):
    vars: Annotated[dict[str, Any], 'What the script printed as `::{"outputs": {...}}::`.']
    exit_code: Annotated[int, "The script's exit code."]
    output_files: Annotated[dict[str, str], "The URI of each stored file, by its path."]
    task_runner: Annotated[dict[str, str] | None, "In Docker, the `containerId`."] = None


class ScriptTask(Task):
    """Runs commands in a working folder, in a container or as a local process."""

    default_image: ClassVar[str] = "ubuntu"
    default_env: ClassVar[dict[str, str]] = {}
    obsolete: ClassVar = {"warningOnStdErr": "what a script writes to stderr does not change its state"}

    task_runner: Annotated[TaskRunner | None, "Where it runs. By default, in Docker if a daemon answers."] = None
    container_image: Annotated[str | None, "The image to run in. Naming one asks for Docker."] = None
    before_commands: Annotated[Later[list[str]] | None, "Commands that run first, in the same shell.", SHELL] = None
    env: Annotated[Later[dict[str, str]] | None, "More environment variables."] = None
    input_files: Annotated[Later[dict[str, str]] | None, "Files to create first: each a URI, or its content."] = None
    output_files: Annotated[Later[list[str]] | None, "Globs of the files to store afterwards."] = None
    namespace_files: Annotated[NamespaceFiles | None, "The workspace's files to copy in first."] = None
    interpreter: Annotated[list[str], "The program that runs the commands.", NOT_EMPTY] = field(
        default_factory=lambda: ["/bin/sh", "-c"]
    )
    fail_fast: Annotated[bool, "Stop at the first command that fails."] = True
    target_os: Annotated[Literal["AUTO", "LINUX"], "The system that it runs on.", Lacking(("WINDOWS",))] = field(
        default="AUTO", name="targetOS"
    )
    output_directory: Annotated[bool, "Store all that it writes to `outputDir`. `outputFiles` replaces this."] = False
    runner: Annotated[Literal["PROCESS", "DOCKER"] | None, "Where it runs. `taskRunner` replaces this."] = None
    docker: Annotated[DockerOptions | None, "The container's options. `taskRunner` replaces this."] = None

    Output: ClassVar[type[Model]] = ScriptOutput

    def compose(self, job: Job) -> None:
        """Give the job its commands, and any files and variables of this type's own. It may block."""
        raise NotImplementedError

    async def equip(self, job: Job) -> None:
        """Install what the commands need. A local `pip install` goes to an environment of the script's own."""
        if not job.container and any("pip" in text and re.search(r"\bpip3? +install\b", text) for text in job.texts):
            from engine.runners.python import equip_python

            await equip_python(job)

    async def conclude(self, job: Job, output: ScriptOutput) -> Any:
        """The task's outputs, whether it passed or not."""
        return output

    async def run(self, context: RunContext) -> Any:
        job = Job(context, self._container(context))
        try:
            # A thread costs as much as a short script does, so only work that may block gets one.
            if self.input_files or self.namespace_files or context.run.document.may_block:
                given = await context.blocking(self._stage, job)
            else:
                given = self._stage(job)
            if job.wanted_files:
                await context.blocking(job.fetch_files)
            await self.equip(job)
            code = await job.run(self.arguments(job))
        finally:
            job.clear()
        files = await self._collect(job, given, passed=code == 0)
        details = {"containerId": job.container_id} if job.container_id else None
        output = ScriptOutput(vars=job.printed.vars, exit_code=code, output_files=files, task_runner=details)
        outputs = await self.conclude(job, output)
        if code:
            hint = None
            if code == 127:
                where = f"in the image {job.container.image}" if job.container else "on this machine"
                hint = f"that code means that a command is not installed {where}"
            raise TaskError(f"the script failed with exit code {code}", hint=hint, outputs=outputs)
        return outputs

    def arguments(self, job: Job) -> list[str]:
        is_shell = any(word.endswith("sh") and not word.endswith("pwsh") for word in self.interpreter)
        options = ["set -e"] if self.fail_fast and is_shell else []
        return job.through(self.interpreter, "\n".join([*options, *job.before, *job.commands]))

    def _container(self, context: RunContext) -> Container | None:
        """The container to run in, or None for a local process."""
        choice = context.run.options.runner or context.settings.runner
        named = self.task_runner if isinstance(self.task_runner, DockerOptions) else None
        if choice == "auto" and (self.runner or self.task_runner):
            choice = "docker" if self.runner == "DOCKER" or (named and not self.runner) else "process"
        if choice == "process":
            return None
        from engine.runners.daemons import find_daemon, require_daemon

        options = self.docker or named or DockerOptions()
        image = options.image or self.container_image or self.default_image
        if choice == "docker" or self.docker or self.container_image:
            hint = "start Docker, or run scripts on this machine with --runner process"
            return Container(require_daemon(context.environment, options.host, hint), image, options)
        host = find_daemon(context.environment)
        context.log.info(
            f"running in Docker, in {image}" if host else "running as a local process: no Docker daemon answers"
        )
        return Container(host, image, options) if host else None

    def _stage(self, job: Job) -> set[str]:
        """Fill the working folder, and give the names of the files in it."""
        context = job.context
        place_namespace_files(context, job.folder, self.namespace_files)
        inputs = job.resolve(self.input_files, {})
        place_input_files(context, job.folder, inputs)
        env = job.resolve(self.env, {})
        job.env |= self.default_env | env
        job.before = job.lines(self.before_commands)
        self.compose(job)
        outputs = str(job.variables["outputDir"])
        texts = [*job.texts, *inputs.values(), *env.values()]
        if self.output_directory or self.runner or any(outputs in text or "OUTPUT_DIR" in text for text in texts):
            Path(outputs).mkdir()
            job.env["OUTPUT_DIR"] = outputs
        is_filled = (self.namespace_files or inputs) and context.scope.folder is None
        return set(made_files(job.folder)) if is_filled else set()

    async def _collect(self, job: Job, given: set[str], *, passed: bool) -> dict[str, str]:
        context, files = job.context, {}
        if job.env.get("OUTPUT_DIR") == job.variables["outputDir"]:
            files = await context.blocking(store_output_files, context, Path(job.env["OUTPUT_DIR"]), ["**"], False)
        if patterns := job.resolve(self.output_files, []):
            return files | await context.blocking(store_output_files, context, job.folder, patterns, passed)
        if passed and not files and context.scope.folder is None:
            left = [name for name in made_files(job.folder) if name not in given]
            if left and self.Output is ScriptOutput:
                more = f" and {len(left) - _NAMES_IN_HINT} more" if len(left) > _NAMES_IN_HINT else ""
                names = ", ".join(left[:_NAMES_IN_HINT]) + more
                context.log.info(f"hint: the script left {names}; to keep a file, list it under outputFiles")
        return files


class CommandsTask(ScriptTask):
    """Runs a list of commands."""

    commands: Annotated[Later[list[str]], "The commands, which run in one shell.", SHELL, NOT_EMPTY]

    def compose(self, job: Job) -> None:
        job.commands = job.lines(self.commands)


class ProgramTask(ScriptTask):
    """Writes `script` to a file, and runs that with a language's own program."""

    program: ClassVar[str]
    suffix: ClassVar[str]

    script: Annotated[Later[str], "The script."]

    def source(self, job: Job) -> str:
        return job.localise(job.resolve(self.script, ""))

    def compose(self, job: Job) -> None:
        job.commands = [f"{self.program} {quoted(job.write(self.source(job), self.suffix))}"]
