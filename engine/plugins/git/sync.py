"""Bringing flows and files from git into the workspace."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.git.mirror import Mirror, Pair
from engine.plugins.git.repository import GitTask


class MirrorTask(GitTask):
    """Compares a branch with the workspace, which stands for Kestra's own store of flows and files."""

    runs_on_owner = True

    branch: Annotated[str, "The branch."] = "main"
    dry_run: Annotated[bool, "Say what would change, and change nothing."] = False

    @asynccontextmanager
    async def mirror(self, context: RunContext, *, may_be_new: bool = False) -> AsyncIterator[Mirror]:
        with self.repository(context) as repository:
            await repository.check_out(self.branch, may_be_new=may_be_new)
            yield Mirror(repository, dry_run=self.dry_run)


async def pull_flows(mirror: Mirror, folder: Path, namespace: str, *, children: bool, skip_invalid: bool) -> list[Pair]:
    """A subfolder is a child namespace."""

    def namespace_of(name: str, _own: str) -> str:
        return ".".join([namespace, *PurePosixPath(name).parent.parts])

    names = [name for name in await mirror.names_in(folder) if children or "/" not in name]
    return await mirror.context.blocking(mirror.incoming_flows, folder, names, namespace_of, skip_invalid)


async def apply(mirror: Mirror, folder: Path, pairs: list[Pair], *, delete: bool) -> str:
    """Give the URI of the report."""
    context = mirror.context
    await context.blocking(mirror.take, pairs)
    if delete:
        await context.blocking(mirror.prune, folder, pairs)
    return await context.blocking(mirror.store_report, mirror.rows)


class SyncTask(MirrorTask):
    delete: Annotated[bool, "Move to the trash what came from git and has gone from it."] = False
    fail_on_missing_directory: Annotated[bool, "Fail if the branch has no `gitDirectory`."] = True

    def source(self, mirror: Mirror, name: str) -> Path:
        folder = mirror.directory(name)
        if self.fail_on_missing_directory and not folder.is_dir():
            raise TaskError(f'the branch "{self.branch}" has no folder "{name}"', hint="set gitDirectory")
        return folder


class SyncFlows(SyncTask, tag="io.kestra.plugin.git.SyncFlows"):
    """Copy flows from git into the workspace. A flow that has been changed here is kept, with a warning."""

    target_namespace: Annotated[str, "The namespace to put the flows in."]
    git_directory: Annotated[str, "The repository's folder of flows."] = "_flows"
    include_child_namespaces: Annotated[bool, "Take subfolders too, as child namespaces."] = False
    ignore_invalid_flows: Annotated[bool, "Pass over a flow with errors instead of failing."] = False

    class Output(Model):
        flows: Annotated[str, "An Ion file with the `syncState` of each flow."]

    async def run(self, context: RunContext) -> Output:
        async with self.mirror(context) as mirror:
            folder = self.source(mirror, self.git_directory)
            options = {"children": self.include_child_namespaces, "skip_invalid": self.ignore_invalid_flows}
            pairs = await pull_flows(mirror, folder, self.target_namespace, **options)
            return self.Output(flows=await apply(mirror, folder, pairs, delete=self.delete))


class SyncFlow(MirrorTask, tag="io.kestra.plugin.git.SyncFlow"):
    """Copy one flow from git into the workspace."""

    target_namespace: Annotated[str, "The namespace to put the flow in."]
    flow_path: Annotated[str, "The flow's file in the repository."]

    class Output(Model):
        flow_id: Annotated[str, "The flow's id."]
        namespace: Annotated[str, "Its namespace."]
        revision: Annotated[int | None, "Its revision here."]

    async def run(self, context: RunContext) -> Output:
        async with self.mirror(context) as mirror:
            path = mirror.directory(self.flow_path)
            if not (path.is_file() and path.suffix in (".yml", ".yaml")):
                raise TaskError(f'the branch "{self.branch}" has no flow {self.flow_path}')
            arguments = path.parent, [path.name], lambda *_: self.target_namespace, False
            await context.blocking(mirror.take, await context.blocking(mirror.incoming_flows, *arguments))
        row: dict[str, Any] = mirror.rows[0]
        return self.Output(flow_id=row["flowId"], namespace=row["namespace"], revision=row.get("revision"))


class SyncNamespaceFiles(SyncTask, tag="io.kestra.plugin.git.SyncNamespaceFiles"):
    """Copy files from git into the workspace. A file that has been changed here is kept, with a warning."""

    namespace: Annotated[str | None, "Whose files they become. By default, the flow's own."] = None
    git_directory: Annotated[str, "The repository's folder of files."] = "_files"

    class Output(Model):
        files: Annotated[str, "An Ion file with the `syncState` of each file."]

    async def run(self, context: RunContext) -> Output:
        async with self.mirror(context) as mirror:
            folder = self.source(mirror, self.git_directory)
            pairs = mirror.incoming_files(
                folder, await mirror.names_in(folder), self.namespace or context.flow.namespace
            )
            return self.Output(files=await apply(mirror, folder, pairs, delete=self.delete))


class Sync(MirrorTask, tag="io.kestra.plugin.git.Sync"):
    """Copy `_flows` and all other files into the flow's namespace. SyncFlows and SyncNamespaceFiles replace it."""

    branch: Annotated[str, "The branch. By default, the repository's own default."] = ""
    git_directory: Annotated[str | None, "The repository's folder that holds `_flows` and the files."] = None
    namespace_files_directory: Annotated[str, "The folder to put the files in."] = ""

    async def run(self, context: RunContext) -> None:
        namespace = context.flow.namespace

        def namespace_of(_name: str, own: str) -> str:
            return own if own.startswith(f"{namespace}.") else namespace

        async with self.mirror(context) as mirror:
            folder = mirror.directory(self.git_directory)
            names = await mirror.names_in(folder)
            flows = [name for name in names if name.startswith("_flows/")]
            files = [name for name in names if not name.startswith("_flows/")]
            pairs = await context.blocking(mirror.incoming_flows, folder, flows, namespace_of, False)
            pairs += mirror.incoming_files(folder, files, namespace, self.namespace_files_directory)
            await apply(mirror, folder, pairs, delete=True)
