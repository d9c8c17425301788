"""Rewrites a trigger's `conditions` as the one `when` expression that Kestra 2.0 takes."""

import json

from engine.expressions import ExpressionError, parse, tree
from engine.model.nodes import Mapping, Node, Scalar, Sequence
from engine.model.problems import Edit, Fix
from engine.plugins.aliases import current_name

# The date functions, each with the properties that are its further arguments.
_CALLS = {
    "Weekend": ("isWeekend", ()),
    "DayWeekInMonth": ("isDayWeekInMonth", ("dayOfWeek", "dayInMonth")),
    "PublicHoliday": ("isPublicHoliday", ("country", "subDivision")),
}


def conditions_as_when(text: str, trigger: Mapping, key: Scalar) -> tuple[str, Fix | None]:
    """The advice, and the fix where every condition has a counterpart."""
    conditions = trigger.entries[key.text]
    if (expression := _joined(conditions, " and ")) is None or "when" in trigger.entries:
        if current_name(trigger.text("type") or "").endswith(".Flow"):
            return 'use "dependsOn": a list of {namespace, flowId, states, labels, when}', None
        return 'write one "when" expression; hourOfDay(trigger.date) gives the hour', None
    written = "when: " + json.dumps(f"{{{{ {expression} }}}}", ensure_ascii=False)
    end = key.start + len(text[key.start : conditions.end].rstrip())
    return f"write {written}", Fix('Rewrite them as "when"', (Edit(key.start, end, written),))


def _joined(conditions: Node | None, operator: str) -> str | None:
    parts = [_expression(item) for item in conditions.items] if isinstance(conditions, Sequence) else []
    return operator.join(filter(None, parts)) if parts and all(parts) else None


def _expression(condition: Node) -> str | None:
    if not isinstance(condition, Mapping):
        return None
    name = current_name(condition.text("type") or "").rpartition(".")[2]
    if name in ("Or", "Not"):
        inner = _joined(condition.entries.get("conditions"), " or ")
        return inner and ("not " * (name == "Not") + f"({inner})")
    if name == "Expression":
        inner = _lone_expression(condition.text("expression") or "")
        return inner and f"({inner})"
    date = _lone_expression(condition.text("date") or "{{ trigger.date }}")
    if name == "DayWeek" and date:
        return f"dayOfWeek({date}) == '{(condition.text('dayOfWeek') or '').upper()}'"
    if name in _CALLS and date and (name != "PublicHoliday" or condition.text("country")):
        function, keys = _CALLS[name]
        arguments = [date, *(f"'{value.upper()}'" for key in keys if (value := condition.text(key)))]
        return f"{function}({', '.join(arguments)})"
    return None


def _lone_expression(template: str) -> str | None:
    try:
        body = parse(template := template.strip()).body
    except ExpressionError:
        return None
    return template[body[0].value.start : body[0].value.end] if len(body) == 1 and type(body[0]) is tree.Print else None
