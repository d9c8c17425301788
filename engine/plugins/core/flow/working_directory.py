"""Running several tasks in one folder."""

import os
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import structs

from engine.execution.files import NamespaceFiles, place_input_files, place_namespace_files, store_output_files
from engine.execution.flowable import Flowable, FlowContext
from engine.model.base import NOT_EMPTY, VERBATIM, Later, Model
from engine.model.records import PASSED, State
from engine.model.specs import Spec, TaskSpec
from engine.paths import files_under, glob_matcher, inside

if TYPE_CHECKING:
    from engine.model.flow import Flow
    from engine.model.reader import Reader


class Cache(Model):
    patterns: Annotated[list[str], "Globs for the files to keep from one execution to the next."]
    ttl: Annotated[timedelta | None, "How long they are kept."] = None


class WorkingDirectory(Flowable, tag="io.kestra.plugin.core.flow.WorkingDirectory"):
    """Run tasks in order in one shared folder, which is removed afterwards."""

    shares_folder = True
    later_variables = ("workingDir",)

    tasks: Annotated[list[TaskSpec], "The tasks, none of them a flowable.", VERBATIM, NOT_EMPTY]
    input_files: Annotated[Later[dict[str, str]] | None, "Files to create first: a URI or the content, by name."] = None
    output_files: Annotated[Later[list[str]] | None, "Globs for the files to store at the end."] = None
    namespace_files: Annotated[NamespaceFiles | None, "The workspace's files to copy in first."] = None
    cache: Annotated[Cache | None, "Files to keep for the next execution."] = None

    class Output(Model):
        output_files: Annotated[dict[str, str], "The URI of each stored file, by its path."]

    @classmethod
    def check(cls, spec: Spec, flow: "Flow", reader: "Reader") -> None:
        for child in spec.constant("tasks") or ():
            if child.is_flowable:
                message = f'"{child.id}" is a flowable, and the WorkingDirectory "{spec.id}" takes only runnable tasks'
                reader.report("error", "invalid-value", message, child.anchor, "use runIf, or move it outside")

    async def run(self, context: FlowContext) -> State:
        # What earlier tasks left in the folder went with it, so after a restart they all run again.
        context.run.discard_children(context.task_run, context.scope)
        folder = context.folder
        context.inner = structs.replace(context.inner, folder=folder)
        input_files = context.resolve(self.input_files, workingDir=str(folder)) if self.input_files else {}
        await context.blocking(self._fill, context, folder, input_files)
        state = await context.sequence(self.tasks)
        if self.cache and state in PASSED:
            await context.blocking(self._save_cache, context, folder, self.cache)
        if self.output_files:
            patterns = context.resolve(self.output_files, workingDir=str(folder))
            stored = await context.blocking(store_output_files, context, folder, patterns)
            context.set_outputs(self.Output(output_files=stored))
        return state

    def _fill(self, context: FlowContext, folder: Path, input_files: dict[str, str]) -> None:
        if self.cache:
            self._restore_cache(context, folder, self.cache)
        place_namespace_files(context, folder, self.namespace_files)
        place_input_files(context, folder, input_files)

    def _cache_name(self, context: FlowContext) -> str:
        from hashlib import sha256

        from engine.store.storage import flow_prefix

        values = sha256(repr(context.scope.values).encode()).hexdigest()[:16]
        return f"{flow_prefix(context.flow.namespace, context.flow.id)}/cache/{context.task_spec.id}/{values}.tar"

    def _restore_cache(self, context: FlowContext, folder: Path, cache: Cache) -> None:
        path = inside(context.workspace.store.storage.root, self._cache_name(context))
        oldest = context.run.engine.clock.now() - cache.ttl.total_seconds() if cache.ttl else 0
        if path.exists() and path.stat().st_mtime >= oldest:
            _unpack(path, folder)
            context.memory["cached"] = _fingerprint(folder, cache)

    def _save_cache(self, context: FlowContext, folder: Path, cache: Cache) -> None:
        """Only if the files have changed, or the cache would never expire."""
        import tarfile

        if context.memory.pop("cached", None) != _fingerprint(folder, cache):
            path = context.run.engine.scratch / f"{context.task_run.id}.tar"
            with tarfile.open(path, "w", dereference=True) as archive:
                for name in _cached_files(folder, cache):
                    archive.add(folder / name, name)
            context.workspace.store.storage.put(path, self._cache_name(context), move=True)


def _unpack(path: Path, folder: Path) -> None:
    """Not with `extractall`, which has no safe mode in Debian 12's Python."""
    import shutil
    import tarfile

    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                target = inside(folder, member.name)
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
                target.chmod(member.mode & 0o755 | 0o600)
                os.utime(target, (member.mtime, member.mtime))


def _cached_files(folder: Path, cache: Cache) -> list[str]:
    names = filter(glob_matcher(cache.patterns), files_under(folder))
    return [name for name in names if (folder / name).resolve().is_relative_to(folder)]


def _fingerprint(folder: Path, cache: Cache) -> int:
    return hash(tuple((name, (folder / name).stat().st_mtime_ns) for name in _cached_files(folder, cache)))
