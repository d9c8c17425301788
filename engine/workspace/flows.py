"""Finding the flows and flow tests among a workspace's files, without parsing any of them."""

import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from engine import limits
from engine.errors import FlowdeckError, did_you_mean
from engine.model.problems import Source
from engine.paths import files_under, leads_outside

if TYPE_CHECKING:
    from engine.model.document import Document
    from engine.workspace import Workspace

_FIRST_INDENT = re.compile(r"^( *)[\w\"']", re.MULTILINE)
_Stamp = tuple[int, int, int]


class FlowFile(Struct, frozen=True):
    """The id and namespace are empty where the text lacks them. A test has those of the flow that it tests."""

    path: Path
    namespace: str
    id: str
    is_test: bool = False

    @property
    def name(self) -> str:
        return f"{self.namespace}.{self.id}"


def is_passed_over(entry: os.DirEntry[str]) -> bool:
    """Hidden folders, environments and the folders of package managers hold nothing of the user's."""
    return entry.is_dir(follow_symlinks=False) and (
        entry.name.startswith(".")
        or entry.name in ("node_modules", "__pycache__", "site-packages")
        or any(Path(entry.path, mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
    )


def yaml_files(folder: Path) -> Iterator[Path]:
    """The search goes shallow folders first, and ends at a limit, so that a home folder opens too."""
    seen = count()

    def skip(entry: os.DirEntry[str]) -> bool:
        return next(seen) > limits.WORKSPACE_ENTRIES or is_passed_over(entry) or leads_outside(entry, folder)

    return (folder / name for name in files_under(folder, skip) if name.lower().endswith((".yaml", ".yml")))


def identify(path: Path, text: str) -> FlowFile | None:
    """Tell a flow, even a broken one, from other YAML by its top-level keys."""
    first = _FIRST_INDENT.search(text)
    keys = rf"^{first[1] if first else ''}[\"']?(id|namespace|tasks|flowId|testCases)[\"']? *:[ \t]*[\"']?([\w.-]*)"
    found = dict(reversed(re.findall(keys, text, re.MULTILINE)))
    if "testCases" in found:
        return FlowFile(path, found.get("namespace", ""), found.get("flowId", ""), is_test=True)
    if len(found.keys() & {"id", "namespace", "tasks"}) >= 2:
        return FlowFile(path, found.get("namespace", ""), found.get("id", ""))
    return None


def identify_file(path: Path) -> FlowFile | None:
    """A flow in another encoding, even UTF-16, is told too; loading it says what is wrong."""
    try:
        if not path.is_file() or path.stat().st_size > limits.FLOW_BYTES:
            return None
        return identify(path, path.read_text(encoding="utf-8-sig", errors="ignore").replace("\0", ""))
    except OSError:
        return None


class FlowIndex:
    """The saved flows. A file is read again only once it has changed."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace = workspace
        self._files: dict[Path, tuple[_Stamp | None, FlowFile | None]] = {}
        self._by_name: dict[tuple[str, str], list[Path]] = {}
        self._documents: dict[Path, tuple[_Stamp | None, Document]] = {}

    def scan(self, *, tests: bool = False) -> list[FlowFile]:
        """The flows, or the flow tests, that are on disk now, by namespace and id."""
        self._files = {path: self._identified(path) for path in yaml_files(self._workspace.root)}
        files = [file for _, file in self._files.values() if file]
        by_name: dict[tuple[str, str], list[Path]] = {}
        for file in files:
            if not file.is_test:
                by_name.setdefault((file.namespace, file.id), []).append(file.path)
        self._by_name = by_name
        return sorted((file for file in files if file.is_test == tests), key=lambda file: (file.namespace, file.id))

    def load(self, path: Path) -> "Document":
        """The same object for as long as the file is unchanged."""
        stamp, known = _stamp(path), self._documents.get(path)
        if known is None or known[0] != stamp:
            known = self._documents[path] = stamp, self._workspace.load(Source.read(path))
        return known[1]

    def find(self, namespace: str, flow_id: str) -> "Document":
        paths = self._by_name.get((namespace, flow_id), [])
        if len(paths) != 1 or _stamp(paths[0]) != self._files.get(paths[0], (None,))[0]:
            self.scan()
            paths = self._by_name.get((namespace, flow_id), [])
        name = f"{namespace}.{flow_id}"
        if not paths:
            hint = did_you_mean(name, map(".".join, self._by_name)) or f"save it in a file under {self._workspace.root}"
            raise FlowNotFound(f'there is no flow "{name}" in this workspace', hint=hint)
        if len(paths) > 1:
            raise FlowdeckError(f'both {paths[0]} and {paths[1]} define the flow "{name}"', hint="rename one of them")
        return self.load(paths[0])

    def find_named(self, name: str) -> "Document":
        """By `NAMESPACE.ID`, where the id may itself hold dots, or by an id alone if only one flow has it."""
        files = self.scan()
        matches = [file for file in files if file.name == name] or [file for file in files if file.id == name]
        if len({file.name for file in matches}) == 1:
            return self.find(matches[0].namespace, matches[0].id)
        names = [file.name for file in matches or files]
        hint = f"name one of {', '.join(names)}" if matches else did_you_mean(name, names)
        raise FlowNotFound(f'there is no file or flow "{name}" in {self._workspace.root}', hint=hint)

    def _identified(self, path: Path) -> tuple[_Stamp | None, FlowFile | None]:
        stamp, known = _stamp(path), self._files.get(path)
        if known and known[0] == stamp:
            return known
        return stamp, identify_file(path)


class FlowNotFound(FlowdeckError):
    """No saved file defines the flow."""


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
