"""Kestra's expression language: Pebble, with Kestra's filters, functions and printing.

Text and plain paths are rendered from the tree alone. Jinja2, the filters and their libraries load when a template
first needs them. For tools there are `tree`, `parse`, `catalogue` and `hints`; for tasks, `java` and `jq`.
"""

from collections.abc import Callable, Mapping
from typing import Any

from engine.expressions import tree
from engine.expressions.errors import ExpressionError
from engine.expressions.frame import Session
from engine.expressions.frame import shared_tree as parse
from engine.expressions.host import Host
from engine.expressions.parser import is_template, strip_raw_markers
from engine.expressions.values import LISTS, parse_json, to_json, to_text

__all__ = [
    "ExpressionError",
    "Host",
    "evaluate",
    "is_template",
    "map_texts",
    "may_block",
    "parse",
    "parse_json",
    "render",
    "render_value",
    "to_json",
    "to_text",
    "tree",
]

_NO_EXECUTION = Host()
# The functions that the catalogue marks as blocking, named here so that asking does not load it.
_BLOCKING = ("http", "subflow")


def render(template: str, context: Mapping[str, Any], host: Host | None = None) -> str:
    """The template's text. It renders once: a value that holds `{{` stays as it is."""
    text: str = _run(template, context, host or _NO_EXECUTION, typed=False)
    return text


def evaluate(template: str, context: Mapping[str, Any], host: Host | None = None) -> Any:
    """The value of a template that is one `{{ expression }}`, and the text of any other."""
    return _run(template, context, host or _NO_EXECUTION, typed=True)


def render_value(value: Any, context: Mapping[str, Any], host: Host | None = None) -> Any:
    """The value with all the text in it rendered, the keys of maps too."""
    return map_texts(value, lambda text: render(text, context, host))


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """The value with `change` applied to all the text in it, the keys of maps too."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, LISTS):
        return [map_texts(item, change) for item in value]
    if isinstance(value, Mapping):
        changed: dict[Any, Any] = {}
        for key, item in value.items():
            changed.setdefault(map_texts(key, change), map_texts(item, change))
        return changed
    return value


def may_block(template: str) -> bool:
    """Whether the template calls a function that waits for something outside, such as http() or subflow().

    Text that it passes to render() is not known yet; ask about that text too where it matters.
    """
    if "(" not in template or not any(name in template for name in _BLOCKING):
        return False
    try:
        nodes = tree.walk(parse(template))
    except ExpressionError:
        return False
    return any(type(node) is tree.Call and node.name in _BLOCKING for node in nodes)


def _run(template: str, context: Mapping[str, Any], host: Host, typed: bool) -> Any:
    if not is_template(template):
        return template
    try:
        result = Session(host).run(template, context, typed=typed)
    except ExpressionError as error:
        if host.masker:
            error.args = (host.masker.mask_error(error.message),)
            error.message, error.hint = error.args[0], error.hint and host.masker.mask_error(error.hint)
        raise
    return strip_raw_markers(result) if type(result) is str else result
