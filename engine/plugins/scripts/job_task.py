"""What every task that runs a job does: fill a working folder, run, and collect what was made."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.execution.files import (
    NamespaceFiles,
    made_files,
    place_input_files,
    place_namespace_files,
    store_output_files,
)
from engine.model.base import Later, Model
from engine.model.plugin import Task
from engine.runners.job import Container, Job

Env = Annotated[Later[dict[str, str]] | None, "More environment variables."]
InputFiles = Annotated[Later[dict[str, str]] | None, "Files to create first: each a URI, or its content."]
OutputFiles = Annotated[Later[list[str]] | None, "Globs of the files to store afterwards."]
WorkspaceFiles = Annotated[NamespaceFiles | None, "The workspace's files to copy in first."]

_NAMES_IN_HINT = 5


class ScriptOutput(Model):
    vars: Annotated[dict[str, Any], 'What the script printed as `::{"outputs": {...}}::`.']
    exit_code: Annotated[int, "The script's exit code."]
    output_files: Annotated[dict[str, str], "The URI of each stored file, by its path."]
    task_runner: Annotated[dict[str, str] | None, "In Docker, the `containerId`."] = None


class JobTask(Task):
    """It has no fields of its own, so that it mixes with any model. A subclass declares the four below."""

    if TYPE_CHECKING:
        env: Env = None
        input_files: InputFiles = None
        output_files: OutputFiles = None
        namespace_files: WorkspaceFiles = None

    syncs_own_start = True
    later_variables: ClassVar[tuple[str, ...] | None] = ("workingDir", "outputDir")
    default_env: ClassVar[dict[str, str]] = {}
    is_tool: ClassVar[bool] = False
    """A tool leaves files of its own behind, which are not worth a hint."""

    obsolete: ClassVar = {"warningOnStdErr": "what a script writes to stderr does not change its state"}

    Output: ClassVar[type[Model]] = ScriptOutput

    def container(self, context: RunContext) -> Container | None:
        """The container to run in, or None for a local process."""
        raise NotImplementedError

    def compose(self, job: Job) -> None:
        """Give the job its commands, and any files and variables of this type's own. It may block."""
        raise NotImplementedError

    async def equip(self, job: Job) -> None:
        """Install what the commands need."""

    def arguments(self, job: Job) -> list[str]:
        return job.commands

    async def conclude(self, job: Job, output: ScriptOutput) -> Any:
        """The task's outputs, whether it passed or not."""
        return output

    def advice(self, job: Job, code: int) -> str | None:
        """What to do about a failure, where that can be told."""
        where = f"in the image {job.container.image}" if job.container else "on this machine"
        return f"that code means that a command is not installed {where}" if code == 127 else None

    async def run(self, context: RunContext) -> Any:
        job = Job(context, self.container(context))
        try:
            # A thread costs as much as a short script does, so only work that may block gets one.
            if self.is_tool or self.input_files or self.namespace_files or context.run.document.may_block:
                await context.sync_start()
                given = await context.blocking(self.stage, job)
            else:
                given = self.stage(job)
            if job.wanted_files:
                await context.blocking(job.fetch_files)
            await self.equip(job)
            code = await job.run(self.arguments(job))
        finally:
            job.clear()
        files = await self.collect(job, passed=code == 0)
        if not (code or files or self.output_files or self.is_tool or context.scope.folder):
            _hint_at_leftovers(job, given)
        details = {"containerId": job.container_id} if job.container_id else None
        output = ScriptOutput(vars=job.printed.vars, exit_code=code, output_files=files, task_runner=details)
        outputs = await self.conclude(job, output)
        if code:
            raise TaskError(f"the script failed with exit code {code}", hint=self.advice(job, code), outputs=outputs)
        return outputs

    def stage(self, job: Job) -> set[str]:
        """Fill the working folder, and give the names of the files in it."""
        context = job.context
        place_namespace_files(context, job.folder, self.namespace_files)
        job.input_files = job.resolve(self.input_files, {})
        place_input_files(context, job.folder, job.input_files)
        env = job.resolve(self.env, {})
        job.env |= self.default_env | env
        self.compose(job)
        job.env |= env
        outputs = str(job.variables["outputDir"])
        texts = [*job.texts, *job.input_files.values(), *env.values()]
        if job.has_output_folder or any(outputs in text or "OUTPUT_DIR" in text for text in texts):
            Path(outputs).mkdir()
            job.env.setdefault("OUTPUT_DIR", outputs)
            job.has_output_folder = True
        is_filled = (self.namespace_files or job.input_files) and context.scope.folder is None
        return set(made_files(job.folder)) if is_filled else set()

    async def collect(self, job: Job, *, passed: bool) -> dict[str, str]:
        context, files = job.context, {}
        if job.has_output_folder:
            folder = Path(str(job.variables["outputDir"]))
            files = await context.blocking(store_output_files, context, folder, ["**"], False)
        if patterns := job.resolve(self.output_files, []):
            files |= await context.blocking(store_output_files, context, job.folder, patterns, passed)
        return files


def _hint_at_leftovers(job: Job, given: set[str]) -> None:
    if left := [name for name in made_files(job.folder) if name not in given]:
        more = f" and {len(left) - _NAMES_IN_HINT} more" if len(left) > _NAMES_IN_HINT else ""
        names = ", ".join(left[:_NAMES_IN_HINT]) + more
        job.context.log.info(f"hint: the script left {names}; to keep a file, list it under outputFiles")
