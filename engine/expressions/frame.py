"""A template being rendered: its variables, and the paths that are read straight from the tree."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from time import thread_time
from types import ModuleType
from typing import Any

from engine.errors import FlowdeckError, LimitError
from engine.expressions import limits, tree
from engine.expressions.errors import ExpressionError
from engine.expressions.host import Host
from engine.expressions.parser import parse
from engine.expressions.values import LISTS, is_number, java_text, to_text

# What an operation raises when the values that it was given don't suit it.
FAULTS = (FlowdeckError, ValueError, ArithmeticError)
ABSENT: Any = object()
# Longer texts are mostly data that was passed to render(), and would pin memory.
_LONGEST_CACHED = 65_536


class Undefined(Exception):
    """A path leads nowhere. `??`, `default` and `is defined` expect this, so it is explained only if it escapes."""

    def __init__(self, path: tree.Path | tree.Access, step: tree.Expression | None, holder: Any, key: Any) -> None:
        self.path = path
        self.step = step
        self.holder = holder
        self.key = key


class _Subtraction(Exception):
    """The hyphen at this offset has turned out not to be part of a key."""

    def __init__(self, offset: int) -> None:
        self.offset = offset


class Session:
    """One rendering, with the macros and `render()` calls inside it, which all draw on the same limits."""

    __slots__ = ("answers", "asked", "deadline", "host", "iterations")

    def __init__(self, host: Host) -> None:
        self.host = host
        self.iterations = 0
        self.deadline = 0.0
        # What http() and subflow() have answered, so that starting a template again repeats no side effect.
        self.answers: list[Any] = []
        self.asked = 0

    def tick(self) -> None:
        """Count one round of a loop, or one call of a macro, block or template."""
        self.iterations += 1
        if self.iterations > limits.MAX_ITERATIONS:
            raise LimitError(f"the template loops more than the limit of {limits.MAX_ITERATIONS:,} times")
        if self.iterations % 16 == 1:
            self.deadline = self.deadline or thread_time() + limits.MAX_SECONDS
            if thread_time() > self.deadline:
                raise LimitError(f"the template computes for more than the limit of {limits.MAX_SECONDS:g} seconds")

    def run(
        self, source: str, context: Mapping[str, Any], *, typed: bool = False, depth: int = 0, keep_raw: bool = False
    ) -> Any:
        """Render once. If `typed`, a lone expression gives its value."""
        compat, asked = self.host.compat, self.asked
        subtractions: frozenset[int] = frozenset()
        while True:
            frame = Frame(self, _read(source, compat, subtractions), context, depth, keep_raw)
            template = frame.template
            try:
                if len(template.body) == 1 and type(only := template.body[0]) is tree.Print:
                    value = frame.value(only.value)
                    return value if typed else frame.show(only, value)
                return frame.text(template.body)
            except _Subtraction as found:
                subtractions |= {found.offset}
                self.asked = asked
            except Undefined as undefined:
                from engine.expressions.hints import explain_undefined

                raise explain_undefined(undefined, source) from None
            except RecursionError:
                raise frame.fault(template, LimitError("the template or its values are nested too deeply")) from None


class _Parsed:
    """A tree, and the compiled code of those of its nodes that have needed any."""

    __slots__ = ("programs", "template")

    def __init__(self, source: str, compat: str, subtractions: frozenset[int]) -> None:
        self.template = parse(source, compat, subtractions)
        self.programs: dict[tree.Node, Any] = {}


_parsed = lru_cache(maxsize=4096)(_Parsed)


def _read(source: str, compat: str, subtractions: frozenset[int]) -> _Parsed:
    return (_parsed if len(source) <= _LONGEST_CACHED else _Parsed)(source, compat, subtractions)


def shared_tree(template: str, compat: str = "1.3", subtractions: frozenset[int] = frozenset()) -> tree.Template:
    """`parser.parse` through the renderer's cache, so that checking a flow and then running it parses once."""
    return _read(template, compat, subtractions).template


@cache
def _compiler() -> ModuleType:
    """Imported on first need: with Jinja2 it costs more than everything else in a short run."""
    from engine.expressions import compiler

    return compiler


class Frame:
    """The variables in reach: the scopes that `set` and `for` fill, and under them the context."""

    __slots__ = ("context", "depth", "keep_raw", "looped_null", "parsed", "scopes", "session", "template")

    def __init__(
        self, session: Session, parsed: _Parsed, context: Mapping[str, Any], depth: int, keep_raw: bool
    ) -> None:
        self.session = session
        self.parsed = parsed
        self.template = parsed.template
        self.context = context
        self.depth = depth
        self.keep_raw = keep_raw
        self.scopes: list[dict[str, Any]] = [{}]
        self.looped_null = False

    @property
    def host(self) -> Host:
        return self.session.host

    def variables(self) -> Mapping[str, Any]:
        from collections import ChainMap

        # Only reading goes through the chain, so the context need not be mutable.
        return ChainMap(*reversed(self.scopes), self.context) if any(self.scopes) else self.context  # type: ignore[arg-type]

    def deeper(self) -> int:
        """The depth of a macro, block or template that is called from here."""
        self.session.tick()
        if self.depth >= limits.MAX_CALL_DEPTH:
            raise LimitError(
                f"macros, blocks and render() call each other more than {limits.MAX_CALL_DEPTH} deep",
                hint="look for one that calls itself without end",
            )
        return self.depth + 1

    def inner(self, context: Mapping[str, Any]) -> Frame:
        return Frame(self.session, self.parsed, context, self.deeper(), self.keep_raw)

    def fault(self, node: tree.Node, error: Exception) -> ExpressionError:
        """The error, placed at the node unless it has a place in this template already."""
        source = self.template.source
        if isinstance(error, ExpressionError) and error.template is source:
            return error
        if isinstance(error, FlowdeckError):
            message, hint = error.message, error.hint
        elif isinstance(error, ArithmeticError):
            message, hint = "a number or a date is out of range", None
        else:
            message, hint = str(error), None
        return ExpressionError(message, hint=hint, template=source, start=node.start, end=node.end)

    def text(self, body: Iterable[tree.Node]) -> str:
        pieces: list[str] = []
        size = 0
        for node in body:
            produced: Iterable[str]
            if type(node) is tree.Text:
                produced = (node.text,)
            elif type(node) is tree.Print:
                produced = (self.show(node, self.value(node.value)),)
            elif type(node) is tree.Raw:
                produced = (self.raw(node),)
            else:
                produced = _compiler().run_tag(self, node)
            try:
                for piece in produced:
                    size += len(piece)
                    limits.check_text(size)
                    pieces.append(piece)
            except LimitError as error:
                raise self.fault(node, error) from None
        return "".join(pieces)

    def raw(self, node: tree.Raw) -> str:
        """Text that will be rendered again keeps its markers."""
        return self.template.source[node.start : node.end] if self.keep_raw else node.text

    def show(self, node: tree.Node, value: object) -> str:
        try:
            return to_text(value)
        except FAULTS as error:
            raise self.fault(node, error) from None

    def value(self, node: tree.Expression) -> Any:
        if type(node) is tree.Path:
            return self.path(node)
        if type(node) is tree.Literal:
            return node.value
        if type(node) is tree.Group:
            return self.value(node.inner)
        if type(node) is tree.Binary and node.operator in ("??", "???"):
            return self.fallback(node)
        return _compiler().run_expression(self, node)

    def attempt(self, node: tree.Expression, otherwise: Any = None) -> Any:
        try:
            return self.value(node)
        except Undefined:
            return otherwise

    def fallback(self, node: tree.Binary) -> Any:
        value = self.attempt(node.left, ABSENT)
        return self.value(node.right) if value is ABSENT or (value is None and node.operator == "??") else value

    def path(self, node: tree.Path) -> Any:
        name = node.name
        for scope in reversed(self.scopes):
            if name in scope:
                return self.follow(node, scope[name])
        try:
            value = self.context[name]
        except KeyError:
            if name != "_context":
                raise Undefined(node, None, self.variables(), name) from None
            value = self.variables()
        return self.follow(node, value)

    def follow(self, node: tree.Path | tree.Access, value: Any) -> Any:
        for step in node.steps:
            key = step.name if type(step) is tree.Key else self.value(step)
            if type(value) is dict and type(key) is str:
                found = value.get(key, ABSENT)
            else:
                found = self._member(step, value, key)
            if found is ABSENT:
                if type(step) is tree.Key and "-" in key:
                    self._suspect_subtraction(step, value)
                raise Undefined(node, step, value, key)
            value = found
        return value

    def _member(self, step: tree.Expression, holder: Any, key: Any) -> Any:
        """Only keys, indexes and the listed Java methods: no path reaches an attribute of a Python object."""
        if key is None:
            raise self.fault(step, FlowdeckError("this key is null"))
        if holder is None or isinstance(key, (*LISTS, Mapping)):
            return ABSENT
        if isinstance(holder, Mapping):
            found = holder.get(key, ABSENT)
            # The keys of a loop's outputs are text, also where its values were numbers.
            return holder.get(java_text(key), ABSENT) if found is ABSENT and is_number(key) else found
        if isinstance(holder, LISTS):
            if isinstance(key, str) and key.isdecimal() and len(key) < 10:
                key = int(key)
            if type(key) is int:
                return holder[key] if 0 <= key < len(holder) else ABSENT
        if not isinstance(key, str):
            return ABSENT
        from engine.expressions.calls import read_property

        return read_property(self, step, holder, key)

    def _suspect_subtraction(self, step: tree.Key, holder: Any) -> None:
        name = step.name
        while "-" in name:
            name = name.rpartition("-")[0]
            if self._member(step, holder, name) is not ABSENT:
                raise _Subtraction(step.start + len(name))
