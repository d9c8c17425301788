"""JSON, YAML, Ion and jq."""

from typing import Any

from engine.expressions.catalogue import register
from engine.expressions.values import parse_json, plain, to_json


@register("filter", "toJson", null="taken")
@register("filter", "json", only="1.3", null="taken")
def json_text(value: Any) -> str:
    """The value as compact JSON, without map entries that are null."""
    return to_json(value)


@register("function", "fromJson", null="taken")
@register("function", "json", only="1.3", null="taken")
def from_json(json: str) -> Any:
    """The value of JSON text."""
    return None if json is None else parse_json(json)


@register("filter", "jq")
def jq(value: Any, expression: str) -> list[Any]:
    """The list of a jq program's outputs; take one with | first. Text is parsed as JSON."""
    from engine.expressions.jq import run_jq, run_jq_on_json

    return run_jq_on_json(expression, value) if isinstance(value, str) else run_jq(expression, value)


@register("filter", "yaml", null="taken")
def yaml_text(value: Any) -> str:
    """The value as YAML."""
    from engine.expressions.java.yaml_writer import write_yaml

    return "null" if value is None else write_yaml(plain(value, keep_nulls=True))


@register("function", "yaml")
def from_yaml(yaml: str) -> Any:
    """The value of YAML text."""
    from engine.model.yaml import load_yaml

    return load_yaml(yaml)


@register("filter", "toIon", null="taken")
def ion_text(value: Any) -> str:
    """The value as Ion text."""
    from engine.formats.ion import dumps

    return dumps(plain(value, keep_nulls=True))


@register("function", "fromIon", null="taken")
def from_ion(ion: str, all_rows: bool = False) -> Any:
    """The first value of Ion text, or with allRows a list of them all."""
    from engine.formats.ion import loads_all

    if ion is None:
        return None
    rows = loads_all(ion)
    return plain(rows if all_rows else next(iter(rows), None), keep_nulls=True)
