"""The flows whose triggers count: those that are saved, or the last good revision of one that has turned invalid."""

from pathlib import Path

from msgspec import Struct

from engine.errors import FlowdeckError
from engine.execution.engine import Engine
from engine.model.document import Document


class LastGood(Struct):
    namespace: str
    flow_id: str
    revision: int


class Served(Struct):
    """With a `problem`, the file cannot be used, and `document` is the last good revision, or else the invalid text."""

    path: Path
    document: Document
    problem: str | None = None


class Catalogue:
    """`flows` has only those with triggers, by namespace and id. It is replaced whole, so any thread may read it."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._workspace = engine, engine.workspace
        self.flows: dict[tuple[str, str], Served] = {}
        self._last_good: dict[Path, LastGood] | None = None
        self._stand_ins: dict[tuple[str, str, int], Document] = {}

    def refresh(self) -> bool:
        """Look at the disk, and tell whether anything has changed. It writes nothing."""
        last_good = self._known()
        paths = [file.path for file in self._workspace.flows.scan()]
        # A file that no longer looks like a flow at all, as in the middle of a save, is invalid rather than gone.
        paths += [path for path in last_good.keys() - paths if path.exists()]
        flows: dict[tuple[str, str], Served] = {}
        for path in sorted(paths, key=lambda path: path not in last_good):
            if served := self._read(path, last_good.get(path)):
                name = served.document.flow.namespace, served.document.flow.id
                if first := flows.get(name):
                    first.problem = first.problem or f"{path} defines the same flow, and is passed over"
                else:
                    flows[name] = served
        if has_changed := flows != self.flows:
            self.flows = flows
        return has_changed

    def is_stale(self, served: Served) -> bool:
        """Whether this one file has changed, which is much quicker to tell than a refresh."""
        try:
            document = self._workspace.flows.load(served.path)
        except FlowdeckError:
            return not served.problem
        return document is not served.document and not (served.problem and document.errors)

    def remember(self) -> None:
        """Store the revision of each good flow, so that it can stand in even after a restart."""
        store, known = self._workspace.store, self._known()
        shelf = store.shelf("last good", LastGood)
        with store.database.transaction(sync=False):
            current = {
                served.path: LastGood(*name, self._engine.revision_of(served.document))
                for name, served in self.flows.items()
                if not served.document.errors
            }
            for path in known.keys() - current.keys():
                shelf.delete(str(path.relative_to(self._workspace.root)))
            for path, good in current.items():
                if known.get(path) != good:
                    shelf.put(str(path.relative_to(self._workspace.root)), good)
        self._last_good = current

    def forget(self) -> None:
        """Read again what another process has remembered."""
        self._last_good = None

    def _known(self) -> dict[Path, LastGood]:
        if self._last_good is None:
            stored = self._workspace.store.shelf("last good", LastGood).items() if self._workspace.has_store else {}
            self._last_good = {self._workspace.root / name: good for name, good in stored.items()}
        return self._last_good

    def _read(self, path: Path, good: LastGood | None) -> Served | None:
        try:
            document = self._workspace.flows.load(path)
        except FlowdeckError as error:
            return self._stand_in(path, good, str(error)) if good else None
        if not (errors := document.errors):
            return Served(path, document) if document.flow.triggers else None
        problem = f"{document.place(errors[0].start)}: {errors[0].message}"
        if good:
            return self._stand_in(path, good, problem)
        return Served(path, document, problem) if "triggers" in document.source.text else None

    def _stand_in(self, path: Path, good: LastGood, problem: str) -> Served:
        name = good.namespace, good.flow_id, good.revision
        if name not in self._stand_ins:
            self._stand_ins[name] = self._engine.find_flow(*name)
        return Served(path, self._stand_ins[name], f"{problem}; revision {good.revision} stays in force")
