"""Where a cursor stands in a flow, also in one that is half typed."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from engine.analysis.checks.lines import fault_lines, lines_of
from engine.analysis.outline import Outline, Site
from engine.analysis.reading import Read, reading_of
from engine.analysis.spans import index_at
from engine.analysis.structure import bare, field_of, inner_shape, is_later, kind_of, models_of
from engine.expressions import tree
from engine.model.document import Document
from engine.model.flow import Flow, PluginDefault
from engine.model.models import Field, ModelShape, model_shape
from engine.model.nodes import Mapping, Node, Scalar, Sequence
from engine.model.options import TaskOptions
from engine.model.problems import Source
from engine.model.shapes import Shape
from engine.model.specs import Spec
from engine.plugins.aliases import current_name
from engine.plugins.registry import find_type, type_names

if TYPE_CHECKING:
    from engine.workspace import Workspace

_MOST_BLANKED = 20
_MOST_DEFAULTED_TYPES = 60


class Cursor(Struct):
    """The scalar under the cursor, and what surrounds it.

    `holder` is the nearest map, with its shape and models; `key` and `field` are those of its entry that holds or
    is the scalar. `shape` is what the scalar, or the value under that key, should be.
    """

    outline: Outline
    node: Scalar
    is_key: bool
    key: str
    shape: Shape | None
    field: Field | None
    holder: Mapping
    holder_shape: Shape | None
    models: list[ModelShape]
    site: Site
    keys: tuple[str, ...]  # from the task or trigger, or else from the flow, down to the scalar

    @property
    def owner(self) -> Spec | None:
        return self.site.owner

    @property
    def is_default(self) -> bool:
        """Whether the map is an entry of pluginDefaults."""
        return any(model.model is PluginDefault for model in self.models)

    def expression_at(self, offset: int) -> tuple[Read, int] | tree.Invocation | None:
        """The call whose name is at the offset, or the path with the number of its steps up to there."""
        index = index_at(self.outline.text, self.node, offset)
        reading = reading_of(self.node.text, self.outline.document.compat)
        for call in reading.calls:
            if call.name_start <= index <= call.name_start + len(call.name):
                return call
        for read in reversed(reading.reads):
            if read.path.start <= index <= read.path.end:
                return read, sum(step.start <= index for step in read.path.steps)
        return None


def load(source: Source, workspace: "Workspace | None") -> Document:
    return workspace.load(source) if workspace else Document(source)


def cursor_at(document: Document, offset: int, workspace: "Workspace | None" = None) -> Cursor | None:
    if document.root is None:
        document = load(Source(salvaged(document.source.text), document.source.path), workspace)
    return find_cursor(Outline(document), lambda node: node.start <= offset <= node.end)


def find_cursor(outline: Outline, holds: Callable[[Node], bool]) -> Cursor | None:
    """Follow the nodes for which `holds` is true, down to a scalar."""
    node: Node = outline.root
    shape: Shape | None = model_shape(Flow, False)
    cursor: Cursor | None = None
    owner: Spec | None = None
    keys: tuple[str, ...] = ()
    later = False
    while not isinstance(node, Scalar):
        if isinstance(node, Sequence):
            item = next(filter(holds, node.items), None)
            if item is None:
                return None
            node, shape = item, inner_shape(shape, node)
            continue
        if spec := outline.by_node.get(id(node)):
            owner, keys, later, shape = spec, (), False, type(spec).own_shape(False)  # type: ignore[attr-defined]
        key = next((key for key, child in node.entries.items() if holds(node.keys[key]) or holds(child)), None)
        if key is None:
            return None
        models = models_of(shape, node)
        if cursor and cursor.is_default and cursor.key == "values":
            models = _defaulted_models(cursor.holder)
        field, place, keys = field_of(models, key), node.keys[key], (*keys, key)
        inner = field.shape if field else inner_shape(shape, node)
        later |= inner is None or (owner is not None and is_later(inner))
        site = Site(place, owner, keys[0], later)
        cursor = Cursor(outline, place, holds(place), key, inner, field, node, bare(shape, node), models, site, keys)
        node, shape = place if cursor.is_key else node.entries[key], inner
    if cursor:
        cursor.node = cursor.site.node = node
        cursor.shape = shape
    return cursor


def _defaulted_models(entry: Mapping) -> list[ModelShape]:
    """The types that an entry of pluginDefaults gives values to."""
    prefix = current_name(entry.text("type") or "?")
    names = [name for name in type_names() if name.startswith(prefix)][:_MOST_DEFAULTED_TYPES]
    kinds = [kind] if (kind := kind_of(entry)) else filter(None, map(find_type, names))
    return [*map(model_shape, kinds), model_shape(TaskOptions, False)]


def salvaged(text: str, keep: int | None = None) -> str:
    """The text with what is not YAML blanked out, so that every offset stays. The line `keep` is spared."""
    lines = text.split("\n")
    is_broken = bool(fault_lines(text))
    for number, line in enumerate(lines_of(text)):
        # Braces read as a map, and an open quote takes in the lines after it, so no parser points at them.
        is_open = is_broken and line.value[:1] in ("'", '"') and line.value.count(line.value[0]) == 1
        if number != keep and not line.block and (line.key or line.dashes) and (is_open or line.value.startswith("{{")):
            lines[number] = line.text[: line.value_start - line.start].ljust(len(line.text))
    for _ in range(_MOST_BLANKED):
        if not (faults := fault_lines("\n".join(lines))):
            break
        nearby = (number for fault in faults for number in range(min(fault, len(lines) - 1), -1, -1))
        if (faulty := next((number for number in nearby if number != keep and lines[number].strip()), None)) is None:
            break
        lines[faulty] = " " * len(lines[faulty])
    return "\n".join(lines)
