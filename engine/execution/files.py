"""The files of a working folder: `inputFiles` and `namespaceFiles` in, `outputFiles` out. These calls block."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.paths import files_under, glob_matcher, inside, is_file_uri

_STORING_THREADS = 8
_TOOL_FILES = ("__pycache__", "venv", "node_modules", "package.json", "package-lock.json")


class NamespaceFiles(Model):
    """Which of the workspace's files to copy into the working folder."""

    enabled: Annotated[bool, "Copy them at all."] = True
    include: Annotated[list[str], "Only files that match one of these globs."] = []
    exclude: Annotated[list[str], "Leave out files that match one of these globs."] = []
    namespaces: Annotated[list[str], "Whose files, later ones winning. By default, the flow's own."] = []
    if_exists: Annotated[Literal["OVERWRITE", "FAIL", "WARN", "IGNORE"], "When a file is already there."] = "OVERWRITE"
    folder_per_namespace: Annotated[bool, "Put each namespace's files in a folder of that name."] = False


def place_input_files(context: RunContext, folder: Path, files: Mapping[str, str]) -> None:
    """Each value is a file's URI, or else its content."""
    for name, content in files.items():
        target = inside(folder, name)
        target.parent.mkdir(parents=True, exist_ok=True)
        if is_file_uri(content) and "\n" not in content.strip():
            copy_file(context.path_of(content), target)
        else:
            target.write_text(content, encoding="utf-8", errors="replace")


def place_namespace_files(context: RunContext, folder: Path, wanted: NamespaceFiles | None) -> None:
    if wanted is None or not wanted.enabled:
        return
    for namespace in wanted.namespaces or [context.flow.namespace]:
        for name in matching_namespace_files(context, namespace, wanted.include, wanted.exclude):
            target = inside(folder, f"{namespace}/{name}" if wanted.folder_per_namespace else name)
            if wanted.if_exists != "OVERWRITE" and target.exists():
                if wanted.if_exists == "FAIL":
                    raise TaskError(f"the namespace file {name} is already in the working folder")
                if wanted.if_exists == "WARN":
                    context.log.warn(f"the namespace file {name} is already in the working folder, and stays")
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            copy_file(context.workspace.files.path(namespace, name), target)
            context.checkpoint()


def matching_namespace_files(
    context: RunContext, namespace: str, include: Sequence[str], exclude: Sequence[str] = ()
) -> list[str]:
    """As in Kestra, a glob that doesn't start with "/" matches at any depth."""

    def at_any_depth(globs: Sequence[str]) -> list[str]:
        return [
            glob if glob.startswith(("/", "regex:", "glob:")) else f"**/{glob.removeprefix('./')}" for glob in globs
        ]

    is_in, is_out = glob_matcher(at_any_depth(include)), glob_matcher(at_any_depth(exclude))
    return [
        name for name in context.workspace.files.names(namespace) if (not include or is_in(name)) and not is_out(name)
    ]


def store_output_files(
    context: RunContext, folder: Path, patterns: Sequence[str], expected: bool = True
) -> dict[str, str]:
    """Store the files that match, and give their URIs by relative path. If `expected`, say which globs matched none."""
    patterns = [pattern.removeprefix(f"{folder}/") for pattern in patterns]
    names = list(filter(glob_matcher(patterns), files_under(folder))) if patterns else []
    for pattern in patterns if expected else ():
        if not any(map(glob_matcher([pattern]), names)):
            there = ", ".join(islice(made_files(folder), 5)) or "no files"
            context.log.warn(f'no file matches "{pattern}" of outputFiles; the working folder has {there}')
    paths = {name: inside(folder, name) for name in names}
    # Later tasks of a WorkingDirectory still need the files, and so do links to them.
    keep = context.scope.folder is not None or any((folder / name).is_symlink() for name in names)

    def store(name: str) -> str:
        context.checkpoint()
        return context.store(paths[name], name, keep=keep)

    if len(names) < _STORING_THREADS:
        return {name: store(name) for name in names}
    from concurrent.futures import ThreadPoolExecutor

    # Each file is synced, and syncs that wait together share one commit of the file system's journal.
    with ThreadPoolExecutor(_STORING_THREADS) as pool:
        return dict(zip(names, pool.map(store, names), strict=True))


def made_files(folder: Path) -> Iterator[str]:
    """The files that a person would look for: not those that are hidden, or that tools keep for themselves."""
    return files_under(folder, lambda entry: entry.name.startswith(".") or entry.name in _TOOL_FILES)


def copy_file(source: Path, target: Path) -> None:
    """A copy, not a link: a script may change its input, and a stored file must never change."""
    import shutil

    target.unlink(missing_ok=True)
    shutil.copyfile(source, target)
    if source.stat().st_mode & 0o100:
        target.chmod(0o755)
