"""A flow's shape as rows in tree order: triggers, tasks, and the branches that hold them."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from msgspec import Struct

from engine.analysis.outline import Outline, called_flow, layout_of
from engine.analysis.reading import reading_of
from engine.expressions import tree
from engine.model.document import Document
from engine.model.nodes import Mapping, Node, scalars_in
from engine.model.specs import Spec, TaskSpec

_SECTIONS = ("tasks", "errors", "finally", "listeners", "afterExecution")
_DATA_ROOTS = ("inputs", "vars", "outputs", "trigger")


class Row(Struct):
    """A task, a trigger, or a branch such as `then`, a case or `errors`. `start` and `end` are offsets in the text.

    `layout` is how its children relate. `after` has its Dag edges, and `subflow` the namespace and id that it calls.
    `reads` has what flows into it, such as `inputs.day`, `outputs.fetch.uri` or `kv(cursor)`, and `sources` the ids
    of the tasks among those. `gives` has its outputs that are read, and `read_by` the ids of their readers, where
    "outputs" stands for the flow's own.
    """

    depth: int
    kind: Literal["task", "trigger", "branch"]
    label: str
    start: int
    end: int
    type: str = ""
    note: str = ""
    layout: str | None = None
    after: list[str] = []
    subflow: tuple[str, str] | None = None
    is_disabled: bool = False
    is_supported: bool = True
    reads: list[str] = []
    sources: list[str] = []
    gives: list[str] = []
    read_by: list[str] = []

    @property
    def short_type(self) -> str:
        return self.type.rpartition(".")[2]


def topology(document: Document) -> list[Row] | None:
    """None if the text is not YAML, so that a caller can keep the last good shape."""
    if document.root is None:
        return None
    outline = Outline(document)
    rows = {spec: _row(outline, spec) for spec in (*outline.triggers, *outline.tasks)}
    _add_data(outline, rows)
    shape: list[Row] = []
    if outline.triggers:
        shape += [_branch(0, "triggers", outline.root, ("triggers",)), *(rows[spec] for spec in outline.triggers)]
    return [*shape, *_children(outline, None, rows, 0)]


def _children(outline: Outline, parent: TaskSpec | None, rows: dict[Spec, Row], depth: int) -> Iterator[Row]:
    def stage(spec: TaskSpec) -> int:
        return _SECTIONS.index(spec.slot[0]) if spec.slot and spec.slot[0] in _SECTIONS else 0

    for slot, specs in groupby(sorted(outline.children.get(parent, ()), key=stage), key=lambda spec: spec.slot):
        is_branch = slot[:1] != ("tasks",)
        if is_branch:
            label = f"case {slot[1]}" if slot[0] == "cases" and slot[1:] else slot[0]
            yield _branch(depth, label, parent.written if parent else outline.root, slot)
        for spec in specs:
            rows[spec].depth = depth + is_branch
            yield rows[spec]
            yield from _children(outline, spec, rows, depth + is_branch + 1)


def _branch(depth: int, label: str, holder: Mapping, slot: tuple[str, ...]) -> Row:
    node: Node = holder
    start = holder.start
    for key in slot:
        if isinstance(node, Mapping) and key in node.entries:
            start, node = node.keys[key].start, node.entries[key]
    return Row(depth, "branch", label, start, node.end, layout="sequence")


def _row(outline: Outline, spec: Spec) -> Row:
    is_task = isinstance(spec, TaskSpec)
    row = Row(1, "task" if is_task else "trigger", spec.id, spec.written.start, spec.written.end, spec.type)
    row.is_disabled, row.is_supported = spec.options.disabled, spec.kind is not None
    row.subflow = called_flow(spec, outline.document.flow.namespace)
    if isinstance(spec, TaskSpec):
        row.layout = layout_of(spec) if spec in outline.children else None
        row.after = [need.text for need in outline.depends_on.get(spec.id, ())]
    notes = (
        row.after and f"after {', '.join(row.after)}",
        row.subflow and f"calls {'.'.join(row.subflow)}",
        not is_task and (spec.node.text("cron") or spec.node.text("interval")),
        row.is_disabled and "disabled",
        not row.is_supported and "unsupported",
    )
    row.note = "; ".join(str(note) for note in notes if note)
    return row


def _add_data(outline: Outline, rows: dict[Spec, Row]) -> None:
    compat = outline.document.compat
    in_variables: dict[str, list[str]] = {}
    if isinstance(variables := outline.root.entries.get("variables"), Mapping):
        in_variables = {name: [each.text for each in scalars_in(node)] for name, node in variables.entries.items()}
    for site in outline.sites:
        if site.owner is None and site.key != "outputs":
            continue
        reader = rows[site.owner] if site.owner else Row(0, "branch", "outputs", 0, 0)
        texts, seen = [site.node.text], set()
        for text in texts:  # it grows by the variables that are read, through which data flows too
            reading = reading_of(text, compat)
            reader.reads += filter(None, map(_stored_value, reading.calls))
            for read in (read for read in reading.reads if read.path.name in _DATA_ROOTS and read.keys):
                name, keys = read.path.name, [key for key in read.keys if isinstance(key, str)]
                reader.reads.append(".".join([name, *keys[: 2 if name == "outputs" else 1]]))
                if name == "vars" and keys and keys[0] not in seen:
                    seen.add(keys[0])
                    texts += in_variables.get(keys[0], ())
                elif name == "outputs" and (source := outline.by_id.get(str(read.keys[0]))):
                    reader.sources.append(source.id)
                    rows[source].read_by.append(reader.label)
                    rows[source].gives += keys[1:2]
    for row in rows.values():
        for names in (row.reads, row.sources, row.gives, row.read_by):
            names[:] = dict.fromkeys(names)


def _stored_value(call: tree.Invocation) -> str | None:
    if type(call) is tree.Call and call.name in ("kv", "secret") and call.arguments:
        key = call.arguments[0].value
        return f"{call.name}({key.value})" if isinstance(key, tree.Literal) else None
    return None
