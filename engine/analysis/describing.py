"""Types and properties in words, for hover, completion and the reference."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

from engine.analysis.structure import bare
from engine.expressions import to_text
from engine.model.base import Later
from engine.model.data import to_data
from engine.model.models import Field, ModelShape, TaggedShape, model_shape
from engine.model.plugin import Condition, Plugin, Trigger
from engine.model.shapes import AnyShape, ChoiceShape, ListShape, MapShape, ScalarShape, Shape, TextShape, UnionShape
from engine.model.specs import PluginShape, SpecShape

# What each kind of scalar is called, and a sample of it.
_SCALARS: dict[type, tuple[str, str]] = {
    bool: ("boolean", "true"),
    int: ("integer", "1"),
    float: ("number", "1.5"),
    Decimal: ("number", "1.5"),
    timedelta: ("duration", "PT5M"),
    datetime: ("date and time", "2026-01-31T09:00:00Z"),
    date: ("date", "2026-01-31"),
    time: ("time", '"09:00:00"'),
}
_SAMPLES = {
    "cron": '"0 9 * * *"',
    "timezone": "Europe/Paris",
    "namespace": "company.team",
    "message": '"Hello from {{ flow.id }}"',
    "condition": '"{{ inputs.count > 0 }}"',
    "runIf": '"{{ inputs.count > 0 }}"',
    "uri": "https://example.com/data.json",
    "from": '"{{ outputs.download.uri }}"',
    "sql": "SELECT 1",
    "commands": "echo hello",
    "beforeCommands": "echo preparing",
    "outputFiles": '"*.csv"',
    "value": '"{{ inputs.name }}"',
    "format": '"{{ execution.id }}"',
    "description": "What this is for.",
    "host": "example.com",
    "username": "etl",
}
_NAME_OF_SOMETHING = re.compile(r"(?i)(?:id|key|name|bucket|topic|table|queue|dataset|database|collection)\Z")
_SAMPLE_IN_DOC = re.compile(r"such as `?([A-Za-z][\w:/.-]*[:/.][\w:/.-]*\w)")
_SAMPLE_TASK = ("id: hello", "type: io.kestra.plugin.core.log.Log", "message: Hello")


def doc_of(model: type) -> str:
    """A type's docstring, without the indentation of the source."""
    return "\n".join(line.strip() for line in (model.__doc__ or "").strip().split("\n"))


def summary_of(model: type) -> str:
    return doc_of(model).partition("\n\n")[0].replace("\n", " ")


def type_words(shape: Shape | None) -> str:
    """Such as `list of text`."""
    shape = bare(shape)
    if isinstance(shape, ScalarShape):
        return _SCALARS[shape.kind][0]
    if isinstance(shape, ListShape | MapShape):
        noun, inner = ("list", shape.item) if isinstance(shape, ListShape) else ("map", shape.value)
        return noun if isinstance(bare(inner), AnyShape) else f"{noun} of {type_words(inner)}"
    if isinstance(shape, UnionShape):
        return " or ".join(dict.fromkeys(map(type_words, shape.members)))
    if isinstance(shape, SpecShape | PluginShape):
        return shape.noun
    if isinstance(shape, ChoiceShape):
        return " | ".join(shape.choices)
    if isinstance(shape, ModelShape | TaggedShape):
        return "map"
    return (
        "text"
        if isinstance(shape, TextShape)
        else "any"
        if shape is None or isinstance(shape, AnyShape)
        else shape.name
    )


def default_words(field: Field) -> str:
    """The default as a flow would write it, or nothing if it is empty."""
    default: Any = field.default.value if isinstance(field.default, Later) else field.default
    if isinstance(default, Plugin):
        return str(default.__struct_config__.tag)
    text = default.name if isinstance(default, Enum) else to_text(to_data(default))
    return (
        ""
        if text in ("[]", "{}") or isinstance(bare(field.shape), ModelShape)
        else text.replace("\n", "\\n").replace("\t", "\\t")
    )


def type_example(kind: type[Plugin]) -> str:
    """The least that a flow must write to use the type."""
    name = kind.__name__.casefold()
    has_id = issubclass(kind, Trigger) or (hasattr(kind, "run") and not issubclass(kind, Condition))
    lines = [f"id: {name}"] * has_id + _sample_model(model_shape(kind))
    return "\n".join(_as_item(lines) if has_id or issubclass(kind, Condition) else lines)


def property_example(field: Field) -> str:
    return "\n".join(_sample_entry(field))


def _sample_model(model: ModelShape) -> list[str]:
    lines = [f"type: {model.tag}"] if model.tag else []
    fields = model.required or ([] if model.tag else list(model.fields.values())[:1])
    return lines + [line for field in fields for line in _sample_entry(field)]


def _sample_text(field: Field) -> str:
    if field.credential:
        return f"\"{{{{ secret('{field.name.upper().strip('_')}') }}}}\""
    if in_doc := _SAMPLE_IN_DOC.search(field.doc):
        return in_doc[1]
    if field.key in _SAMPLES and (field.key != "from" or "URI" in field.doc):
        return _SAMPLES[field.key]
    return f"my_{field.name}" if _NAME_OF_SOMETHING.search(field.key) else "..."


def _sample_entry(field: Field) -> list[str]:
    shape = bare(field.shape)
    lines = _sample(shape, _sample_text(field))
    is_nested = isinstance(shape, ListShape | MapShape | ModelShape | TaggedShape | SpecShape | PluginShape)
    if is_nested or len(lines) > 1 or lines[0].startswith(("- ", "key: ")):
        return [f"{field.key}:", *(f"  {line}" for line in lines)]
    return [f"{field.key}: {lines[0]}"]


def _sample(shape: Shape | None, text: str) -> list[str]:
    shape = bare(shape)
    if isinstance(shape, UnionShape):
        return _sample(shape.members[0], text)
    if isinstance(shape, ListShape):
        return _as_item(_sample(shape.item, text))
    if isinstance(shape, MapShape):
        inner = _sample(shape.value, "value")
        return (
            [f"key: {inner[0]}"]
            if len(inner) == 1 and inner[0][0] != "-"
            else ["key:", *(f"  {line}" for line in inner)]
        )
    if isinstance(shape, TaggedShape):
        return _sample_model(next(iter(shape.members.values())))
    if isinstance(shape, ModelShape):
        return _sample_model(shape) or ["{}"]
    if isinstance(shape, SpecShape | PluginShape):
        return list(_SAMPLE_TASK) if shape.noun == "task" else ["type: ..."]
    if isinstance(shape, ChoiceShape):
        return [next(iter(shape.choices))]
    return [_SCALARS[shape.kind][1] if isinstance(shape, ScalarShape) else text]


def _as_item(lines: list[str]) -> list[str]:
    return [f"- {lines[0]}", *(f"  {line}" for line in lines[1:])]
