"""Namespace files, which here are the workspace's own files, and the other local files that a flow may use."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from engine.errors import FlowdeckError
from engine.paths import files_under, inside, leads_outside
from engine.workspace import STATE_FOLDER
from engine.workspace.flows import is_passed_over
from engine.workspace.state import make_private

if TYPE_CHECKING:
    from engine.workspace import Workspace

# These hold credentials, and would otherwise be copied into every script's folder.
_PRIVATE = (".env", ".env_encoded", "flowdeck.toml")


class NamespaceFiles:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace = workspace

    def folder(self, namespace: str) -> Path:
        return (
            self._workspace.root / Path(self._workspace.settings.namespaces.get(namespace, ".")).expanduser()
        ).resolve()

    def names(self, namespace: str) -> Iterator[str]:
        """The relative path of each file."""
        folder = self.folder(namespace)

        def skip(entry: os.DirEntry[str]) -> bool:
            return leads_outside(entry, folder) or entry.name in _PRIVATE or is_passed_over(entry)

        return files_under(folder, skip)

    def path(self, namespace: str, name: str) -> Path:
        """Where a file is, or would be."""
        return self._outside_state(inside(self.folder(namespace), name.lstrip("/")))

    def uri(self, namespace: str, name: str) -> str:
        return f"kestra:///{namespace.replace('.', '/')}/_files/{quote(name.lstrip('/'))}"

    def replace(self, path: Path, source: Path) -> None:
        """Give a file the content of another, in one step. A different content that it had goes to the trash."""
        import filecmp
        import shutil

        from engine.workspace.saving import replacing

        with source.open("rb") as content, replacing(path) as draft:
            shutil.copyfileobj(content, draft)
            if path.exists() and not filecmp.cmp(path, source, shallow=False):
                shutil.copy2(path, self._place_in_trash(path))

    def discard(self, path: Path) -> None:
        import shutil

        shutil.move(path, self._place_in_trash(path))

    def _place_in_trash(self, path: Path) -> Path:
        """These are the user's own files, so no flow destroys one."""
        from datetime import datetime

        root = self._workspace.root
        name = path.relative_to(root if path.is_relative_to(root) else path.anchor)
        place = make_private(root / STATE_FOLDER) / "trash" / f"{datetime.now():%Y-%m-%d}" / name
        place.parent.mkdir(parents=True, exist_ok=True)
        return place.with_name(f"{place.name}.{datetime.now():%H%M%S%f}") if place.exists() else place

    def local(self, name: str) -> Path:
        """A path on this machine, which must lie in the workspace or under the setting `allowedPaths`."""
        root = self._workspace.root
        for folder in (".", *self._workspace.settings.allowed_paths):
            try:
                return self._outside_state(inside(root / Path(folder).expanduser(), str(root / name)))
            except FlowdeckError:
                continue
        raise FlowdeckError(f"flows may not use {name}", hint="add its folder to allowedPaths in flowdeck.toml")

    def parse(self, address: str, namespace: str) -> tuple[str, str] | None:
        """The namespace and path, if a URI is that of a namespace file."""
        scheme, host, name = _split(address)
        if scheme == "nsfile":
            return host or namespace, name
        owner, is_file, file = name.partition("/_files/")
        return (
            (owner.replace("/", "."), file) if scheme == "kestra" and is_file and "/executions/" not in owner else None
        )

    def locate(self, address: str, namespace: str) -> Path:
        """The local path of a `kestra://`, `nsfile://` or `file://` URI. It may not exist."""
        if named := self.parse(address, namespace):
            return self.path(*named)
        scheme, host, name = _split(address)
        if scheme == "file":
            return self.local(f"/{name}" if host in ("", "localhost") else f"{host}/{name}".rstrip("/"))
        if scheme != "kestra":
            hint = "pass the URI that an earlier task gave, such as {{ outputs.download.uri }}"
            raise FlowdeckError(f'"{address[:80]}" is not a kestra://, nsfile:// or file:// URI', hint=hint)
        return self._workspace.store.storage.path(address.strip())

    def _outside_state(self, path: Path) -> Path:
        root = self._workspace.root
        if path == self._workspace.vault.key_path.resolve():
            raise FlowdeckError(f"flows may not use {path}", hint="it is the key to the secrets")
        parts = path.relative_to(root).parts if path.is_relative_to(root) else path.parts
        if any(part.casefold() in (STATE_FOLDER, ".git") for part in parts):
            raise FlowdeckError(f"flows may not use {path}", hint="it holds the state of flowdeck or of git")
        return path


def _split(address: str) -> tuple[str, str, str]:
    """The scheme, host and path. Unlike in a URL, "?" and "#" are part of a file's name."""
    scheme, _, rest = address.strip().partition(":")
    host, _, name = unquote(rest).removeprefix("//").partition("/")
    return scheme, host, name
