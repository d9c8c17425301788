"""The Bash, Python and Node tasks of Kestra's first versions, whose names began `io.kestra.core.tasks.scripts`."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, cast

from msgspec import field, structs

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.execution.files import store_output_files
from engine.model.base import Formerly, Later
from engine.paths import inside
from engine.plugins.scripts.job_task import Env, InputFiles, JobTask, ScriptOutput
from engine.plugins.scripts.task import SHELL, CommandList, choose_container
from engine.runners.job import Container, Job
from engine.runners.options import DockerOptions

_KESTRA_JS = """const send = (data) => console.log(`::${JSON.stringify(data)}::`);
const metric = (type, name, value, tags = {}) => send({ metrics: [{ name, type, value, tags }] });
exports.outputs = (outputs) => send({ outputs });
exports.counter = (name, value, tags) => metric("counter", name, value, tags);
exports.timer = (name, work, tags) => {
  if (typeof work !== "function") return metric("timer", name, work, tags);
  const start = Date.now();
  work(() => metric("timer", name, (Date.now() - start) / 1000, tags));
};
"""


class LegacyOutput(ScriptOutput):
    files: Annotated[dict[str, str], "The same as `outputFiles`."]


class LegacyTask(JobTask):
    """Unlike today's tasks it runs on this machine by default, and is handed a path for each file that it makes."""

    default_image: ClassVar[str]
    later_variables = ("workingDir", "outputDir", "outputFiles", "outputDirs", "temp")
    tested_with = "its interpreter as a local process"
    namespace_files: ClassVar[None] = None  # type: ignore[misc]
    output_files: ClassVar[None] = None  # type: ignore[misc]

    runner: Annotated[Literal["PROCESS", "DOCKER"], "Where it runs."] = "PROCESS"
    docker_options: Annotated[DockerOptions | None, "The container's options."] = None
    interpreter: Annotated[str, "The shell."] = "/bin/sh"
    interpreter_args: Annotated[list[str], "The shell's arguments."] = field(default_factory=lambda: ["-c"])
    exit_on_failed: Annotated[bool, "Stop at the first command that fails."] = True
    env: Env = None
    input_files: InputFiles = None
    output_names: Annotated[
        list[str],
        "Names of files to store. Write each to `{{ outputFiles.NAME }}`.",
        Formerly("outputsFiles"),
        Formerly("files"),
    ] = field(default_factory=list, name="outputFiles")
    output_dirs: Annotated[list[str], "Names of folders to store. Write in `{{ outputDirs.NAME }}`."] = []

    Output = LegacyOutput

    def container(self, context: RunContext) -> Container | None:
        asked: Literal["process", "docker"] = "docker" if self.runner == "DOCKER" else "process"
        return choose_container(context, asked, self.docker_options, self.default_image)

    def stage(self, job: Job) -> set[str]:
        files = {name: str(job.folder / f"{job.name}-{place}.tmp") for place, name in enumerate(self.output_names)}
        folders = {name: str(inside(job.folder, f"{job.name}-{name}")) for name in self.output_dirs}
        for folder in folders.values():
            Path(folder).mkdir(parents=True)
        job.variables |= {"outputFiles": files, "temp": files, "outputDirs": folders}
        return super().stage(job)

    def arguments(self, job: Job) -> list[str]:
        return job.through([self.interpreter, *self.interpreter_args], job.commands, fail_fast=self.exit_on_failed)

    async def collect(self, job: Job, *, passed: bool) -> dict[str, str]:
        return await super().collect(job, passed=passed) | await job.context.blocking(self._store, job)

    async def conclude(self, job: Job, output: ScriptOutput) -> LegacyOutput:
        return LegacyOutput(**structs.asdict(output), files=output.output_files)

    def _store(self, job: Job) -> dict[str, str]:
        context = job.context
        stored = store_output_files(context, job.folder, self.output_names, False)
        for name, place in cast(dict[str, str], job.variables["outputFiles"]).items():
            if name not in stored:
                path = inside(job.folder, place)
                path.touch()
                stored[name] = context.store(path, name)
        for name, place in cast(dict[str, str], job.variables["outputDirs"]).items():
            found = store_output_files(context, inside(job.folder, place), ["**"], False)
            stored |= {f"{name}/{file}": uri for file, uri in found.items()}
        return stored


class Bash(LegacyTask, tag="io.kestra.plugin.scripts.legacy.Bash"):
    """Run shell commands. `scripts.shell.Commands` replaces it."""

    default_image = "ubuntu"

    commands: CommandList

    def compose(self, job: Job) -> None:
        job.commands = job.lines(self.commands)

    async def equip(self, job: Job) -> None:
        await job.isolate_pip()


class Python(LegacyTask, tag="io.kestra.plugin.scripts.legacy.Python"):
    """Run the `main.py` of `inputFiles`. `scripts.python.Script` replaces it."""

    default_image = "python:3.13-slim"
    default_env: ClassVar = {"PYTHONUNBUFFERED": "true"}

    commands: Annotated[Later[list[str]] | None, "Commands to run instead of `./bin/python main.py`.", SHELL] = None
    args: Annotated[Later[list[str]] | None, "Arguments to add to each command."] = None
    requirements: Annotated[list[str], "Packages to install first, as pip names them."] = []
    python_path: Annotated[str, "The Python to make the environment from."] = "python"
    virtual_env: Annotated[bool, "Give it an environment of its own, in `./bin`."] = True
    package_manager: Annotated[Literal["UV", "PIP"], "With either, uv installs and pip's index settings hold."] = "PIP"

    def compose(self, job: Job) -> None:
        if self.commands is None:
            _require(job, "main.py")
        arguments = job.lines(self.args)
        commands = job.lines(self.commands) or [f"{'./bin/python' if self.virtual_env else 'python'} main.py"]
        job.commands = [" ".join([command, *arguments]) for command in commands]

    async def equip(self, job: Job) -> None:
        from engine.runners.python import equip_python

        if not self.virtual_env:
            await job.isolate_pip()
            return
        await equip_python(
            job, self.requirements, None if self.python_path in ("python", "python3") else self.python_path
        )
        programs = job.own_path(name="bin") if not (job.folder / "bin").exists() else job.folder / "bin"
        programs.mkdir(exist_ok=True)
        for name in ("python", "pip"):
            (programs / name).unlink(missing_ok=True)
            (programs / name).write_text(f'#!/bin/sh\nexec {name} "$@"\n')
            (programs / name).chmod(0o755)
        # The programs of its requirements were in that folder too, and are now on the path.
        job.commands = [command.removeprefix("./bin/") for command in job.commands]


class Node(LegacyTask, tag="io.kestra.plugin.scripts.legacy.Node"):
    """Run the `main.js` of `inputFiles`, after installing any `package.json`. `scripts.node.Script` replaces it."""

    default_image = "node"

    args: Annotated[Later[list[str]] | None, "The script's arguments."] = None
    node_path: Annotated[str, "The node program."] = "node"
    npm_path: Annotated[str, "The npm program."] = "npm"

    def compose(self, job: Job) -> None:
        _require(job, "main.js")
        job.own_path(name="kestra.js").write_text(_KESTRA_JS)
        install = [f"{self.npm_path} i > /dev/null"] if "package.json" in job.input_files else []
        job.commands = [*install, " ".join([self.node_path, "main.js", *job.lines(self.args)])]


def _require(job: Job, name: str) -> None:
    if not (job.folder / name).is_file():
        raise TaskError(f"there is no {name} to run", hint="give its text under inputFiles")
