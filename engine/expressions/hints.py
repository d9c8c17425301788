"""The wording of errors, and advice for forms that people bring from Jinja2, Python and JavaScript."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice

from engine.errors import did_you_mean
from engine.expressions.catalogue import Kind, builtins
from engine.expressions.errors import ExpressionError
from engine.expressions.frame import Undefined
from engine.expressions.values import LISTS, describe, java_text

_RAW_ADVICE = "if this text is not meant for Pebble, wrap it in {% raw %}...{% endraw %}"
_MOST_LISTED = 12

# A pattern for the text just before the unexpected token, one for the text from it on, and the advice.
_FOREIGN_SYNTAX = (
    ("", r"not\s+in\b", 'Pebble has no "not in": write not (list contains item)'),
    ("", r"in\b", 'Pebble has no "in": write list contains item, or item isIn list'),
    (r"else\s*", r"if\b", 'write "elseif" as one word'),
    (r"{%-?\s*for\s[^%]*", r"if\b", "a loop takes no condition: put an {% if %} inside it"),
    (r"{%-?\s*for\s+\w+\s*", ",", "loop over a map with one name, and read its .key and .value"),
    (r"{%-?\s*set\s+\w+\s*", r"[-%,.]", "set takes one name and one value: {% set name = value %}"),
    ("", r"if\b", "write a choice as condition ? a : b"),
    ("", r"for\b", "Pebble has no comprehensions: use {% for %}, or jq('map(...)')"),
    ("", "&&", 'write "and"'),
    (r"\|", r"\|", 'write "or", or "??" for a fallback'),
    ("", "!", 'write "not"'),
    (r"\*", r"\*", "Pebble has no power operator"),
    ("/", "/", '"/" already gives a whole number when both sides are whole'),
    (r"\?", ":", 'write "??" for a fallback'),
    (r"\?", r"\.", 'write a.b ?? fallback: "??" covers every step of the path'),
    (r"[=!]=", "=", 'compare with "==" or "!="'),
    ("", "=", 'compare with "=="'),
    ("<", ">", 'write "!="'),
    (r"\[[^\[\]{}?]*", ":", "Pebble has no slices: write | slice(from, to)"),
    (r"\w\.", r"[0-9]", "write an index in brackets, as in list[0]"),
    (r",\s*", r"[)\]}]", "remove the trailing comma"),
    (r"{{-?\s*", r"[.$#]", _RAW_ADVICE),
    (r"\$\{\{[^}]*", "", _RAW_ADVICE),
    (r"[\w)\]}]\s*", r"[.\[]", "put what comes before in parentheses, as in (rows | first).name"),
    ("", "[‘’“”]", "replace the curly quote with a straight one"),
    (r"\S.*", "{{", "an expression needs no braces inside another: name the variable, and join text with ~"),
    (r"{{-?\s*", "{{", "remove the inner braces"),
    (r"{\s*{\s*[\w.]+\s*", "}}", "an expression needs no braces inside another: name the variable itself"),
)

_FOREIGN_NAMES: dict[Kind, dict[str, str]] = {
    "filter": {
        **dict.fromkeys(("int", "float", "toInt", "integer"), "write | number"),
        **dict.fromkeys(("dateFormat", "strftime", "formatDate"), "write | date('yyyy-MM-dd')"),
        **dict.fromkeys(("fromJson", "from_json", "parseJson"), "fromJson is a function: write fromJson(text)"),
        **dict.fromkeys(("tojson", "to_json"), "write | toJson"),
        **dict.fromkeys(("count", "size", "len"), "write | length"),
        **dict.fromkeys(("safe", "raw", "escape", "e"), "nothing is escaped; for quotes there is | escapeChar"),
        **dict.fromkeys(("select", "selectattr", "reject", "rejectattr"), "write | jq('map(select(...))') | first"),
        "map": "write | jq('map(.name)') | first",
        "sum": "write | jq('add') | first",
        "round": "write | numberFormat('0.00')",
        "list": "leave it out: filters already give lists",
        "unique": "write | distinct",
        "truncate": "write | abbreviate(length)",
        "ternary": "write condition ? a : b",
        "d": "write | default(value)",
        "b64encode": "write | base64encode",
        "b64decode": "write | base64decode",
        "strip": "write | trim",
        "batch": "write | chunk(size)",
        "items": "loop over the map itself, and read .key and .value",
        "contains": '"contains" is an operator: write text contains part',
    },
    "function": {
        "secrets": "write secret('NAME')",
        "len": "write value | length",
        "int": "write text | number",
        "float": "write text | number",
        "str": "write value | string",
    },
    "test": {
        **dict.fromkeys(("none", "None", "nil"), 'write "is null"'),
        **dict.fromkeys(("true", "false"), 'compare with "=="'),
        "undefined": 'write "is not defined"',
        "mapping": 'write "is map"',
        "sequence": 'write "is iterable"',
        "divisibleby": "write number % divisor == 0",
        "in": "write list contains item",
    },
}

_FOREIGN_METHODS = {
    "items": "loop over the map itself, and read .key and .value",
    "keys": "write | keys",
    "upper": "write | upper",
    "lower": "write | lower",
    "join": "write list | join(separator)",
    "format": "join text with ~",
    "strftime": "write | date('yyyy-MM-dd')",
    "append": "write {% set list = list | merge([item]) %}",
}

_ABSENT_VARIABLES = {
    "trigger": (
        "this execution was started by hand, so it has no trigger; act as the schedule would with "
        "flowdeck run --date or flowdeck backfill, or add a fallback: trigger.date ?? execution.startDate"
    ),
    "True": "write true",
    "False": "write false",
    "None": "write null",
    "secrets": "write secret('NAME')",
    "env": "environment variables are in envs, without their ENV_ prefix and in lower case",
    "variables": "the flow's variables are in vars",
    "loop": "it exists only inside {% for %}; a ForEach task's value is taskrun.value",
}

_REMOVED_TAGS = ("include", "import", "from", "extends", "embed", "autoescape", "flush", "cache", "parallel")
_FOREIGN_TAGS = {
    "elif": 'write "elseif"',
    "elsif": 'write "elseif"',
    "with": 'use "set"',
    "endset": "set takes a value, not a body: {% set name = value %}",
    **dict.fromkeys(("break", "continue"), "Pebble cannot leave a loop early: put an {% if %} around the body"),
    **dict.fromkeys(_REMOVED_TAGS, "Kestra removes this tag from Pebble"),
}


def explain_unexpected(source: str, start: int, token: str, wanted: str) -> tuple[str, str | None]:
    """The message and hint for a token that the grammar has no place for."""
    if not token:
        return f"the text ends where {wanted} should come", f"close the expression, or {_RAW_ADVICE}"
    if token == "'":
        return "this string is never closed", "end it with '"
    before, after = source[max(start - 200, 0) : start], source[start : start + 20]
    advice = (
        hint
        for behind, ahead, hint in _FOREIGN_SYNTAX
        if re.match(ahead, after) and re.search(f"(?:{behind})\\Z", before)
    )
    found = "}}" if after.startswith("}}") else token
    shown = "a string" if len(token) > 1 and token[0] in "'\"" else f'"{found}"'
    return f"expected {wanted}, but found {shown}", next(advice, None)


def explain_tag(name: str, closers: tuple[str, ...], tags: Iterable[str]) -> tuple[str, str | None]:
    """The message and hint for a `{%` that opens no tag which may stand here."""
    if not name:
        return '"{%" opens a tag, but no name follows', _RAW_ADVICE
    if name in ("else", "elseif") or (name.startswith("end") and name[3:] in tags):
        return f'"{name}" has nothing to belong to here', f"expected {{% {closers[-1]} %}}" if closers else None
    return f'there is no tag "{name}"', _FOREIGN_TAGS.get(name) or did_you_mean(name, [*tags, *closers]) or _RAW_ADVICE


def explain_unknown(kind: Kind, name: str) -> tuple[str, str | None]:
    """The message and hint for a filter, function or test that does not exist."""
    hint = _FOREIGN_NAMES[kind].get(name)
    if not hint and kind == "filter" and name in builtins("function"):
        hint = f"{name} is a function: write {builtins('function')[name].usage}"
    if not hint and kind == "function" and name in builtins("filter"):
        hint = f"{name} is a filter: write value | {builtins('filter')[name].usage}"
    return f'there is no {kind} "{name}"', hint or did_you_mean(name, builtins(kind))


def method_hint(name: str) -> str | None:
    """Advice for a method that the value does not have."""
    return _FOREIGN_METHODS.get(name) or did_you_mean(name, builtins("method").keys() - {name})


def variable_hint(name: str, known: Iterable[str]) -> str | None:
    """Advice for a variable that does not exist."""
    if name in _ABSENT_VARIABLES:
        return _ABSENT_VARIABLES[name]
    if name in builtins("function"):
        return f"{name} is a function: write {builtins('function')[name].usage}"
    return did_you_mean(name, known)


def explain_undefined(undefined: Undefined, source: str) -> ExpressionError:
    """Say where a path ends, and what was there instead."""
    path, step, holder, key = undefined.path, undefined.step, undefined.holder, undefined.key
    if step is None:
        message = f'there is no variable "{key}"'
        if holder and key not in _ABSENT_VARIABLES:
            message += f"; there are {_listed(holder)}"
        hint = variable_hint(key, holder)
        return ExpressionError(message, hint=hint, template=source, start=path.start, end=path.start + len(key))
    owner = source[path.start : step.start].rstrip()[:-1].rstrip()
    wanted = f'"{key}"' if isinstance(key, str) else describe(key).removeprefix("the number ")
    hint = None
    if isinstance(holder, Mapping):
        message = f"{owner} has no {wanted}; it " + (f"has {_listed(holder)}" if holder else "is empty")
        hint = _key_hint(owner, key, holder)
    elif isinstance(holder, LISTS) and isinstance(key, int):
        message = f"{owner} has no item {key}; it is {describe(holder)}"
        hint = "write | last for the last item" if key < 0 else "the first item is 0" if holder else None
    else:
        message = f"{owner} has no {wanted}; it is {describe(holder)}"
        if isinstance(holder, str) and holder.lstrip()[:1] in ("{", "["):
            hint = f"parse it first: {'render' if holder.lstrip().startswith('{{') else 'fromJson'}({owner})"
        elif isinstance(holder, LISTS) and holder:
            hint = f"pick an item first, as in {owner}[0]"
        elif holder is None:
            hint = 'give a fallback with "??"'
    return ExpressionError(message, hint=hint, template=source, start=step.start, end=step.end)


def _key_hint(owner: str, key: object, holder: Mapping[object, object]) -> str | None:
    if owner == "trigger" and not holder:
        return _ABSENT_VARIABLES["trigger"]
    if owner == "loop" and key in ("index0", "revindex0"):
        return "loop.index and loop.revindex already count from 0"
    if owner.startswith(("outputs.", "outputs[")) and isinstance(key, str):
        for name, inner in islice(holder.items(), _MOST_LISTED):
            if isinstance(inner, Mapping) and key in inner:
                step = f".{name}" if name in ("vars", "outputs", "values", "row") else "[taskrun.value]"
                return f"it is one level down, as in {owner}{step}.{key}"
    return did_you_mean(java_text(key), map(java_text, islice(holder, 2000)))


def _listed(holder: Mapping[object, object] | Mapping[str, object]) -> str:
    names = ", ".join(map(java_text, islice(holder, _MOST_LISTED)))
    return f"{names} and {len(holder) - _MOST_LISTED:,} more" if len(holder) > _MOST_LISTED else names
