"""The places that name a flow: Subflow and ForEachItem tasks, Flow triggers and their conditions, and flow tests."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from engine.analysis.fixing import apply_edits
from engine.errors import FlowdeckError
from engine.model.nodes import Mapping, Node, Scalar, Sequence
from engine.model.problems import Edit, Source
from engine.workspace import Workspace
from engine.workspace.flows import FlowFile


def callers_of(flow: FlowFile, new: FlowFile, workspace: Workspace, opened: dict[Path, str]) -> list[Path]:
    """The files that must change for `flow` to take the name of `new`. An `opened` text stands for its file."""
    found = []
    saved = (file.path for file in (*workspace.flows.scan(), *workspace.flows.scan(tests=True)))
    for path in dict.fromkeys((*saved, *opened)):
        with suppress(FlowdeckError):
            text = opened[path] if path in opened else Source.read(path).text
            if redirected(text, flow, new, workspace) != text:
                found.append(path)
    return found


def redirected(text: str, flow: FlowFile, new: FlowFile, workspace: Workspace) -> str:
    """A text that names `new` wherever it named `flow`. A name that an expression works out is left as it is."""
    root = workspace.load(Source(text)).root if flow.id in text else None
    if not isinstance(root, Mapping):
        return text
    edits = set()
    for mapping in _mappings(root):
        written = mapping.text("namespace") or ""
        namespace = root.text("namespace") if "".join(written.split()) == "{{flow.namespace}}" else written
        if (namespace, mapping.text("flowId")) == (flow.namespace, flow.id):
            for key, before, after in (("namespace", flow.namespace, new.namespace), ("flowId", flow.id, new.id)):
                if before != after and isinstance(node := mapping.entries[key], Scalar):
                    edits.add(_replacing(node, after, text))
    return apply_edits(text, filter(None, edits))


def _replacing(node: Scalar, name: str, text: str) -> Edit | None:
    start = text.rfind(node.text, node.start, node.end)
    return None if start < 0 else Edit(start, start + len(node.text), name)


def _mappings(node: Node) -> Iterator[Mapping]:
    if isinstance(node, Mapping):
        yield node
        for child in node.entries.values():
            yield from _mappings(child)
    elif isinstance(node, Sequence):
        for item in node.items:
            yield from _mappings(item)
