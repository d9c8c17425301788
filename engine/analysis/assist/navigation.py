"""Going to where something is declared, and renaming it with all its uses."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from engine.analysis.assist.cursor import Cursor, cursor_at
from engine.analysis.names import Names
from engine.analysis.outline import Outline, called_flow
from engine.analysis.reading import reading_of
from engine.analysis.spans import key_edit, key_span, span_in
from engine.errors import FlowdeckError
from engine.expressions import is_template, tree
from engine.model.document import Document, maps_under
from engine.model.nodes import Mapping, Scalar, Sequence
from engine.model.problems import Edit
from engine.model.specs import TaskSpec

if TYPE_CHECKING:
    from engine.workspace import Workspace

NameKind = Literal["task", "input", "variable"]
_KINDS: dict[str, NameKind] = {"outputs": "task", "tasks": "task", "inputs": "input", "vars": "variable"}


class Location(Struct, frozen=True):
    """`path` is None for a place in the same document."""

    path: Path | None
    start: int
    end: int


class Named(Struct, frozen=True):
    """A name that can be changed, and where it stands under the cursor."""

    kind: NameKind
    name: str
    start: int
    end: int


def definition(document: Document, offset: int, workspace: "Workspace | None" = None) -> Location | None:
    """Of a task, an input, a variable, a subflow, an input of a subflow, or a namespace file."""
    if (cursor := cursor_at(document, offset, workspace)) is None:
        return None
    if isinstance(found := cursor.expression_at(offset), tuple):
        read, depth = found
        names = Names(cursor.outline)
        symbols = (names.follow(read.path.name, read.keys[:length]) for length in range(max(depth, 1), 0, -1))
        if place := next((symbol.place for symbol in symbols if symbol and symbol.place), None):
            return Location(None, place.start, place.end)
    if cursor.key == "dependsOn" and (spec := cursor.outline.by_id.get(cursor.node.text)):
        return Location(None, spec.anchor.start, spec.anchor.end)
    return (_in_subflow(cursor, workspace) or _namespace_file(cursor, workspace)) if workspace else None


def _in_subflow(cursor: Cursor, workspace: "Workspace") -> Location | None:
    from engine.analysis.checks.surroundings import saved_flow, saved_flows

    namespace, flow_id = cursor.holder.text("namespace"), cursor.holder.text("flowId")
    called = cursor.owner and called_flow(cursor.owner, cursor.outline.document.flow.namespace)
    named = called or ((namespace, flow_id) if namespace and flow_id else None)
    child = saved_flow(workspace, saved_flows(workspace), named) if named else None
    if child is None or child.root is None:
        return None
    given = Names(Outline(child)).follow("inputs", cursor.keys[1:2]) if cursor.keys[0] == "inputs" else None
    place = (given and given.place) or child.root.entries.get("id", child.root)
    return Location(child.source.path, place.start, place.end)


def _namespace_file(cursor: Cursor, workspace: "Workspace") -> Location | None:
    for name in re.findall(r"[\w./-]*\w\.[A-Za-z]\w*", cursor.node.text[:500]):
        try:
            if (path := workspace.files.path(cursor.outline.document.flow.namespace, name)).is_file():
                return Location(path, 0, 0)
        except (FlowdeckError, OSError):
            continue
    return None


def named_at(document: Document, offset: int) -> Named | None:
    """The task, input or variable that is declared or used at the offset."""
    if document.root is None or (cursor := cursor_at(document, offset)) is None:
        return None
    text, node, names = document.source.text, cursor.node, Names(cursor.outline)
    if isinstance(found := cursor.expression_at(offset), tuple):
        path, keys = found[0].path, found[0].keys
        symbol = names.follow(path.name, keys[:1]) if path.name in _KINDS and keys else None
        return Named(_KINDS[path.name], str(keys[0]), *key_span(text, node, path.steps[0])) if symbol else None
    kind: NameKind | None = None
    if cursor.owner is None and cursor.keys[0] == "variables" and cursor.keys[1:]:
        kind, node = "variable", document.root.entries["variables"].keys[cursor.keys[1]]  # type: ignore[union-attr]
    elif cursor.key == "dependsOn" and node.text in cursor.outline.by_id:
        kind = "task"
    elif isinstance(cursor.owner, TaskSpec) and isinstance(place := cursor.owner.written.entries.get("id"), Scalar):
        kind, node = "task", place
    elif cursor.owner is None and cursor.keys[0] == "inputs":
        entries = maps_under(document.root, "inputs")
        entry = next((each for each in entries if each.start <= node.start <= each.end), cursor.holder)
        if isinstance(place := entry.entries.get("id") or entry.entries.get("name"), Scalar):
            kind, node = "input", place
    name = node.text.partition(".")[0] if kind == "input" else node.text
    return Named(kind, name, *span_in(text, node, 0, len(name))) if kind and name else None


def rename(document: Document, named: Named, new_name: str) -> list[Edit]:
    """The edits that change a name where it is declared and wherever this flow uses it."""
    outline = Outline(document)
    root = next(root for root, kind in _KINDS.items() if kind == named.kind)
    if not re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_-]*", new_name):
        hint = 'start with a letter or digit, and use only letters, digits, "_" and "-"'
        raise FlowdeckError(f'"{new_name}" is not a valid name', hint=hint)
    if new_name != named.name and Names(outline).follow(root, (new_name,)):
        raise FlowdeckError(f'another {named.kind} is already called "{new_name}"')
    edits = {
        Edit(*span_in(outline.text, node, 0, len(named.name)), new_name)
        for node in _mentions(outline, named.kind)
        if node.text == named.name or (named.kind == "input" and node.text.startswith(f"{named.name}."))
    }
    suffixes = [""]
    if named.kind == "task" and (spec := outline.by_id.get(named.name)) and spec.type.endswith(".ForEachItem"):
        suffixes += "_split", "_items", "_merge"
    renamed = {named.name + suffix: new_name + suffix for suffix in suffixes}
    for site in outline.sites:
        if site.reads_other_flow and named.kind != "variable":
            continue
        reading = reading_of(site.node.text, document.compat)
        if reading.error and named.name in site.node.text and is_template(site.node.text):
            line = document.source.position(site.node.start)[0]
            raise FlowdeckError(
                f'the expression on line {line} mentions "{named.name}" and cannot be read', hint="mend it first"
            )
        for read in reading.reads:
            if _KINDS.get(read.path.name) == named.kind and read.keys and (key := str(read.keys[0])):
                step = read.path.steps[0]
                if key in renamed:
                    edits.add(key_edit(outline.text, site.node, step, renamed[key]))
                elif type(step) is tree.Key and re.fullmatch(rf"{re.escape(named.name)}-\d+", key):
                    less = tree.Key(step.start, step.start + len(named.name), named.name)
                    edits.add(key_edit(outline.text, site.node, less, new_name))
    return sorted(edits, key=lambda edit: edit.start)


def _mentions(outline: Outline, kind: NameKind) -> Iterator[Scalar]:
    """The scalars outside expressions that hold a name of this kind."""
    nodes: list[object] = []
    if kind == "task":
        nodes += (spec.written.entries.get("id") for spec in outline.tasks)
        nodes += (need for needs in outline.depends_on.values() for need in needs)
    elif kind == "input":
        for entry in maps_under(outline.root, "inputs"):
            nodes.append(entry.entries.get("id") or entry.entries.get("name"))
            if isinstance(depends := entry.entries.get("dependsOn"), Mapping):
                nodes.append(depends.entries.get("inputs"))
        nodes += (spec.written.entries.get("inputs") for spec in outline.triggers)
    else:
        nodes.append(outline.root.entries.get("variables"))
        nodes += (spec.written.entries.get("variables") for spec in outline.tasks if spec.type.endswith("etVariables"))
    for node in nodes:
        inner = (
            node.keys.values() if isinstance(node, Mapping) else node.items if isinstance(node, Sequence) else [node]
        )
        yield from (each for each in inner if isinstance(each, Scalar))
