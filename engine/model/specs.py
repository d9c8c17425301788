"""Tasks and triggers as a flow writes them: a type, the common options, and properties still to be rendered."""

from collections.abc import Iterator
from typing import Any, ClassVar

from msgspec import structs

from engine.errors import FlowdeckError
from engine.model.base import Later
from engine.model.models import ModelShape, model_shape
from engine.model.nodes import NOWHERE, Mapping, Node, Scalar, scalars_in
from engine.model.options import CommonOptions, TaskOptions, TriggerOptions
from engine.model.pending import BROKEN, Mismatch, Pending, PendingModel
from engine.model.plugin import FlowableBase, Plugin, Task, Trigger
from engine.model.problems import Problem
from engine.model.reader import Reader, anchor_of, replacement
from engine.model.shapes import Shape
from engine.model.yaml import parse_yaml
from engine.plugins.aliases import current_name
from engine.plugins.registry import find_type


class Spec:
    """`kind` is None if flowdeck lacks the type. `node` has the plugin defaults merged in; `written` does not."""

    __slots__ = ("gaps", "id", "kind", "node", "options", "plugins", "properties", "written")

    noun: ClassVar[str]
    options: CommonOptions

    def __init__(self, node: Mapping) -> None:
        self.id: str = node.text("id") or ""
        self.written = self.node = node
        self.kind: type[Plugin] | None = None
        self.properties: Any = BROKEN
        self.plugins: list[type[Plugin]] = []  # its own type, and those nested in it, such as its runner
        self.gaps: list[Problem] = []  # what it asks for that flowdeck lacks

    @property
    def type(self) -> str:
        return self.options.type

    @property
    def anchor(self) -> Node:
        return anchor_of(self.written)

    def constant(self, name: str) -> Any:
        """A property's value if it holds no expression, else None. `name` is the field's name in Python."""
        if isinstance(self.properties, PendingModel) and self.kind:
            default = next(field.default for field in model_shape(self.kind).fields.values() if field.name == name)
            value = self.properties.fields.get(name, default)
        else:
            value = None if self.properties is BROKEN else getattr(self.properties, name)
        value = value.value if isinstance(value, Later) else value
        return None if isinstance(value, Pending) else value


class TaskSpec(Spec):
    """`slot` is the path of keys under which its parent holds it, such as ("then",) or ("cases", "FIRST")."""

    __slots__ = ("children", "parent", "slot")

    noun = "task"
    options: TaskOptions

    def __init__(self, node: Mapping) -> None:
        super().__init__(node)
        self.parent: TaskSpec | None = None
        self.slot: tuple[str, ...] = ()
        self.children: list[TaskSpec] = []

    @property
    def is_flowable(self) -> bool:
        return self.kind is not None and issubclass(self.kind, FlowableBase)

    def ancestors(self) -> Iterator["TaskSpec"]:
        """Nearest first."""
        spec = self.parent
        while spec:
            yield spec
            spec = spec.parent

    @classmethod
    def own_shape(cls, rendered: bool) -> Shape:
        return SpecShape(cls, TaskOptions, (Task, FlowableBase), cls.noun)


class TriggerSpec(Spec):
    __slots__ = ()

    noun = "trigger"
    options: TriggerOptions

    @classmethod
    def own_shape(cls, rendered: bool) -> Shape:
        return SpecShape(cls, TriggerOptions, (Trigger,), cls.noun)


class PluginShape(Shape):
    """Any type of one family, such as the task runners."""

    name = "a map with a type"
    takes = (Mapping,)

    def __init__(self, family: type[Plugin], rendered: bool) -> None:
        super().__init__(rendered)
        self.families = (family,)
        self.noun = family.__name__

    def read_collection(self, node: Node, reader: Reader) -> Any:
        if not isinstance(node, Mapping):
            return reader.reject(node, self.mismatch(node))
        if node.text("type") is None:
            return reader.reject_model(node, Mismatch('"type" is missing'))
        if (kind := _find_kind(node, self.families, self.noun, reader)) is None:
            return BROKEN
        shape = model_shape(kind)
        return shape.read(_with_defaults(node, reader, shape), reader)

    def convert(self, value: Any) -> Any:
        entries = self._parsed(value, dict)
        kind = find_type(str(entries.get("type")))
        if kind is None or not issubclass(kind, self.families):
            raise Mismatch(f'flowdeck has no {self.noun} of the type "{entries.get("type")}"')
        return model_shape(kind).convert(entries)


class SpecShape(Shape):
    """A task or a trigger: one map that holds both the common options and its type's own properties."""

    takes = (Mapping,)

    def __init__(
        self, spec: type[Spec], options: type[CommonOptions], families: tuple[type[Plugin], ...], noun: str
    ) -> None:
        super().__init__(rendered=False)
        self.spec, self.families, self.noun = spec, families, noun
        self.options = model_shape(options, False)
        self.name = f"a {noun}, with an id and a type"

    def read_collection(self, node: Node, reader: Reader) -> Any:
        if not isinstance(node, Mapping):
            return reader.reject(node, self.mismatch(node))
        spec = self.spec(node)
        if isinstance(spec, TaskSpec):
            spec.slot = tuple(reader.path)
            reader.tasks.append(spec)
            if isinstance(reader.owner, TaskSpec):
                spec.parent = reader.owner
                reader.owner.children.append(spec)
        outer = reader.owner, reader.path
        reader.owner, reader.path = spec, []
        self._fill(spec, reader)
        reader.owner, reader.path = outer
        return spec

    def _fill(self, spec: Spec, reader: Reader) -> None:
        spec.kind = _find_kind(spec.written, self.families, self.noun, reader)
        shape = model_shape(spec.kind) if spec.kind else None
        node = spec.node = _with_defaults(spec.written, reader, self.options, shape)
        spellings = self.options.spellings
        common = {key: value for key, value in node.entries.items() if key in spellings}
        values = self.options.read_fields(Mapping(common, node.keys, node.start, node.end), reader)
        usable = {name: value for name, value in values.items() if value is not BROKEN}
        spec.options = self.options.build({"id": spec.id, "type": ""} | usable)
        if shape:
            values = shape.read_fields(node, reader, beside=self.options)
            spec.properties = shape.assemble(values, node, reader)

    def convert(self, value: Any) -> Any:
        raise self.mismatch(value, f"a {self.noun} cannot come from text or from an expression")


def derived_task(spec: TaskSpec, task_id: str, properties: Plugin) -> TaskSpec:
    """A child that a flowable makes up, and that the flow's text doesn't hold."""
    child = TaskSpec(spec.written)
    child.id, child.parent, child.kind, child.properties = task_id, spec, type(properties), properties
    child.options = structs.replace(TaskOptions(id=task_id, type=spec.type), log_level=spec.options.log_level)
    return child


def read_task(text: str, task_id: str, compat: str) -> TaskSpec:
    """A task that stands outside any flow's text, and so may lack an id. Raises the first error in it."""
    reader = Reader(compat=compat)
    node = parse_yaml(text, reader.problems.append) or Scalar("", "", 0, 0)
    if isinstance(node, Mapping) and "id" not in node.entries:
        node.keys["id"], node.entries["id"] = Scalar("id", "", 0, 0), Scalar(task_id, "", 0, 0)
    spec = TaskSpec.own_shape(False).read(node, reader)
    for problem in reader.problems:
        if problem.severity == "error" or problem.is_gap:
            raise FlowdeckError(problem.message, hint=problem.hint)
    for scalar in scalars_in(node):
        scalar.start = NOWHERE  # or a failure would name a line of the flow
    assert isinstance(spec, TaskSpec)
    return spec


def _with_defaults(node: Mapping, reader: Reader, *shapes: ModelShape | None) -> Mapping:
    def canonical_key(key: str) -> str | None:
        for shape in filter(None, shapes):
            if key in shape.spellings:
                return shape.spellings[key].key
            if key in shape.unsupported:
                return key
        return None

    return reader.defaults.apply(node, node.text("type") or "", canonical_key)


def _find_kind(node: Mapping, families: tuple[type[Plugin], ...], noun: str, reader: Reader) -> type[Plugin] | None:
    place = node.entries.get("type")
    if not isinstance(place, Scalar) or place.is_null:
        return None
    kind = find_type(place.text)
    if kind is None:
        from engine.model.unknown_types import report_unknown_type

        report_unknown_type(place, reader)
        return None
    if not issubclass(kind, families):
        reader.report("error", "unknown-type", f'"{place.text}" is not a {noun}, so it cannot stand here', place)
        return None
    if (current := current_name(place.text)) != place.text:
        fix = replacement(place, current, safe=reader.defaults.match_alike(place.text, current))
        reader.report("hint", "old-spelling", f'"{place.text}" is now called "{current}"', place, fix=fix)
    if reader.owner:
        reader.owner.plugins.append(kind)
    return kind
