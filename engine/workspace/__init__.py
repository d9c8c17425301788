"""A workspace: a folder of flow files, with its settings and its state."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import FlowdeckError
from engine.workspace.state import make_private, take_over

if TYPE_CHECKING:
    from engine.model.document import Document
    from engine.model.problems import Source
    from engine.store import Store
    from engine.store.vault import Vault
    from engine.workspace.flows import FlowIndex
    from engine.workspace.namespace_files import NamespaceFiles
    from engine.workspace.settings import Settings

STATE_FOLDER = ".flowdeck"
SETTINGS_FILE = "flowdeck.toml"


class Workspace:
    """Each part is imported and opened on first use, so that a light command pays only for what it needs."""

    def __init__(self, root: Path, environment: dict[str, str] | None = None, state: Path | None = None) -> None:
        self.root = root.resolve()
        self.environment = dict(os.environ) if environment is None else environment
        self.state = state or self.root / STATE_FOLDER
        take_over(self.state)

    @classmethod
    def find(cls, named: Path | None = None, near: Path | None = None) -> "Workspace":
        """The folder that is named, else the nearest one up from `near` that has state or settings, else `near`."""
        if chosen := named or os.environ.get("FLOWDECK_WORKSPACE"):
            if not Path(chosen).expanduser().is_dir():
                raise FlowdeckError(f"the workspace {chosen} is not a folder")
            return cls(Path(chosen).expanduser())
        start = (near or Path.cwd()).resolve()
        for folder in (start, *start.parents):
            marks = (folder / STATE_FOLDER, folder / SETTINGS_FILE)
            # Another user's mark in a shared parent, such as /tmp, must not capture this user's runs.
            if any(mark.exists() and (folder == start or mark.stat().st_uid == os.geteuid()) for mark in marks):
                return cls(folder)
        return cls(start)

    @cached_property
    def settings(self) -> "Settings":
        from engine.workspace.settings import read_settings

        return read_settings(self.root / SETTINGS_FILE, self.environment)

    @cached_property
    def store(self) -> "Store":
        from engine.store import Store

        return Store(make_private(self.state), self.environment, self.vault, lambda: self.settings.bucket)

    @cached_property
    def vault(self) -> "Vault":
        from engine.store.vault import Vault

        return Vault(self.environment)

    @property
    def has_store(self) -> bool:
        """Ask first where a mere look should not create one."""
        return self.state.is_dir()

    @cached_property
    def flows(self) -> "FlowIndex":
        from engine.workspace.flows import FlowIndex

        return FlowIndex(self)

    @cached_property
    def files(self) -> "NamespaceFiles":
        from engine.workspace.namespace_files import NamespaceFiles

        return NamespaceFiles(self)

    def load(self, source: "Source") -> "Document":
        """A flow's text, read under this workspace's settings."""
        from engine.model.document import Document

        return Document(source, self.settings.compat, self.settings.plugin_defaults)

    def load_revision(self, namespace: str, flow_id: str, revision: int) -> "Document":
        from engine.model.problems import Source

        return self.load(Source(self.store.revisions.source(namespace, flow_id, revision)))

    def reload_settings(self) -> None:
        """Let a long-lived process see a changed `flowdeck.toml`."""
        known = vars(self).pop("settings", None)
        if known != self.settings:
            vars(self).pop("flows", None)

    def close(self) -> None:
        if store := vars(self).pop("store", None):
            store.close()
