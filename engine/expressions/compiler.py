"""Compiles expressions and tags to Jinja2's nodes, and runs them in its sandbox.

Compiling costs a millisecond and most templates render once, so code is compiled for a *shape*: the structure
alone, without names, constants or operators. The code reaches those through the tree's nodes, which it is handed as
a list of *slots*. `{{ (a.b | number) + 1 }}` and `{{ (c | length) * 2 }}` run the same code.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from jinja2 import Template, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from engine.expressions import tree
from engine.expressions.frame import Frame
from engine.expressions.runtime import OPERATIONS

# The name of a Jinja2 construct and its parts; or the name of an operation, its slot and its operands.
Shape = tuple[Any, ...]

# What lies deeper is compiled apart: Python allows only 20 nested loops, and Jinja2's generator recurses.
_DEEPEST = 12
# The items of a longer list, map or body are compiled one by one, so that they share their code.
_WIDEST = 24

_ENVIRONMENT = ImmutableSandboxedEnvironment(optimized=False, cache_size=0)
# Compiled code can call our operations and nothing else. As filters, they are called with no wrapper.
_ENVIRONMENT.filters = dict(OPERATIONS)
_ENVIRONMENT.tests = {}
_ENVIRONMENT.globals = {}


def run_expression(frame: Frame, node: tree.Expression) -> Any:
    program, slots = frame.parsed.programs.get(node) or _prepare(frame, node)
    context = _ENVIRONMENT.context_class(_ENVIRONMENT, {"frame": frame, "slots": slots}, None, {})
    for _ in program.root_render_func(context):
        pass
    return context.vars["result"]


def run_tag(frame: Frame, node: tree.Node) -> Iterator[str]:
    program, slots = frame.parsed.programs.get(node) or _prepare(frame, node)
    return program.root_render_func(program.new_context({"frame": frame, "slots": slots}, shared=True))


def _prepare(frame: Frame, node: tree.Node) -> tuple[Template, list[tree.Node]]:
    shaper = _Shaper()
    is_value = isinstance(node, tree.Expression)
    shape = ("Assign", shaper.expression(node, 0)) if is_value else shaper.body((node,), 0)
    prepared = frame.parsed.programs[node] = _compile(shape), shaper.slots
    return prepared


class _Shaper:
    """Parts a tree into its shape and its slots."""

    __slots__ = ("slots",)

    def __init__(self) -> None:
        self.slots: list[tree.Node] = []

    def operation(self, name: str, node: tree.Node, *operands: Shape) -> Shape:
        self.slots.append(node)
        return (name, len(self.slots) - 1, *operands)

    def expression(self, node: Any, depth: int) -> Shape:
        operation, kind = self.operation, type(node)
        if kind is tree.Path:
            return operation("path", node)
        if kind is tree.Literal:
            return operation("literal", node)
        if kind is tree.Group:
            return self.expression(node.inner, depth)
        if depth > _DEEPEST:
            return operation("value", node)
        depth += 1
        if kind is tree.Binary:
            if node.operator in ("??", "???"):
                return operation("fallback", node)
            if node.operator in ("and", "or"):
                return (node.operator.title(), self.condition(node.left, depth), self.condition(node.right, depth))
            return operation("binary", node, self.expression(node.left, depth), self.expression(node.right, depth))
        if kind in _APPLIED:
            tolerant = (kind, node.name) in _TOLERANT
            target = operation("attempt", node.target) if tolerant else self.expression(node.target, depth)
            return operation(_APPLIED[kind], node, target, self.arguments(node, depth))
        if kind is tree.Call:
            return operation("call_function", node, self.arguments(node, depth))
        if kind is tree.Access:
            return operation("follow", node, self.expression(node.target, depth))
        if kind is tree.Unary:
            return operation("unary", node, self.expression(node.operand, depth))
        if kind is tree.Conditional:
            condition = operation("truth_or_null", node.condition, self.expression(node.condition, depth))
            return ("CondExpr", condition, self.expression(node.then, depth), self.expression(node.otherwise, depth))
        if kind is tree.ListOf:
            return self.values(node.items, depth)
        if kind is tree.MapOf:
            return operation("make_map", node, self.values(node.keys, depth), self.values(node.values, depth))
        if kind is tree.Interpolation:
            return operation("interpolate", node, self.values(node.parts, depth))
        assert kind is tree.Captured
        return operation("body", node)

    def values(self, items: Sequence[tree.Expression], depth: int) -> Shape:
        if len(items) > _WIDEST:
            return self.operation("each_value", tree.ListOf(items[0].start, items[-1].end, tuple(items)))
        return ("List", *[self.expression(item, depth) for item in items])

    def arguments(self, node: tree.Invocation, depth: int) -> Shape:
        return self.values([argument.value for argument in node.arguments], depth) if node.arguments else ("List",)

    def condition(self, node: tree.Expression, depth: int) -> Shape:
        return self.operation("truth", node, self.expression(node, depth))

    def body(self, body: tree.Body, depth: int) -> Shape:
        if len(body) > _WIDEST:
            return ("Body", ("Output", self.operation("body", tree.Captured(body[0].start, body[-1].end, body))))
        return ("Body", *(self.statement(node, depth) for node in body if type(node) is not tree.Macro))

    def statement(self, node: tree.Node, depth: int) -> Shape:
        operation, inner = self.operation, depth + 1
        match node:
            case tree.Text():
                return ("Output", operation("text", node))
            case tree.Raw():
                return ("Output", operation("raw", node))
            case tree.Block():
                return ("Output", operation("body", node))
            case tree.Print():
                return ("Output", operation("show", node, self.expression(node.value, depth)))
            case tree.Set():
                return ("ExprStmt", operation("assign", node, self.expression(node.value, depth)))
            case tree.If() if depth <= _DEEPEST:
                branches = [(self.condition(b.condition, depth), self.body(b.body, inner)) for b in node.branches]
                return ("If", self.body(node.otherwise, inner), *branches)
            case tree.For() if depth <= _DEEPEST:
                otherwise = ("If", ("Body",), (operation("was_empty", node), self.body(node.otherwise, inner)))
                items = operation("loop", node, self.expression(node.items, depth))
                return ("For", items, self.body(node.body, inner), otherwise)
            case _:
                return ("Output", operation("tag", node))


_APPLIED: dict[type, str] = {tree.Filter: "call_filter", tree.Test: "call_test", tree.Method: "call_method"}
# These take an undefined operand for null.
_TOLERANT = {(tree.Filter, "default"), (tree.Test, "defined")}


@lru_cache(maxsize=2048)
def _compile(shape: Shape) -> Template:
    built = _build(shape)
    root = nodes.Template(built if isinstance(built, list) else [built])
    return _ENVIRONMENT.from_string(root.set_lineno(1).set_environment(_ENVIRONMENT))  # type: ignore[arg-type]


def _build(shape: Shape) -> Any:
    name, *parts = shape
    if name in OPERATIONS:
        slot = nodes.Getitem(nodes.Name("slots", "load"), nodes.Const(parts[0]), "load")
        return nodes.Filter(nodes.Name("frame", "load"), name, [slot, *map(_build, parts[1:])], [], None, None)
    if name == "If":
        first, *others = (nodes.If(_build(test), _build(body), [], []) for test, body in parts[1:])
        return nodes.If(first.test, first.body, others, _build(parts[0]))
    built = [_build(part) for part in parts]
    match name:
        case "Body":
            return built
        case "Assign":
            return nodes.Assign(nodes.Name("result", "store"), *built)
        case "For":
            return nodes.For(nodes.Name("round", "store"), built[0], built[1], [built[2]], None, False)
        case "List" | "Output":
            return getattr(nodes, name)(built)
        case _:
            return getattr(nodes, name)(*built)
