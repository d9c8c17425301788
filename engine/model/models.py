"""The shapes of models, and the shape of any annotation."""

from datetime import timedelta
from enum import Enum
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import Struct, structs

from engine.errors import FlowdeckError, did_you_mean
from engine.model.base import CREDENTIAL, SAVED_WITHOUT, VERBATIM, Between, Checked, Code, Formerly, Lacking, Later
from engine.model.nodes import Mapping, Node, Scalar
from engine.model.pending import BROKEN, Absent, Mismatch, Pending, PendingModel, Template
from engine.model.shapes import (
    SCALARS,
    AnyShape,
    CheckedShape,
    ChoiceShape,
    JsonTextShape,
    LackingShape,
    LaterShape,
    ListShape,
    MapShape,
    OptionalShape,
    ScalarShape,
    Shape,
    TextShape,
    UnionShape,
)

if TYPE_CHECKING:
    from engine.model.reader import Reader


class Field:
    """One property: `key` in YAML, `name` in Python."""

    def __init__(self, info: structs.FieldInfo, rendered: bool) -> None:
        self.name, self.key, self.required = info.name, info.encode_name, info.required
        self._info, self._rendered = info, rendered
        notes = _notes_on(info.type)
        self.doc: str = next((note for note in notes if isinstance(note, str)), "")
        self.credential = CREDENTIAL in notes
        self.is_saved_without = SAVED_WITHOUT in notes
        self.former_names = {note.name: note for note in notes if isinstance(note, Formerly)}
        self.language = next((note.language for note in notes if isinstance(note, Code)), None)

    @cached_property
    def shape(self) -> Shape:
        return shape_of(self._info.type, self._rendered, whole=True)

    @property
    def may_render_empty(self) -> bool:
        """Whether Kestra reads empty text as no value: for an optional number, duration or boolean."""
        shape = self.shape.inner if isinstance(self.shape, CheckedShape) else self.shape
        is_amount = isinstance(shape, ScalarShape) and shape.kind in (int, float, bool, timedelta)
        return is_amount and self._info.default is None

    @property
    def default(self) -> Any:
        """None if there is none."""
        if self.required:
            return None
        return self._info.default_factory() if callable(self._info.default_factory) else self._info.default


class ModelShape(Shape):
    name = "a map"
    takes = (Mapping,)

    def __init__(self, model: type[Struct], rendered: bool) -> None:
        super().__init__(rendered)
        self.model = model
        self.tag = str(model.__struct_config__.tag or "")

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {info.encode_name: Field(info, self.rendered) for info in structs.fields(self.model)}

    @cached_property
    def spellings(self) -> dict[str, Field]:
        """The fields under their current and former names."""
        return {name: field for field in self.fields.values() for name in field.former_names} | self.fields

    @cached_property
    def required(self) -> list[Field]:
        return [field for field in self.fields.values() if field.required]

    @cached_property
    def unsupported(self) -> frozenset[str]:
        return frozenset(key for base in self.model.__mro__ for key in vars(base).get("unsupported", ()))

    @cached_property
    def obsolete(self) -> dict[str, str]:
        return {key: why for base in self.model.__mro__ for key, why in vars(base).get("obsolete", {}).items()}

    def read_collection(self, node: Node, reader: "Reader") -> Any:
        if not isinstance(node, Mapping):
            return reader.reject(node, self.mismatch(node))
        return self.assemble(self.read_fields(node, reader), node, reader)

    def read_fields(self, node: Mapping, reader: "Reader", beside: "ModelShape | None" = None) -> dict[str, Any]:
        """The fields that could be read, by Python name. The keys of `beside` are passed over."""
        values: dict[str, Any] = {}
        spellings = self.spellings
        for key, child in node.entries.items():
            field = spellings.get(key)
            if field is None:
                if not (key == "type" and self.tag) and not (beside and key in beside.spellings):
                    reader.report_unknown_key(node.keys[key], self, beside)
            elif type(child) is not Scalar or not child.is_null:
                if key != field.key:
                    reader.report_former_name(node, key, field)
                values[field.name] = value = reader.read_field(field, child)
                if type(value) is Template and field.may_render_empty:
                    value.shape = OptionalShape(value.shape)
        for field in self.required:
            if field.name not in values:
                reader.report_missing(field, node)
                if field.is_saved_without:
                    values[field.name] = Absent(field.key)
        return values

    def assemble(self, values: dict[str, Any], node: Mapping, reader: "Reader") -> Any:
        """The model, or a pending one. It does without broken optional fields, so that the editor sees the rest."""
        is_pending = False
        for name, value in list(values.items()):
            if value is BROKEN:
                del values[name]
            elif isinstance(value, Pending):
                is_pending = True
        for field in self.required:
            if field.name not in values:
                return BROKEN
        if is_pending:
            return PendingModel(self.build, values)
        try:
            return self.build(values)
        except Mismatch as mismatch:
            return reader.reject_model(node, mismatch)

    def build(self, values: dict[str, Any]) -> Any:
        try:
            return self.model(**values)
        except FlowdeckError as error:
            raise Mismatch(error.message, hint=error.hint) from None
        except ValueError as error:
            raise Mismatch(str(error)) from None

    def convert(self, value: Any) -> Any:
        values = {}
        for key, item in self._parsed(value, dict).items():
            if field := self.spellings.get(key):
                try:
                    if item is not None:
                        values[field.name] = field.shape.convert(item)
                except Mismatch as mismatch:
                    raise Mismatch(f'"{key}": {mismatch.message}', hint=mismatch.hint) from None
            elif key in self.unsupported:
                raise Mismatch(f'flowdeck does not support the property "{key}"')
            elif not (key == "type" and self.tag) and key not in self.obsolete:
                raise Mismatch(f'there is no property "{key}"', hint=did_you_mean(key, self.fields))
        if missing := [field.key for field in self.required if field.name not in values]:
            raise Mismatch(f'"{missing[0]}" is missing')
        return self.build(values)


class TaggedShape(Shape):
    """One of a few models, told apart by `type`."""

    name = "a map"
    takes = (Mapping,)

    def __init__(self, members: list[ModelShape], rendered: bool) -> None:
        super().__init__(rendered)
        self.members = {member.tag: member for member in members}
        self.tags = ChoiceShape(self.members, rendered=False)

    def read_collection(self, node: Node, reader: "Reader") -> Any:
        if not isinstance(node, Mapping):
            return reader.reject(node, self.mismatch(node))
        if node.text("type") is None:
            return reader.reject_model(node, Mismatch('"type" is missing', hint=f"add {self.tags.name}"))
        reader.path.append("type")
        member = self.tags.read(node.entries["type"], reader)
        reader.path.pop()
        return BROKEN if member is BROKEN else member.read(node, reader)

    def convert(self, value: Any) -> Any:
        entries = self._parsed(value, dict)
        return self.tags.convert(entries.get("type")).convert(entries)


@cache
def model_shape(model: type[Struct], rendered: bool = True) -> ModelShape:
    return ModelShape(model, rendered)


def shape_of(annotation: Any, rendered: bool = True, *, whole: bool = False) -> Shape:
    """`whole` is true for a property's own type, and false for the items in it."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        shape = shape_of(arguments[0], rendered and VERBATIM not in arguments, whole=whole)
        for rule in arguments[1:]:
            if isinstance(rule, Between | Checked):
                is_later = isinstance(shape, LaterShape)
                shape = CheckedShape(shape.inner if isinstance(shape, LaterShape) else shape, rule)
                shape = LaterShape(shape) if is_later else shape
            elif isinstance(rule, Lacking):
                shape = LackingShape(shape, rule)
        return shape
    if origin is Later:
        return LaterShape(shape_of(arguments[0], rendered=True, whole=whole))
    if origin in (Union, UnionType):
        kinds = [kind for kind in arguments if kind is not NoneType]
        if len(kinds) == 1:
            return shape_of(kinds[0], rendered, whole=whole)
        members = [shape_of(kind, rendered) for kind in kinds]
        tagged = [member for member in members if isinstance(member, ModelShape) and member.tag]
        return TaggedShape(tagged, rendered) if len(tagged) == len(members) else UnionShape(members, rendered)
    if origin is Literal:
        return ChoiceShape({str(choice): choice for choice in arguments}, rendered)
    if origin is list:
        return ListShape(shape_of(arguments[0], rendered), rendered)
    if origin is dict:
        return MapShape(shape_of(arguments[1], rendered), rendered)
    if annotation is str:
        return JsonTextShape(rendered) if whole and rendered else TextShape(rendered)
    if annotation is Any:
        return AnyShape(rendered)
    if annotation in SCALARS:
        return ScalarShape(annotation, rendered)
    if issubclass(annotation, Enum):
        return ChoiceShape(dict(annotation.__members__), rendered)
    own_shape: Shape | None = annotation.own_shape(rendered) if hasattr(annotation, "own_shape") else None
    return own_shape or model_shape(annotation, rendered)


def _notes_on(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
