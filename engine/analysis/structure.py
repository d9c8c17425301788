"""Following a flow's nodes and their shapes side by side, to tell what may stand at any place."""

from engine.model.models import Field, ModelShape, TaggedShape, model_shape
from engine.model.nodes import Mapping, Node
from engine.model.plugin import Plugin
from engine.model.shapes import AnyShape, LaterShape, ListShape, MapShape, Shape, UnionShape, WrappedShape
from engine.model.specs import PluginShape, SpecShape
from engine.plugins.registry import find_type


def bare(shape: Shape | None, node: Node | None = None) -> Shape | None:
    """A shape without its wrappers. Of a union, the member that takes this kind of node."""
    while isinstance(shape, WrappedShape):
        shape = shape.inner
    if isinstance(shape, UnionShape) and node is not None:
        return bare(next((member for member in shape.members if type(node) in member.takes), None), node)
    return shape


def is_later(shape: Shape | None) -> bool:
    while isinstance(shape, WrappedShape):
        if isinstance(shape, LaterShape):
            return True
        shape = shape.inner
    return False


def kind_of(node: Mapping) -> type[Plugin] | None:
    return find_type(node.text("type") or "")


def models_of(shape: Shape | None, node: Mapping) -> list[ModelShape]:
    """The models whose properties this map holds. A task has two: the common options, and its type's own."""
    shape = bare(shape, node)
    if isinstance(shape, ModelShape):
        return [shape]
    if isinstance(shape, TaggedShape):
        written = (node.text("type") or "").casefold()
        return [member for tag, member in shape.members.items() if tag.casefold() == written]
    if isinstance(shape, SpecShape | PluginShape):
        own = [model_shape(kind)] if (kind := kind_of(node)) else []
        return [shape.options, *own] if isinstance(shape, SpecShape) else own
    return []


def field_of(models: list[ModelShape], key: str) -> Field | None:
    for model in models:
        if field := model.spellings.get(key):
            return field
    return None


def inner_shape(shape: Shape | None, node: Node) -> Shape | None:
    """The shape of a list's items or of a free map's values."""
    shape = bare(shape, node)
    if isinstance(shape, ListShape):
        return shape.item
    if isinstance(shape, MapShape):
        return shape.value
    return shape if isinstance(shape, AnyShape) else None
