"""A template as a tree. Each node covers `template[node.start:node.end]`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec import Struct


class Node(Struct, eq=False, gc=False):
    start: int
    end: int


class Expression(Node):
    """A node that has a value."""


class Literal(Expression):
    value: str | int | float | bool | None


class Key(Expression):
    """The name after a dot.

    A name with hyphens (`fetch-data`) is one key, unless it turns out to be a subtraction: see `parse`.
    """

    name: str


class Path(Expression):
    """A variable and the steps into it, as in `outputs.each[taskrun.value].uri`.

    A step is a `Key`, or whatever expression stands in square brackets.
    """

    name: str
    steps: tuple[Expression, ...]


class Access(Expression):
    """Steps into anything but a variable, as in `fromJson(body).rows[0]`."""

    target: Expression
    steps: tuple[Expression, ...]


class Argument(Node):
    name: str | None
    value: Expression


class Invocation(Expression):
    """Something called by name. The name starts at `name_start`."""

    name: str
    name_start: int
    arguments: tuple[Argument, ...]


class Call(Invocation):
    """A function or a macro."""


class Filter(Invocation):
    target: Expression


class Method(Invocation):
    target: Expression


class Test(Invocation):
    target: Expression
    negated: bool


class Unary(Expression):
    operator: str
    operand: Expression


class Binary(Expression):
    operator: str
    left: Expression
    right: Expression


class Conditional(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression


class Group(Expression):
    """Parentheses."""

    inner: Expression


class ListOf(Expression):
    items: tuple[Expression, ...]


class MapOf(Expression):
    keys: tuple[Expression, ...]
    values: tuple[Expression, ...]


class Interpolation(Expression):
    """A double-quoted string with `#{...}` in it."""

    parts: tuple[Expression, ...]


class Captured(Expression):
    """The text of a `filter` tag's body, on which its filters work."""

    body: Body


class Text(Node):
    text: str


class Raw(Node):
    """A `raw` block. The node covers the markers too; `text` is what lies between them."""

    text: str


class Print(Node):
    """`{{ value }}`, or a `filter` tag."""

    value: Expression


class Branch(Node):
    condition: Expression
    body: Body


class If(Node):
    branches: tuple[Branch, ...]
    otherwise: Body


class For(Node):
    name: str
    items: Expression
    body: Body
    otherwise: Body


class Set(Node):
    name: str
    value: Expression


class Macro(Node):
    """Each parameter is an `Argument` whose value is its default."""

    name: str
    parameters: tuple[Argument, ...]
    body: Body


class Block(Node):
    name: str
    body: Body


Body = tuple[Node, ...]


class Template(Node):
    source: str
    body: Body
    macros: dict[str, Macro]
    blocks: dict[str, Block]


def children(node: Node) -> list[Node]:
    """The nodes directly inside `node`, in the order of the text."""
    found: list[Node] = []
    for field in node.__struct_fields__:
        value: Any = getattr(node, field)
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, tuple):
            found.extend(value)
    return sorted(found, key=lambda child: child.start)


def walk(node: Node) -> Iterator[Node]:
    """`node` and everything inside it, parents first."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(children(node)))


def constant_key(step: Expression) -> Any:
    """The key or index that a step of a path names, or None if that is known only when rendering."""
    if isinstance(step, Key):
        return step.name
    return step.value if isinstance(step, Literal) else None
