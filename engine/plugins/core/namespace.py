"""Tasks on namespace files, which here are the workspace's own files. What they replace or delete goes to the trash."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.execution.files import matching_namespace_files
from engine.model.base import Model
from engine.model.plugin import Task
from engine.paths import files_under, glob_matcher, inside


class _Matching(Task):
    runs_on_owner = True

    namespace: Annotated[str, "Whose files."]
    files: Annotated[str | list[str], "A glob, or a list of them."]

    def names(self, context: RunContext) -> list[str]:
        globs = [self.files] if isinstance(self.files, str) else self.files
        return matching_namespace_files(context, self.namespace, globs) if globs else []


class DownloadFiles(_Matching, tag="io.kestra.plugin.core.namespace.DownloadFiles"):
    """Copy namespace files to internal storage."""

    has_effects = False

    destination: Annotated[str, "A prefix for the stored files' names."] = ""

    class Output(Model):
        files: Annotated[dict[str, str], 'The URI of each file, by its path with a leading "/".']

    async def run(self, context: RunContext) -> Output:
        def download() -> dict[str, str]:
            paths = {name: context.workspace.files.path(self.namespace, name) for name in self.names(context)}
            return {f"/{name}": context.store(path, self.destination + name, keep=True) for name, path in paths.items()}

        files = await context.blocking(download)
        context.metric("downloaded", len(files))
        return self.Output(files=files)


class DeleteFiles(_Matching, tag="io.kestra.plugin.core.namespace.DeleteFiles"):
    """Delete namespace files. Flows are not namespace files, and stay."""

    delete_parent_folder: Annotated[bool, "Also remove the folders that this leaves empty."] = False

    async def run(self, context: RunContext) -> None:
        context.metric("deleted", await context.blocking(self._delete, context))

    def _delete(self, context: RunContext) -> int:
        files, flows = context.workspace.files, context.workspace.flows
        folder, spared = files.folder(self.namespace), {file.path for file in flows.scan() + flows.scan(tests=True)}
        names = [name for name in self.names(context) if folder / name not in spared]
        for name in names:
            files.discard(folder / name)
            with suppress(OSError):  # at the first folder that is not empty
                for parent in Path(name).parents[:-1] if self.delete_parent_folder else ():
                    (folder / parent).rmdir()
        return len(names)


class UploadFiles(Task, tag="io.kestra.plugin.core.namespace.UploadFiles"):
    """Write files into a namespace's folder."""

    runs_on_owner = True

    namespace: Annotated[str, "Whose files they become."]
    files: Annotated[list[str], "Globs for files of the enclosing WorkingDirectory."] = []
    files_map: Annotated[dict[str, str] | None, "The URI of each file, by the name to give it."] = None
    destination: Annotated[str, "The folder to put them in."] = "/"
    conflict: Annotated[Literal["OVERWRITE", "ERROR", "SKIP"], "What to do when a file exists."] = "OVERWRITE"

    def __post_init__(self) -> None:
        if not self.files and self.files_map is None:
            raise ValueError('it needs "files" or "filesMap"')

    async def run(self, context: RunContext) -> None:
        await context.blocking(self._upload, context)

    def _upload(self, context: RunContext) -> None:
        matches = filter(glob_matcher(self.files), files_under(context.folder))
        sources = {name: inside(context.folder, name) for name in matches}
        sources |= {name: context.path_of(uri) for name, uri in (self.files_map or {}).items()}
        files = context.workspace.files
        targets = {name: files.path(self.namespace, f"{self.destination}/{name}") for name in sources}
        taken = [name for name, target in targets.items() if target.exists()]
        if taken and self.conflict == "ERROR":
            raise TaskError(f'the namespace file "{taken[0]}" already exists', hint="set conflict: OVERWRITE or SKIP")
        for name, source in sources.items():
            if self.conflict == "OVERWRITE" or name not in taken:
                files.replace(targets[name], source)
