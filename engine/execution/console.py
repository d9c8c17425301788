"""Trying things out where a stored task run stood: expressions, their completions, and a shell's environment."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct

from engine.errors import FlowdeckError
from engine.execution.context import RunContext
from engine.expressions import to_text
from engine.expressions.catalogue import builtins
from engine.model import nodes
from engine.model.data import to_data
from engine.model.records import TaskRun
from engine.store.secrets import VARIABLE_PREFIX

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_PATH_AT_END = re.compile(r"(?<![\w.\])])([A-Za-z_]\w*(?:\.[\w-]+|\[(?:'[^']*'|\d+)\])*)\.([\w-]*)$")
_QUOTED_AT_END = re.compile(r"\b(kv|secret)\(\s*(['\"])([\w.-]*)$")
_WORD_AT_END = re.compile(r"(\|\s*)?(?<![\w.'\"])(\w*)$")
_MOST_COMPLETIONS = 100
_KINDS = {bool: "boolean", int: "integer", str: "text", list: "list", dict: "map", type(None): "null"}


class Answer(Struct):
    """An expression's value, masked, and the name of its kind."""

    value: Any
    kind: str


def answer(context: RunContext, expression: str) -> Answer:
    """The braces are optional."""
    is_template = "{{" in expression.partition("'")[0].partition('"')[0] or "{%" in expression
    value = context.evaluate(expression if is_template else f"{{{{ {expression} }}}}")
    data = to_data(value)
    kind = _KINDS.get(type(data), "number") if isinstance(value, str) == isinstance(data, str) else "date or time"
    return Answer(context.run.masker.mask_value(data), kind)


def completions(context: RunContext, before: str) -> list[tuple[str, str, str]]:
    """For the text before the cursor: a name, a note on it, and that text completed. It calls no function."""
    return list(islice(_completions(context, before[-500:], before[:-500]), _MOST_COMPLETIONS))


def _completions(context: RunContext, before: str, earlier: str) -> Iterator[tuple[str, str, str]]:
    if path := _PATH_AT_END.search(before):
        try:
            value = context.evaluate(f"{{{{ {path[1]} }}}}")
        except FlowdeckError:
            return
        for key in value if isinstance(value, Mapping) else ():
            if str(key).startswith(path[2]) and not context.run.masker.holds(str(key)):
                yield str(key), _glimpse(context, value[key]), earlier + before[: path.end(1)] + _step(key)
    elif quoted := _QUOTED_AT_END.search(before):
        store = context.workspace.store
        names = (
            (each.key for each in store.kv.entries()) if quoted[1] == "kv" else (s.name for s in store.secrets.names())
        )
        for name in dict.fromkeys(names):
            if name.lower().startswith(quoted[3].lower()):
                yield name, quoted[1], f"{earlier}{before[: quoted.start(3)]}{name}{quoted[2]})"
    elif (word := _WORD_AT_END.search(before)) and (word[1] or word[2]) and not before.count("'") % 2:
        head = earlier + before[: word.start(2)]
        for name in () if word[1] else context.variables():
            if name.startswith(word[2]):
                yield name, "variable", head + name
        for name, builtin in sorted(builtins("filter" if word[1] else "function").items()):
            if name.startswith(word[2]):
                yield name, builtin.doc, head + name + ("" if word[1] else "(")


def _glimpse(context: RunContext, value: Any) -> str:
    if isinstance(value, Mapping | list):
        return "map" if isinstance(value, Mapping) else "list"
    return context.run.masker.mask(to_text(value))[:80]


def _step(key: str | int) -> str:
    if isinstance(key, int):
        return f"[{key}]"
    escaped = key.replace("\\", "\\\\").replace("'", "\\'")
    return f".{key}" if _NAME.fullmatch(key) else f"['{escaped}']"


def output_expression(lineage: Sequence[TaskRun], path: Sequence[str | int]) -> str:
    """How a later task reads an output. `lineage` is the task run and the flowables around it, nearest first."""
    values = [run.value for run in reversed(lineage) if run.value is not None]
    return f"{{{{ outputs{''.join(map(_step, (lineage[0].task_id, *values, *path)))} }}}}"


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
