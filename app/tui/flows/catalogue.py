"""What the workspace holds, found off the interface's thread so that a huge folder holds nothing up."""

import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from app.tui.flows.documents import Document
from engine.errors import FlowdeckError
from engine.model.problems import Source
from engine.workspace import Workspace
from engine.workspace.flows import FlowFile, identify, yaml_files
from widgets.flow_list import Entry

MOST_FILES = 2000
"""How many of a namespace's files are listed."""
_GLANCE = 40
_BY_NAME = attrgetter("namespace", "id")


class Catalogue(NamedTuple):
    """The saved flows, the flow tests and the namespace files, and how long it took to find them."""

    flows: list[FlowFile]
    tests: list[FlowFile]
    files: list[Path]
    cost: float

    @classmethod
    def at_a_glance(cls, workspace: Workspace) -> "Catalogue":
        """The flows among the first few files: all of a small workspace, and enough of a large one to begin."""
        flows = []
        for path in islice(yaml_files(workspace.root), _GLANCE):
            with suppress(FlowdeckError):
                if (flow := identify(path, Source.read(path).text)) and not flow.is_test:
                    flows.append(flow)
        return cls(sorted(flows, key=_BY_NAME), [], [], 0)

    @classmethod
    def of_everything(cls, workspace: Workspace) -> "Catalogue":
        started = time.thread_time()
        flows, tests = workspace.flows.scan(), workspace.flows.scan(tests=True)
        listed = {file.path for file in (*flows, *tests)}
        files: list[Path] = []
        try:
            namespaces = {file.namespace for file in flows} or {""}
            folders = {workspace.files.folder(namespace): namespace for namespace in namespaces}
            for folder, namespace in sorted(folders.items()):
                paths = (folder / name for name in workspace.files.names(namespace) if not name.startswith("."))
                files += sorted(islice((path for path in paths if path not in listed), MOST_FILES))
        except FlowdeckError:
            files = []  # The settings are broken, which the Problems tab reports.
        return cls(flows, tests, files, time.thread_time() - started)

    def with_new(self, documents: Iterable[Document]) -> "Catalogue":
        """With the open files that it lacks: those never saved, and those from outside the workspace."""
        flows, files = list(self.flows), list(self.files)
        known = {*files, *(file.path for file in (*self.flows, *self.tests))}
        for document in documents:
            if document.path not in known:
                if (flow := flow_of(document)) is None:
                    files.append(document.path)
                else:
                    flows.append(flow)
        return self._replace(flows=sorted(flows, key=_BY_NAME), files=files)

    def without_missing(self, path: Path) -> "Catalogue":
        """Ahead of the next scan, without a file that may just have been removed."""
        if path.exists():
            return self
        flows, tests = ([file for file in files if file.path != path] for files in (self.flows, self.tests))
        return self._replace(flows=flows, tests=tests, files=[file for file in self.files if file != path])

    def entries(self, root: Path) -> list[Entry]:
        entries = []
        for namespace, flows in groupby(self.flows, lambda file: file.namespace):
            entries.append(Entry(namespace or "(no namespace)"))
            entries += (Entry(flow.id or flow.path.name, flow.path, (flow.namespace, flow.id)) for flow in flows)
        if self.tests:
            entries += [Entry(""), Entry("Tests"), *(Entry(test.path.stem, test.path) for test in self.tests)]
        if self.files:
            prefix = f"{root}/"
            entries += [Entry("")] * bool(entries)
            entries += [Entry("Files"), *(Entry(str(path).removeprefix(prefix), path) for path in self.files)]
        return entries


def flow_of(document: Document) -> FlowFile | None:
    """The flow that a document's text now defines, however broken it is."""
    found = identify(document.path, document.text) if document.is_yaml else None
    return None if found is None or found.is_test else found
