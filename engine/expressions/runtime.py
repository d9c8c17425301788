"""The operations that compiled code is made of. Each takes the frame, and the node that it stands for."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from engine.errors import FlowdeckError
from engine.expressions import calls, operators, tree
from engine.expressions.frame import FAULTS, Frame
from engine.expressions.values import LISTS, Entry, describe


def literal(_frame: Frame, node: tree.Literal) -> Any:
    return node.value


def text(_frame: Frame, node: tree.Text) -> str:
    return node.text


def body(frame: Frame, node: tree.Captured | tree.Block) -> str:
    return frame.text(node.body)


def tag(frame: Frame, node: tree.Node) -> str:
    return frame.text((node,))


def truth(frame: Frame, node: tree.Expression, value: Any) -> bool:
    if type(value) is bool:
        return value
    try:
        return operators.truth(value)
    except FAULTS as error:
        raise frame.fault(node, error) from None


def truth_or_null(frame: Frame, node: tree.Expression, value: Any) -> bool:
    return value is not None and truth(frame, node, value)


def unary(frame: Frame, node: tree.Unary, operand: Any) -> Any:
    try:
        return operators.UNARY[node.operator](operand)
    except FAULTS as error:
        raise frame.fault(node, error) from None


def binary(frame: Frame, node: tree.Binary, left: Any, right: Any) -> Any:
    try:
        return operators.BINARY[node.operator](left, right)
    except FAULTS as error:
        raise frame.fault(node, error) from None


def interpolate(frame: Frame, node: tree.Interpolation, parts: list[Any]) -> Any:
    try:
        # As in Pebble, a string that is one #{...} and no more keeps the type of its value.
        return parts[0] if len(parts) == 1 else operators.concatenate(*parts)
    except FAULTS as error:
        raise frame.fault(node, error) from None


def each_value(frame: Frame, node: tree.ListOf) -> list[Any]:
    return [frame.value(item) for item in node.items]


def make_map(frame: Frame, node: tree.MapOf, keys: list[Any], values: list[Any]) -> dict[Any, Any]:
    for place, key in zip(node.keys, keys, strict=True):
        if isinstance(key, (*LISTS, Mapping)):
            raise frame.fault(place, FlowdeckError(f"{describe(key)} cannot be the key of a map"))
    return dict(zip(keys, values, strict=True))


def assign(frame: Frame, node: tree.Set, value: Any) -> None:
    """Change the nearest variable of that name, else make one in the innermost scope."""
    nearest = next((scope for scope in reversed(frame.scopes) if node.name in scope), None)
    if nearest is None:
        nearest = frame.scopes[0 if node.name in frame.context else -1]
    nearest[node.name] = value


def loop(frame: Frame, node: tree.For, items: Any) -> Iterator[None]:
    frame.looped_null = items is None
    if items is None:
        return
    if isinstance(items, Mapping):
        items = Entry.all_of(items)
    if not isinstance(items, LISTS):
        hint = "parse JSON text with fromJson(...)" if isinstance(items, str) else None
        raise frame.fault(node.items, FlowdeckError(f"cannot loop over {describe(items)}", hint=hint))
    scope: dict[str, Any] = {}
    frame.scopes.append(scope)
    length, tick = len(items), frame.session.tick
    for index, item in enumerate(items):
        tick()
        left = length - index - 1
        scope["loop"] = {"index": index, "revindex": left, "first": index == 0, "last": left == 0, "length": length}
        scope[node.name] = item
        yield
    frame.scopes.pop()


def was_empty(frame: Frame, _node: tree.For) -> bool:
    """Whether the loop that just made no round had a list at all: over null, not even `else` renders."""
    return not frame.looped_null


OPERATIONS: dict[str, Callable[..., Any]] = {
    operation.__name__: operation
    for operation in (
        *(Frame.path, Frame.follow, Frame.value, Frame.attempt, Frame.fallback, Frame.show, Frame.raw),
        *(calls.call_filter, calls.call_test, calls.call_function, calls.call_method),
        *(literal, text, body, tag, truth, truth_or_null, unary, binary, interpolate),
        *(each_value, make_map, assign, loop, was_empty),
    )
}
