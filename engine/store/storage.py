"""Internal storage: the files behind `kestra://` URIs."""

import os
import shutil
from pathlib import Path
from urllib.parse import quote, unquote

from engine.errors import FlowdeckError
from engine.model.data import new_id
from engine.model.records import Execution
from engine.paths import files_under, inside, remove_tree

SCHEME = "kestra:///"


def flow_prefix(namespace: str, flow_id: str) -> str:
    return f"{namespace.replace('.', '/')}/{flow_id}"


def execution_prefix(execution: Execution) -> str:
    return f"{flow_prefix(execution.namespace, execution.flow_id)}/executions/{execution.id}"


class Storage:
    """A stored file is never changed, and appears whole or not at all. A name is a URI's path, unquoted."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, uri: str) -> Path:
        """Where the file is, or would be. It is for reading only."""
        if not uri.startswith("kestra:"):
            raise FlowdeckError(f'"{uri[:80]}" is not a kestra:// URI')
        return inside(self.root, unquote(uri.removeprefix("kestra:")).lstrip("/"))

    def uri(self, path: Path) -> str:
        return SCHEME + quote(os.fsencode(path.relative_to(self.root.resolve())))

    def put(self, source: Path, name: str, *, move: bool = False) -> str:
        """Store a file and give its URI. Moving costs no copy within one file system."""
        target = inside(self.root, name)
        draft = target.with_name(f".{new_id()}.part")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            # A file with another name elsewhere could be changed through that name.
            if move and not source.is_symlink() and source.stat().st_nlink == 1:
                shutil.move(source, draft, shutil.copyfile)
            else:
                shutil.copyfile(source, draft)
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(target)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise FlowdeckError(f"cannot store {source.name}: {error.strerror or error}") from None
        return self.uri(target)

    def delete(self, uri: str) -> bool:
        path = self.path(uri)
        existed = path.is_file()
        if existed:
            path.unlink()
        return existed

    def listing(self, prefix: str) -> dict[str, float]:
        """When each file under a name was written, by its path from there."""
        folder = inside(self.root, prefix)
        return {name: (folder / name).stat().st_mtime for name in files_under(folder)}

    def purge(self, prefix: str) -> list[str]:
        """Remove everything under a name, and give the URIs of the files that were there."""
        folder = inside(self.root, prefix)
        uris = [self.uri(path) for path in sorted(folder.rglob("*")) if path.is_file()]
        remove_tree(folder)
        return uris
