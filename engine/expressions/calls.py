"""Calls the filters, tests, functions, methods and macros that a template names."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from engine.errors import FlowdeckError
from engine.expressions import tree
from engine.expressions.catalogue import Builtin, Kind, builtins
from engine.expressions.frame import ABSENT, FAULTS, Frame
from engine.expressions.values import describe


def call_filter(frame: Frame, node: tree.Filter, operand: Any, arguments: list[Any]) -> Any:
    builtin = builtins("filter").get(node.name) or _unknown(frame, node, "filter")
    if operand is None and builtin.null == "skipped":
        return None
    return _call(frame, node, builtin, [operand], arguments)


def call_test(frame: Frame, node: tree.Test, operand: Any, arguments: list[Any]) -> bool:
    builtin = builtins("test").get(node.name) or _unknown(frame, node, "test")
    return bool(_call(frame, node, builtin, [operand], arguments)) != node.negated


def call_function(frame: Frame, node: tree.Call, arguments: list[Any]) -> Any:
    builtin = builtins("function").get(node.name)
    if builtin is None:
        macro = frame.template.macros.get(node.name) or _unknown(frame, node, "function")
        return _call_macro(frame, node, macro, arguments)
    if not builtin.blocks:
        return _call(frame, node, builtin, [], arguments)
    if not frame.session.host.may_wait:
        raise frame.fault(_from_name(node), FlowdeckError(f"{node.name}() is called only in a run"))
    session = frame.session
    if session.asked == len(session.answers):
        session.answers.append(_call(frame, node, builtin, [], arguments))
    session.asked += 1
    return session.answers[session.asked - 1]


def call_method(frame: Frame, node: tree.Method, operand: Any, arguments: list[Any]) -> Any:
    builtin = _method(operand, node.name)
    if builtin is None:
        from engine.expressions.hints import method_hint

        error = FlowdeckError(f"{describe(operand)} has no method {node.name}()", hint=method_hint(node.name))
        raise frame.fault(_from_name(node), error)
    return _call(frame, node, builtin, [operand], arguments)


def read_property(frame: Frame, step: tree.Expression, holder: Any, name: str) -> Any:
    """Pebble reads `text.length` and `list.empty` by calling a method that takes no arguments."""
    builtin = _method(holder, name)
    if builtin is None or any(parameter.required for parameter in builtin.parameters):
        return ABSENT
    return _call(frame, tree.Call(step.start, step.end, name, step.start, ()), builtin, [holder], [])


def _method(operand: Any, name: str) -> Builtin | None:
    """Pebble ignores the case of a method's name, and tries it with a getter's prefixes."""
    for prefix in ("get", "is", "has", ""):
        builtin = _methods_by_folded_name().get(prefix + name.lower())
        if builtin and operand is not None and builtin.suits(operand):
            return builtin
    return None


@lru_cache(maxsize=1)
def _methods_by_folded_name() -> Mapping[str, Builtin]:
    return {name.lower(): builtin for name, builtin in builtins("method").items()}


_arrange = lru_cache(maxsize=1024)(lambda builtin, *names: builtin.arrange(list(names)))


def _call(frame: Frame, node: tree.Invocation, builtin: Builtin, values: list[Any], arguments: list[Any]) -> Any:
    try:
        places = _arrange(builtin, *[argument.name for argument in node.arguments])
        values += [None if place is None else arguments[place] for place in places]
        masker = frame.session.host.masker
        if masker and builtin.pure:
            from engine.expressions.secrecy import call_with_secrets

            return call_with_secrets(masker, builtin, frame, values)
        return builtin.call(frame, values)
    except FAULTS as error:
        raise frame.fault(_from_name(node), error) from None


def _call_macro(frame: Frame, node: tree.Call, macro: tree.Macro, arguments: list[Any]) -> str:
    names = [str(parameter.name) for parameter in macro.parameters]
    try:
        given = {}
        for index, (argument, value) in enumerate(zip(node.arguments, arguments, strict=True)):
            name = argument.name or (names[index] if index < len(names) else None)
            if name not in names:
                raise FlowdeckError(f"these arguments don't fit the macro {macro.name}({', '.join(names)})")
            given[name] = value
        defaults = {str(each.name): frame.value(each.value) for each in macro.parameters if each.name not in given}
        return frame.inner(defaults | given).text(macro.body)
    except FAULTS as error:
        raise frame.fault(node, error) from None


def _from_name(node: tree.Invocation) -> tree.Node:
    return tree.Node(node.name_start, node.end)


def _unknown(frame: Frame, node: tree.Invocation, kind: Kind) -> Any:
    from engine.expressions.hints import explain_unknown

    message, hint = explain_unknown(kind, node.name)
    name = tree.Node(node.name_start, node.name_start + len(node.name))
    raise frame.fault(name, FlowdeckError(message, hint=hint))
