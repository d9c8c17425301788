"""The methods of Java's strings, lists, maps and numbers that templates call. None changes its value."""

from collections.abc import Mapping
from typing import Any

from engine.errors import FlowdeckError
from engine.expressions import limits, operators
from engine.expressions.builtins import collections, text
from engine.expressions.catalogue import Printed, register
from engine.expressions.values import LISTS, Entry, Number, describe

Collection = list[Any] | Mapping[Any, Any]

register("method", "toString")(text.string)
register("method", "trim")(text.trim)
register("method", "split")(text.split)
register("method", "toUpperCase")(text.upper)
register("method", "toLowerCase")(text.lower)
register("method", "startsWith")(text.starts_with)
register("method", "endsWith")(text.ends_with)
register("method", "replaceAll")(text.regex_replace)
register("method", "formatted")(text.format_)
register("method", "values")(collections.values)
register("method", "equals")(operators.equal)


@register("method", "length")
def length(value: str) -> int:
    """The number of characters."""
    return len(value)


@register("method", "size")
def size(value: Collection) -> int:
    """The number of items or entries."""
    return len(value)


@register("method", "isEmpty")
def is_empty(value: str | Collection) -> bool:
    """Whether there is nothing in it."""
    return not value


@register("method", "isBlank")
def is_blank(value: str) -> bool:
    """Whether there is nothing but space in it."""
    return not value.strip()


@register("method", "strip")
def strip(value: str) -> str:
    """Without the space around it."""
    return value.strip()


@register("method", "contains")
def contains(value: str | list[Any], part: Any) -> bool:
    """Whether the text or the list has this in it."""
    return operators.contains(value, part if isinstance(value, str) else [part])


@register("method", "equalsIgnoreCase")
def equals_ignore_case(value: str, other: str) -> bool:
    """Whether two texts are the same but for capitals."""
    return value.lower() == other.lower()


@register("method", "compareTo")
def compare_to(value: str, other: str) -> int:
    """Negative, 0 or positive, as the text sorts before, with or after the other."""
    return next((ord(a) - ord(b) for a, b in zip(value, other, strict=False) if a != b), len(value) - len(other))


@register("method", "indexOf")
def index_of(value: str | list[Any], part: Any, from_index: int = 0) -> int:
    """Where this first comes, or -1."""
    if isinstance(value, str):
        return value.find(operators.concatenate(part), max(from_index, 0))
    return next((index for index, item in enumerate(value) if operators.equal(item, part)), -1)


@register("method", "lastIndexOf")
def last_index_of(value: str, part: str) -> int:
    """Where this last comes, or -1."""
    return value.rfind(part)


@register("method", "substring")
@register("method", "subList")
def part_of(value: str | list[Any], begin_index: int, end_index: int | None = None) -> Any:
    """The part from one index up to, but not including, another."""
    if begin_index == end_index and 0 <= begin_index <= len(value):
        return value[:0]
    return collections.slice_(value, begin_index, end_index)


@register("method", "charAt")
def char_at(value: str, index: int) -> str:
    """The character at an index."""
    return str(collections.slice_(value, index, index + 1))


@register("method", "concat")
def concat(value: str, other: str) -> str:
    """The text with another after it."""
    return operators.concatenate(value, other)


@register("method", "repeat")
def repeat(value: str, count: int) -> str:
    """The text so many times over."""
    if count < 0:
        raise FlowdeckError("repeat needs a count of 0 or more")
    limits.check_text(len(value) * count)
    return value * count


@register("method", "replace")
def replace(value: str, target: str, replacement: str) -> str:
    """With one text in place of another."""
    return text.replace_text(value, target, replacement)


@register("method", "replaceFirst")
def replace_first(value: str, regex: str, replacement: str) -> str:
    """Replace the first match of a regular expression."""
    from engine.expressions.regex import replace_all

    return replace_all(regex, replacement, value, count=1)


@register("method", "matches")
def matches(value: str, regex: str) -> bool:
    """Whether the whole text fits a regular expression."""
    from engine.expressions import regex as java_regex

    return java_regex.matches(regex, value)


@register("method", "get")
def get(value: Collection, key: Printed | int) -> Any:
    """The item at an index, or the value of a key; null for a key that is absent."""
    if not isinstance(value, LISTS):
        return value.get(key)
    if isinstance(key, int) and 0 <= key < len(value):
        return value[key]
    raise FlowdeckError(f"{describe(value)} has no item {key}")


@register("method", "getFirst")
def get_first(value: list[Any]) -> Any:
    """The first item."""
    return get(value, 0)


@register("method", "getLast")
def get_last(value: list[Any]) -> Any:
    """The last item."""
    return get(value, max(len(value) - 1, 0))


@register("method", "getOrDefault")
def get_or_default(value: Mapping[Any, Any], key: Printed | int, default: Any) -> Any:
    """The value of a key, or the default if the key is absent."""
    return value.get(key, default)


@register("method", "containsKey")
def contains_key(value: Mapping[Any, Any], key: Any) -> bool:
    """Whether the map has this key."""
    return operators.contains(value, key)


@register("method", "containsValue")
def contains_value(value: Mapping[Any, Any], item: Any) -> bool:
    """Whether the map has this value."""
    return contains(list(value.values()), item)


@register("method", "keySet")
def key_set(value: Mapping[Any, Any]) -> list[Any]:
    """The keys."""
    return list(value)


@register("method", "entrySet")
def entry_set(value: Mapping[Any, Any]) -> list[Entry]:
    """The entries, each with a key and a value."""
    return Entry.all_of(value)


@register("method", "intValue")
@register("method", "longValue")
def whole_value(value: Number) -> int:
    """The number without its fraction."""
    return int(value)


@register("method", "doubleValue")
def double_value(value: Number) -> float:
    """The number as a float."""
    return float(value)
