"""The JSON Schema of a flow, for editors that take one. It is as lenient as loading is, and never stricter."""

import re
from collections.abc import Callable
from typing import Any

from engine.analysis.describing import summary_of
from engine.analysis.structure import bare
from engine.model.flow import Flow
from engine.model.models import Field, ModelShape, TaggedShape, model_shape
from engine.model.shapes import (
    ChoiceShape,
    JsonTextShape,
    ListShape,
    MapShape,
    ScalarShape,
    Shape,
    TextShape,
    UnionShape,
)
from engine.model.specs import PluginShape, SpecShape
from engine.plugins.registry import all_types

Schema = dict[str, Any]

_EXPRESSION: Schema = {"type": "string", "pattern": r"\{[{%#]"}
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number"}


def flow_schema() -> Schema:
    """Draft 7, which most editors read. A type that flowdeck lacks may have any properties."""
    builder = _Builder()
    root = builder.object([model_shape(Flow, False)])
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A Kestra flow"}
    return head | root | {"definitions": dict(sorted(builder.definitions.items()))}


class _Builder:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self._types = all_types()

    def object(self, models: list[ModelShape], beside: ModelShape | None = None) -> Schema:
        """pluginDefaults may give what a type requires, so only the rest of a flow has required properties."""
        properties: Schema = dict.fromkeys([*beside.spellings, *beside.unsupported], True) if beside else {}
        for model in models:
            properties |= dict.fromkeys(sorted([*model.unsupported, *model.obsolete]), True)
            properties |= {"type": True} if model.tag else {}
            properties |= {key: self._property(field, key) for key, field in reversed(model.spellings.items())}
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        model = models[0]
        required = [field.key for field in model.required if not field.former_names]
        return schema | ({"required": required} if required and not (model.rendered or beside) else {})

    def _property(self, field: Field, key: str) -> Schema:
        schema = self._value(field.shape)
        notes = {"description": field.doc} | ({"deprecated": True} if key != field.key else {})
        return {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]} | notes

    def _value(self, wrapped: Shape) -> Schema:
        schema = self._constant(bare(wrapped))
        takes_text = not schema or "string" in schema.get("type", ())
        return (
            schema if takes_text or not wrapped.rendered else {"anyOf": [*schema.get("anyOf", [schema]), _EXPRESSION]}
        )

    def _constant(self, shape: Shape | None) -> Schema:
        if isinstance(shape, JsonTextShape):
            return {}
        if isinstance(shape, TextShape):
            return {"type": ["string", "number", "boolean"]}
        if isinstance(shape, ScalarShape):
            return {"type": [_JSON_TYPES.get(shape.kind, "number"), "string"]}
        if isinstance(shape, ChoiceShape):
            return {
                "anyOf": [
                    {"enum": list(shape.choices)},
                    _any_case(list(shape.choices)),
                    {"type": ["number", "boolean"]},
                ]
            }
        if isinstance(shape, ListShape):
            return {"type": ["array", "string"], "items": self._value(shape.item)}
        if isinstance(shape, MapShape):
            return {
                "type": ["object", "string"],
                "additionalProperties": {"anyOf": [self._value(shape.value), {"type": "null"}]},
            }
        if isinstance(shape, UnionShape):
            return {"anyOf": [self._value(member) for member in shape.members]}
        if isinstance(shape, TaggedShape):
            return self._named("-".join(shape.members), lambda: self._tagged(shape))
        if isinstance(shape, SpecShape | PluginShape):
            return self._named(shape.noun, lambda: self._family(shape))
        if isinstance(shape, ModelShape):
            name = f"{shape.model.__module__}.{shape.model.__qualname__}".removeprefix("engine.")
            return self._named(name + ".constant" * (not shape.rendered), lambda: self.object([shape]))
        return {}

    def _tagged(self, shape: TaggedShape) -> Schema:
        cases = [_when_type(_any_case([tag]), self.object([member])) for tag, member in shape.members.items()]
        return {
            "type": "object",
            "required": ["type"],
            "properties": {"type": self._constant(shape.tags)},
            "allOf": cases,
        }

    def _family(self, shape: SpecShape | PluginShape) -> Schema:
        kinds = {name: kind for name, kind in self._types.items() if issubclass(kind, shape.families)}
        options = shape.options if isinstance(shape, SpecShape) else None
        common = self.object([options])["properties"] if options else {}
        names = [{"const": name, "description": summary_of(kind)} for name, kind in kinds.items()]
        cases = [_when_type({"const": name}, self.object([model_shape(kind)], options)) for name, kind in kinds.items()]
        return {
            "type": "object",
            "required": ["id", "type"] if options else ["type"],
            "properties": common | {"type": {"anyOf": [*names, {"type": "string"}]}},
        } | ({"allOf": cases} if cases else {})

    def _named(self, name: str, build: Callable[[], Schema]) -> Schema:
        if name not in self.definitions:
            self.definitions[name] = {}  # a task holds tasks
            self.definitions[name] = build()
        return {"$ref": f"#/definitions/{name}"}


def _when_type(name: Schema, then: Schema) -> Schema:
    return {"if": {"properties": {"type": name}, "required": ["type"]}, "then": then}


def _any_case(words: list[str]) -> Schema:
    """JSON Schema's patterns have no flag for letter case."""
    spelt = (
        "".join(f"[{c.upper()}{c.lower()}]" if c.isalpha() else re.sub(r"[^\w\s-]", r"\\\g<0>", c) for c in word)
        for word in words
    )
    return {"type": "string", "pattern": f"^({'|'.join(spelt)})$"}
