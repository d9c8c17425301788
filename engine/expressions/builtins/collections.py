"""Lists and maps."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from engine.errors import FlowdeckError
from engine.expressions import limits, operators
from engine.expressions.catalogue import register
from engine.expressions.values import LISTS, Entry, describe, is_empty, is_number, java_text


@register("filter", "default", null="taken")
def default(value: Any, default: Any = None) -> Any:
    """The default in place of a value that is undefined, null, blank or empty; 0 and false stay."""
    return default if is_empty(value) else value


@register("filter", "first")
def first(value: list[Any] | str) -> Any:
    """The first item or character; null if there is none."""
    return value[0] if value else None


@register("filter", "last")
def last(value: list[Any] | str) -> Any:
    """The last item or character; null if there is none."""
    return value[-1] if value else None


@register("filter", "length", null="taken")
def length(value: Any) -> int:
    """The number of items, entries or characters; 0 for anything else."""
    return len(value) if isinstance(value, (str, *LISTS, Mapping)) else 0


@register("filter", "slice")
def slice_(value: list[Any] | str, from_index: int = 0, to_index: int | None = None) -> Any:
    """The items or characters from one index up to, but not including, another."""
    end = len(value) if to_index is None else to_index
    if not 0 <= from_index <= end <= len(value) or from_index == to_index:
        hint = "cut text of any length with | abbreviate(length)" if end > len(value) and type(value) is str else None
        raise FlowdeckError(f"cannot slice from {from_index} to {end} where the length is {len(value)}", hint=hint)
    return value[from_index:end]


@register("filter", "sort")
def sort(value: list[Any]) -> list[Any]:
    """Numbers or texts in rising order, capitals first."""
    if len(value) > 1 and not all(map(is_number, value)) and {type(item) for item in value} not in ({str}, {bool}):
        hint = "sort maps with | jq('sort_by(.name)') | first" if isinstance(value[0], Mapping) else None
        raise FlowdeckError("sort needs a list of only numbers or only texts", hint=hint)
    return sorted(value)


@register("filter", "rsort")
def rsort(value: list[Any]) -> list[Any]:
    """Numbers or texts in falling order."""
    return sort(value)[::-1]


@register("filter", "reverse")
def reverse(value: list[Any]) -> list[Any]:
    """The list from its end to its start."""
    return value[::-1]


def _identity(value: Any) -> Any:
    """Something to hash that tells 1, 1.0 and true apart, as Java does."""
    if isinstance(value, LISTS):
        return tuple(map(_identity, value))
    if isinstance(value, Mapping):
        return frozenset((key, _identity(item)) for key, item in value.items())
    return type(value), value


@register("filter", "distinct")
def distinct(value: list[Any]) -> list[Any]:
    """The list without repeats."""
    seen: dict[Any, Any] = {}
    for item in value:
        seen.setdefault(_identity(item), item)
    return list(seen.values())


@register("filter", "flatten")
def flatten(value: list[Any]) -> list[Any]:
    """The list with the lists in it opened up, one level deep."""
    parts = [item if isinstance(item, LISTS) else [item] for item in value]
    limits.check_items(sum(map(len, parts)))
    return [item for part in parts for item in part]


@register("filter", "chunk")
def chunk(value: list[Any], size: int) -> list[Any]:
    """The list cut into lists of a size."""
    if size < 1:
        raise FlowdeckError(f"chunk needs a size of 1 or more, not {size}")
    return [value[start : start + size] for start in range(0, len(value), size)]


@register("filter", "merge", null="taken")
def merge(value: list[Any] | Mapping[Any, Any], items: list[Any] | Mapping[Any, Any] | None = None) -> Any:
    """One list after another, or one map laid over another."""
    if value is None and items is None:
        raise FlowdeckError("merge needs a list or a map, but both sides are null")
    if value is None or items is None:
        return items if value is None else value
    if isinstance(value, list):
        return operators.append(value, items if isinstance(items, list) else Entry.all_of(items))
    if isinstance(items, Mapping):
        return {**value, **items}
    return {**value, **{java_text(item): item for item in items}}


@register("filter", "keys")
def keys(value: Mapping[Any, Any] | list[Any]) -> list[Any]:
    """The keys of a map, or the indexes of a list."""
    return list(value if isinstance(value, Mapping) else range(len(value)))


@register("filter", "values")
def values(value: Mapping[Any, Any]) -> list[Any]:
    """The values of a map."""
    return list(value.values())


@register("filter", "join")
def join(value: list[Any], separator: str = "") -> str:
    """The items as one text."""
    texts = [java_text(item) for item in value]
    limits.check_text(sum(map(len, texts)) + len(separator) * len(texts))
    return separator.join(texts)


@register("function", "range")
def range_(start: Any, end: Any, increment: int = 1) -> list[Any]:
    """The numbers or characters from start to end, both included."""
    return operators.inclusive_range(start, end, increment)


@register("filter", "className")
def class_name(value: Any) -> str:
    """The Java class that Kestra would hold the value in."""
    if type(value) is int:
        bits = (value if value >= 0 else ~value).bit_length()
        return "java.lang.Integer" if bits < 32 else "java.lang.Long" if bits < 64 else "java.math.BigInteger"
    for kind, name in (
        (str, "lang.String"),
        (bool, "lang.Boolean"),
        (float, "lang.Double"),
        (Decimal, "math.BigDecimal"),
        (LISTS, "util.ArrayList"),
        (Mapping, "util.LinkedHashMap"),
    ):
        if isinstance(value, kind):
            return f"java.{name}"
    raise FlowdeckError(f"{describe(value)} has no Java class")
