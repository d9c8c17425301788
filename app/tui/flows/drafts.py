"""Unsaved text, kept on disk so that it outlives a crash or a dropped connection."""

import os
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

import msgspec

from engine.workspace import Workspace


class Draft(msgspec.Struct, frozen=True):
    """Unsaved text, and the saved text that it started from. Both are bytes, since a file need not be valid UTF-8."""

    path: bytes
    """From the workspace's root, so that a workspace can be moved."""
    text: bytes
    base: bytes | None


class Drafts:
    """The drafts of one running app. Each app writes files of its own, so two never overwrite each other's."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = workspace.state / "drafts"
        self._owner = os.urandom(4).hex()
        self._written: dict[bytes, Draft] = {}

    def adopt(self) -> list[Draft]:
        """Take over the newest draft of each file. An older one stays, for the next start."""
        for file in sorted(self._folder.glob("*.draft"), key=lambda file: file.stat().st_mtime, reverse=True):
            try:
                draft = msgspec.msgpack.decode(file.read_bytes(), type=Draft)
                if draft.path not in self._written:
                    file.replace(self._file(draft.path))
                    self._written[draft.path] = draft
            except (OSError, msgspec.DecodeError):
                continue
        return list(self._written.values())

    def keep(self, drafts: Iterable[Draft], *, reclaim: bool = False) -> None:
        """Make these the drafts on disk, and drop this app's others.

        One that another app has adopted is written again only once it changes, or to `reclaim` it. An app may live on
        behind a dead connection, and must not bring back text that the user has since gone on from.
        """
        wanted = {draft.path: draft for draft in drafts}
        for path, draft in wanted.items():
            file = self._file(path)
            if self._written.get(path) != draft or (reclaim and not file.exists()):
                # Opening the store makes the state folder, and makes it private.
                (self._workspace.store.folder / self._folder.name).mkdir(exist_ok=True)
                partial = file.with_suffix(".partial")
                partial.write_bytes(msgspec.msgpack.encode(draft))
                partial.replace(file)
        for path in self._written.keys() - wanted.keys():
            self._file(path).unlink(missing_ok=True)
        self._written = wanted

    def _file(self, path: bytes) -> Path:
        return self._folder / f"{sha256(path).hexdigest()[:16]}-{self._owner}.draft"
