"""dbt's command line: DbtCLI, and the older tasks that each run one command."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import structs

from engine.model.base import Code, Model
from engine.model.kv_values import typed_value
from engine.model.records import State
from engine.paths import inside
from engine.plugins.dbt.results import DbtLog, NodeResult, read_results
from engine.plugins.scripts.job_task import ScriptOutput
from engine.plugins.scripts.task import CommandList, ScriptTask
from engine.runners.job import Job, quoted


class DbtOutput(ScriptOutput):
    results: Annotated[list[NodeResult], "How each model and test of the last command ended."]


class KvManifest(Model):
    """Where a manifest is kept in the KV store."""

    key: Annotated[str, "The key."]
    namespace: Annotated[str, "The key's namespace."]


class DbtTask(ScriptTask):
    """Stores `manifest.json` and `run_results.json` among its `outputFiles`."""

    default_image = "ghcr.io/kestra-io/dbt"
    default_env: ClassVar = {"PYTHONUNBUFFERED": "true", "PIP_ROOT_USER_ACTION": "ignore", "DBT_USE_COLORS": "false"}
    tested_with = "dbt Core with DuckDB, as a local process"
    is_tool = True
    profiles_file: ClassVar[str] = "profiles.yml"

    profiles: Annotated[str | None, "The text of `profiles.yml`.", Code("yaml")] = None
    project_dir: Annotated[str | None, "The project's folder, if it is not the working folder."] = None
    parse_run_results: Annotated[bool, "Read and store the result of each model."] = True

    Output = DbtOutput

    def compose(self, job: Job) -> None:
        job.printed.log_lines = DbtLog(job.context)
        if self.profiles:
            path = inside(job.folder, self.profiles_file)
            path.parent.mkdir(exist_ok=True)
            path.write_text(self.profiles, encoding="utf-8")
        super().compose(job)

    def project(self, job: Job) -> Path:
        return job.folder / (self.project_dir or "")

    def artifact(self, job: Job, name: str) -> Path | None:
        path = (self.project(job) / "target" / name).resolve()
        return path if path.is_relative_to(job.folder) and path.is_file() else None

    async def collect(self, job: Job, *, passed: bool) -> dict[str, str]:
        """The artifacts come first, since `outputFiles` may move them away."""
        return await job.context.blocking(self.keep_artifacts, job) | await super().collect(job, passed=passed)

    def keep_artifacts(self, job: Job) -> dict[str, str]:
        names = ["manifest.json", *(["run_results.json"] if self.parse_run_results else [])]
        return {name: job.context.store(path, keep=True) for name in names if (path := self.artifact(job, name))}

    async def conclude(self, job: Job, output: ScriptOutput) -> DbtOutput:
        context, uri = job.context, output.output_files.get("run_results.json")
        results = await context.blocking(read_results, context, context.path_of(uri)) if uri else []
        return DbtOutput(**structs.asdict(output), results=results)


class DbtCLI(DbtTask, tag="io.kestra.plugin.dbt.cli.DbtCLI"):
    """Run dbt commands. A warning from dbt ends it in WARNING. The default image is `ghcr.io/kestra-io/dbt`."""

    commands: CommandList
    log_format: Annotated[Literal["JSON", "TEXT", "DEBUG", "NONE"], "dbt's `--log-format`."] = "JSON"
    engine: Annotated[Literal["CORE", "FUSION"], "With FUSION, the default image is `dbt-fusion`."] = "CORE"
    load_manifest: Annotated[KvManifest | None, "A manifest to put in `target/` first, for `--state`."] = None
    store_manifest: Annotated[KvManifest | None, "Where to keep the manifest afterwards."] = None

    def image(self) -> str:
        return self.default_image + ("-fusion" if self.engine == "FUSION" else "")

    def script_commands(self, job: Job) -> list[str]:
        if self.load_manifest:
            self._load_manifest(job, self.load_manifest)
        return [self._with_options(command) for command in job.lines(self.commands)]

    def keep_artifacts(self, job: Job) -> dict[str, str]:
        if (place := self.store_manifest) and (manifest := self.artifact(job, "manifest.json")):
            value, kind = typed_value(manifest.read_text(encoding="utf-8"), "JSON")
            job.context.workspace.store.kv.set(place.namespace, place.key, value, kind, masker=job.context.run.masker)
        return super().keep_artifacts(job)

    async def conclude(self, job: Job, output: ScriptOutput) -> DbtOutput:
        if isinstance(log := job.printed.log_lines, DbtLog) and log.has_warned:
            job.context.end_state = State.WARNING
        return await super().conclude(job, output)

    def _with_options(self, command: str) -> str:
        if not command.startswith("dbt "):
            return command
        log_format = None if self.log_format == "NONE" else self.log_format.lower()
        options = {"--project-dir": self.project_dir, "--log-format": log_format, "--log-path": "logs"}
        added = [f"{name} {quoted(value)}" for name, value in options.items() if value and name not in command]
        return " ".join([command.rstrip(), *added])

    def _load_manifest(self, job: Job, place: KvManifest) -> None:
        context = job.context
        entry = context.workspace.store.kv.get(place.namespace, place.key, masker=context.run.masker)
        if entry is None:
            context.log.warn(f'there is no manifest to load under the key "{place.key}" in {place.namespace}')
            return
        path = inside(job.folder, str(self.project(job) / "target/manifest.json"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(entry.value.encode() if isinstance(entry.value, str) else msgspec.json.encode(entry.value))


class OneCommand(DbtTask):
    """One dbt command, with its options as properties."""

    command: ClassVar[str]
    tested_with = "dbt Core with DuckDB for Run, and a stand-in program that checks its arguments for the others"
    profiles_file = ".profile/profiles.yml"

    dbt_path: Annotated[str, "The dbt program."] = "./bin/dbt"
    fail_fast: Annotated[bool, "Stop at the first model that fails."] = False
    warn_error: Annotated[bool, "Treat warnings as errors."] = False
    debug: Annotated[bool, "Log in detail."] = False
    thread: Annotated[int | None, "How many models to build at once."] = None
    full_refresh: Annotated[bool, "Build incremental models anew."] = False
    target: Annotated[str | None, "The profile's target."] = None
    selector: Annotated[str | None, "A selector from `selectors.yml`."] = None
    select: Annotated[list[str], "The nodes to include."] = []
    exclude: Annotated[list[str], "The nodes to leave out."] = []

    def project(self, job: Job) -> Path:
        return job.folder / (self.project_dir or "").lstrip("/")

    def script_commands(self, job: Job) -> list[str]:
        switches = {"--debug": self.debug, "--fail-fast": self.fail_fast, "--warn-error": self.warn_error}
        words = [self.dbt_path, "--log-format json", *(name for name, is_on in switches.items() if is_on), self.command]
        options: dict[str, Sequence[object]] = {
            "--profiles-dir": [job.folder / ".profile"],
            "--project-dir": [self.project(job)],
            "--threads": [self.thread],
            "--target": [self.target],
            "--selector": [self.selector],
            "--select": self.select,
            "--exclude": self.exclude,
        }
        words += [" ".join([name, *map(quoted, values)]) for name, values in options.items() if any(values)]
        return [" ".join([*words, *(["--full-refresh"] if self.full_refresh else [])])]


class Build(OneCommand, tag="io.kestra.plugin.dbt.cli.Build"):
    """Run `dbt build`. DbtCLI replaces it."""

    command = "build"


class Run(OneCommand, tag="io.kestra.plugin.dbt.cli.Run"):
    """Run `dbt run`. DbtCLI replaces it."""

    command = "run"


class Test(OneCommand, tag="io.kestra.plugin.dbt.cli.Test"):
    """Run `dbt test`. DbtCLI replaces it."""

    command = "test"


class Seed(OneCommand, tag="io.kestra.plugin.dbt.cli.Seed"):
    """Run `dbt seed`. DbtCLI replaces it."""

    command = "seed"


class Snapshot(OneCommand, tag="io.kestra.plugin.dbt.cli.Snapshot"):
    """Run `dbt snapshot`. DbtCLI replaces it."""

    command = "snapshot"


class Compile(OneCommand, tag="io.kestra.plugin.dbt.cli.Compile"):
    """Run `dbt compile`. DbtCLI replaces it."""

    command = "compile"


class Deps(OneCommand, tag="io.kestra.plugin.dbt.cli.Deps"):
    """Run `dbt deps`. DbtCLI replaces it."""

    command = "deps"


class List(OneCommand, tag="io.kestra.plugin.dbt.cli.List"):
    """Run `dbt list`. DbtCLI replaces it."""

    command = "list"


class Freshness(OneCommand, tag="io.kestra.plugin.dbt.cli.Freshness"):
    """Run `dbt source freshness`. DbtCLI replaces it."""

    command = "source freshness"
