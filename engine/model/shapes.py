"""Shapes: what a type annotation means for the YAML under it.

A shape reads a node when the flow loads, reporting every fault, and converts rendered values when a task runs.
"""

from collections.abc import Callable, Sized
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from engine.errors import FlowdeckError, nearest
from engine.expressions import is_template, parse_json, to_json, to_text
from engine.model.base import Between, Checked, Lacking, Later
from engine.model.data import to_data
from engine.model.nodes import Mapping, Node, Scalar, Sequence, data_of
from engine.model.pending import BROKEN, Mismatch, Pending, PendingCall, PendingList, PendingMap, Template
from engine.model.times import likely_duration, parse_duration, parse_instant

if TYPE_CHECKING:
    from engine.model.reader import Reader

_BOOLEAN_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def describe(value: Any) -> str:
    """A value as a message quotes it."""
    if isinstance(value, dict | Mapping):
        return "a map"
    if isinstance(value, list | Sequence):
        return "a list"
    text = "null" if value is None else to_text(value)
    return f'"{text[:57]}..."' if len(text) > 60 else f'"{text}"'


class Shape:
    """`name` completes "expected ...". Expressions are allowed only where `rendered` is true."""

    name = "a value"
    takes: tuple[type[Node], ...] = (Scalar,)

    def __init__(self, rendered: bool) -> None:
        self.rendered = rendered

    def read(self, node: Node, reader: "Reader") -> Any:
        """The node's value, a Pending one if it holds expressions, or BROKEN."""
        if type(node) is not Scalar:
            return self.read_collection(node, reader)
        if self.rendered and is_template(node.text):
            return Template(node, self, reader.property_name, reader.in_credential)
        try:
            return self.read_scalar(node, reader)
        except Mismatch as mismatch:
            return reader.reject(node, mismatch)

    def read_scalar(self, node: Scalar, reader: "Reader") -> Any:
        return self.convert(node.text)

    def read_collection(self, node: Node, reader: "Reader") -> Any:
        return reader.reject(node, self.mismatch(node))

    def convert(self, value: Any) -> Any:
        """Data, or text that spells it, as this shape's type. Nothing in it is rendered."""
        raise NotImplementedError

    def mismatch(self, value: Any, hint: str | None = None, likely: str | None = None) -> Mismatch:
        return Mismatch(f"expected {self.name}, not {describe(value)}", hint=hint, likely=likely)

    def _parsed(self, value: Any, kind: type) -> Any:
        """A list or map reaches a property through an expression as JSON text."""
        try:
            parsed = to_data(parse_json(value)) if isinstance(value, str) else value
        except (FlowdeckError, ValueError):
            raise self.mismatch(value) from None
        if not isinstance(parsed, kind):
            raise self.mismatch(value)
        return parsed


class TextShape(Shape):
    name = "text"

    def convert(self, value: Any) -> str:
        return value if type(value) is str else to_text(value)

    def read_collection(self, node: Node, reader: "Reader") -> Any:
        hint = 'YAML reads ": " as a key and a value; put the text in quotes' if isinstance(node, Mapping) else None
        return reader.reject(node, self.mismatch(node, hint))


class JsonTextShape(TextShape):
    """A whole text property, where Kestra also takes a list or a map and passes it on as JSON."""

    def read_collection(self, node: Node, reader: "Reader") -> Any:
        value = AnyShape(self.rendered).read(node, reader)
        return PendingCall(to_json, value) if isinstance(value, Pending) else to_json(value)


class ScalarShape(Shape):
    """A number, boolean, duration or time, parsed from its text."""

    def __init__(self, kind: type, rendered: bool) -> None:
        super().__init__(rendered)
        self.kind = kind
        self.name, self._parse, self._example = SCALARS[kind]

    def convert(self, value: Any) -> Any:
        if type(value) is self.kind:
            return value
        text = to_text(value).strip()
        try:
            return self._parse(text)
        except (ValueError, KeyError, ArithmeticError):
            likely = likely_duration(text) if self.kind is timedelta else None
            hint = f"write it like {self._example}" if self._example and not likely else None
            if not self.rendered and is_template(text):
                hint = "this property takes no expression"
            raise self.mismatch(value, hint, likely) from None


SCALARS: dict[type, tuple[str, Callable[[str], Any], str]] = {
    bool: ("true or false", lambda text: _BOOLEAN_WORDS[text.lower()], ""),
    int: ("a whole number", int, ""),
    float: ("a number", float, "1.5"),
    Decimal: ("a number", Decimal, "1.5"),
    timedelta: ("an ISO 8601 duration", parse_duration, "PT30S, PT5M or P1D"),
    datetime: ("a date and time with an offset", parse_instant, "2026-01-31T09:00:00Z"),
    date: ("a date", date.fromisoformat, "2026-01-31"),
    time: ("a time", time.fromisoformat, "09:00:00"),
}


class ChoiceShape(Shape):
    """One of a few words, in any letter case. `choices` maps each word to its value."""

    def __init__(self, choices: dict[str, Any], rendered: bool) -> None:
        super().__init__(rendered)
        self.choices = choices
        self.name = f"one of {', '.join(choices)}"
        self._folded = {word.casefold(): value for word, value in choices.items()}

    def convert(self, value: Any) -> Any:
        text = to_text(value).strip()
        if text.casefold() not in self._folded:
            raise self.mismatch(value, likely=nearest(text, self.choices, 0.6))
        return self._folded[text.casefold()]


class ListShape(Shape):
    name = "a list"
    takes = (Sequence,)

    def __init__(self, item: Shape, rendered: bool) -> None:
        super().__init__(rendered)
        self.item = item

    def read_scalar(self, node: Scalar, reader: "Reader") -> Any:
        if node.text.lstrip().startswith("[") or Scalar not in self.item.takes:
            return self.convert(node.text)
        items = [self.item.convert(node.text)]
        message = f'"{reader.property_name}" is a list, and Kestra fails on a single value'
        reader.report("warning", "not-a-list", message, node, 'put it on a line of its own, after "- "')
        return items

    def read_collection(self, node: Node, reader: "Reader") -> Any:
        if not isinstance(node, Sequence):
            return reader.reject(node, self.mismatch(node, 'start each item with "- "'))
        read = self.item.read
        items = [item for child in node.items if (item := read(child, reader)) is not BROKEN]
        return PendingList(items) if any(isinstance(item, Pending) for item in items) else items

    def convert(self, value: Any) -> list[Any]:
        return [self.item.convert(item) for item in self._parsed(value, list)]


class MapShape(Shape):
    """Keys are text, and are rendered as values are."""

    name = "a map"
    takes = (Mapping,)

    def __init__(self, value: Shape, rendered: bool) -> None:
        super().__init__(rendered)
        self.value = value
        self._key = TextShape(rendered)
        self._keeps_null = isinstance(value, AnyShape)

    def read_collection(self, node: Node, reader: "Reader") -> Any:
        if not isinstance(node, Mapping):
            return reader.reject(node, self.mismatch(node, 'write "key: value" lines, without "- "'))
        pairs = []
        for key, child in node.entries.items():
            if type(child) is Scalar and child.is_null and not self._keeps_null:
                continue
            reader.path.append(key)
            value = self.value.read(child, reader)
            reader.path.pop()
            if value is not BROKEN:
                pairs.append((self._key.read(node.keys[key], reader), value))
        is_pending = any(isinstance(key, Pending) or isinstance(value, Pending) for key, value in pairs)
        return PendingMap(pairs) if is_pending else dict(pairs)

    def convert(self, value: Any) -> dict[str, Any]:
        entries = self._parsed(value, dict).items()
        return {key: self.value.convert(item) for key, item in entries if item is not None or self._keeps_null}


class AnyShape(Shape):
    """Any data. What an expression renders to stays text."""

    takes = (Scalar, Sequence, Mapping)

    def read_scalar(self, node: Scalar, reader: "Reader") -> Any:
        return data_of(node)

    def read_collection(self, node: Node, reader: "Reader") -> Any:
        collection = MapShape if isinstance(node, Mapping) else ListShape
        return collection(self, self.rendered).read_collection(node, reader)

    def convert(self, value: Any) -> Any:
        return value


class UnionShape(Shape):
    """The first member that fits the kind of node. Where text is a member, a rendered expression stays text."""

    def __init__(self, members: list[Shape], rendered: bool) -> None:
        super().__init__(rendered)
        self.members = members
        self.name = " or ".join(dict.fromkeys(member.name for member in members))
        self.takes = tuple(kind for member in members for kind in member.takes)

    def read_collection(self, node: Node, reader: "Reader") -> Any:
        for member in self.members:
            if type(node) in member.takes:
                return member.read(node, reader)
        return super().read_collection(node, reader)

    def convert(self, value: Any) -> Any:
        kind = Mapping if isinstance(value, dict) else Sequence if isinstance(value, list) else Scalar
        for member in sorted(self.members, key=lambda member: kind not in member.takes):
            try:
                return member.convert(value)
            except Mismatch:
                continue
        raise self.mismatch(value)


class WrappedShape(Shape):
    """A shape that adds to another, and looks like it from outside."""

    def __init__(self, inner: Shape) -> None:
        super().__init__(inner.rendered)
        self.inner = inner
        self.name, self.takes = inner.name, inner.takes


class LaterShape(WrappedShape):
    def read(self, node: Node, reader: "Reader") -> Any:
        value = self.inner.read(node, reader)
        return value if value is BROKEN else Later(value, node)

    def convert(self, value: Any) -> Later[Any]:
        return Later(self.inner.convert(value))


class OptionalShape(WrappedShape):
    """An expression that renders to nothing leaves the property unset, as that of an optional input does."""

    def convert(self, value: Any) -> Any:
        return None if value == "" else self.inner.convert(value)


class CheckedShape(WrappedShape):
    def __init__(self, inner: Shape, rule: Between | Checked) -> None:
        super().__init__(inner)
        self.rule = rule

    def read(self, node: Node, reader: "Reader") -> Any:
        problems = len(reader.problems)
        value = self.inner.read(node, reader)
        if isinstance(value, Template):
            return Template(value.node, self, value.name, value.credential)
        if isinstance(value, Pending):
            return value if value is BROKEN else PendingCall(self._check, value)
        try:
            return self._check(value)
        except Mismatch as mismatch:
            # A list that lost its broken items is not also blamed for being empty.
            is_explained = any(problem.severity == "error" for problem in reader.problems[problems:])
            return BROKEN if is_explained else reader.reject(node, mismatch)

    def convert(self, value: Any) -> Any:
        return self._check(self.inner.convert(value))

    def _check(self, value: Any) -> Any:
        if isinstance(self.rule, Between):
            _check_bounds(value, self.rule)
            return value
        try:
            self.rule.test(value)
        except Mismatch:
            raise
        except FlowdeckError as error:
            raise Mismatch(error.message, hint=error.hint) from None
        except ValueError as error:
            raise Mismatch(str(error)) from None
        return value


class LackingShape(WrappedShape):
    def __init__(self, inner: Shape, lacking: Lacking) -> None:
        super().__init__(inner)
        self._lacking = {choice.casefold() for choice in lacking.choices}

    def read(self, node: Node, reader: "Reader") -> Any:
        if isinstance(node, Scalar) and node.text.casefold() in self._lacking:
            message = f'flowdeck does not support "{reader.property_name}: {node.text}"'
            reader.report("warning", "unsupported-property", message, node)
            return BROKEN
        return self.inner.read(node, reader)

    def convert(self, value: Any) -> Any:
        return self.inner.convert(value)


def _check_bounds(value: Any, bounds: Between) -> None:
    is_sized = isinstance(value, Sized)
    amount = len(value) if is_sized else value.total_seconds() if isinstance(value, timedelta) else value
    subject = "its length must be" if is_sized else "it must be"
    if bounds.low is not None and amount < bounds.low:
        raise Mismatch("it must not be empty" if is_sized and not amount else f"{subject} at least {bounds.low}")
    if bounds.high is not None and amount > bounds.high:
        raise Mismatch(f"{subject} at most {bounds.high}")
