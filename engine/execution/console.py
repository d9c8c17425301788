"""Trying things out where a stored task run stood: expressions, and a shell's environment."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from engine.execution.context import RunContext
from engine.expressions import ExpressionError, is_template, parse, to_text
from engine.model import nodes
from engine.model.data import to_data
from engine.model.records import TaskRun
from engine.store.secrets import VARIABLE_PREFIX

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_KINDS = {bool: "boolean", int: "integer", str: "text", list: "list", dict: "map", type(None): "null"}


class Answer(Struct):
    """An expression's value, masked, and the name of its kind."""

    value: Any
    kind: str


def as_template(text: str) -> str:
    """The braces around one expression are optional, also where it quotes others, as `render('{{ a }}')` does."""
    wrapped = f"{{{{ {text} }}}}"
    try:
        parse(wrapped)
    except ExpressionError:
        return text if is_template(text) else wrapped
    return wrapped


def answer(context: RunContext, expression: str) -> Answer:
    value = context.evaluate(as_template(expression))
    data = to_data(value)
    kind = _KINDS.get(type(data), "number") if isinstance(value, str) == isinstance(data, str) else "date or time"
    return Answer(context.run.masker.mask_value(data), kind)


def path_step(key: str | int) -> str:
    """How an expression goes into a value: `.name`, `['odd name']` or `[0]`."""
    if isinstance(key, int):
        return f"[{key}]"
    escaped = key.replace("\\", "\\\\").replace("'", "\\'")
    return f".{key}" if _NAME.fullmatch(key) else f"['{escaped}']"


def output_expression(lineage: Sequence[TaskRun], path: Sequence[str | int]) -> str:
    """How a later task reads an output. `lineage` is the task run and the flowables around it, nearest first."""
    values = [run.value for run in reversed(lineage) if run.value is not None]
    return f"{{{{ outputs{''.join(map(path_step, (lineage[0].task_id, *values, *path)))} }}}}"


def script_that_ran(context: RunContext) -> str | None:
    """A script task's text with its true values. Its own file is gone by the time that the task has failed."""
    entries = context.spec.node.entries if context.spec else {}
    written = [each.text for key in ("script", "commands") if key in entries for each in nodes.scalars_in(entries[key])]
    return "\n".join(context.task_run.rendered.get(text, text) for text in written) or None


def shell_environment(context: RunContext) -> dict[str, str]:
    """The user's environment without flowdeck's secrets, and the held task's `env` with its true values."""
    hidden = (VARIABLE_PREFIX, "FLOWDECK_KEY")
    environment = {name: value for name, value in context.workspace.environment.items() if not name.startswith(hidden)}
    declared = context.spec.node.entries.get("env") if context.spec else None
    if declared is not None:
        extra = {"workingDir": context.task_run.folder}
        written = nodes.data_of(declared)
        if isinstance(declared, nodes.Mapping):
            written = {name: declared.text(name) or "" for name in declared.entries}
            values = {context.render(name, **extra): context.render(text, **extra) for name, text in written.items()}
        else:
            values = context.evaluate(written, **extra) if isinstance(written, str) else {}
        environment |= {name: to_text(value) for name, value in values.items()} if isinstance(values, Mapping) else {}
    return environment | {"WORKING_DIR": context.task_run.folder or ""}
