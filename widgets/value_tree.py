"""Outputs, inputs and KV values as a foldable tree."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

import msgspec
from rich.text import Text
from textual.binding import Binding, BindingType

from widgets import units
from widgets.line_list import LineList
from widgets.log_view import wrap_cells
from widgets.text import literal, plain, plain_lines

ValuePath = tuple[str | int, ...]

_OPEN_AT_FIRST = 30  # A larger branch starts folded, and so does all that lies this deep:
_DEPTH_AT_FIRST = 3
_SHORT_TEXT = 40
_ENCODER = msgspec.json.Encoder(
    enc_hook=str, decimal_format=lambda number: msgspec.Raw(str(number)) if number.is_finite() else str(number)
)


def value_text(value: Any, indent: int = 0) -> str:
    """Text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return msgspec.json.format(_ENCODER.encode(value), indent=indent).decode()


def summary(value: Any) -> str:
    """How much a map or list holds, and any other value itself."""
    if _is_branch(value):
        return units.count(len(value), "key" if isinstance(value, Mapping) else "item")
    return value_text(value) or '""'


def value_style(value: Any) -> str:
    """A colour for each kind of value, so that `1` and `"1"` look different."""
    if isinstance(value, str):
        return "green"
    return "magenta" if value is None or isinstance(value, bool) else "cyan"


class Node(NamedTuple):
    """A value and where it lies. With `line`, the row is one line of an unfolded text."""

    path: ValuePath
    value: Any
    line: str | None = None


def _children(value: Any) -> Iterator[tuple[Any, Any]]:
    return iter(value.items()) if isinstance(value, Mapping) else enumerate(value)


def _is_branch(value: Any) -> bool:
    return isinstance(value, Mapping | list | tuple) and len(value) > 0


def _is_long_text(value: Any) -> bool:
    return isinstance(value, str) and (len(value) > _SHORT_TEXT or "\n" in value)


class ValueTree(LineList):
    """Maps and lists fold; so does long text, which unfolds into its lines."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "fold")]

    def __init__(self, *, empty: str = "", id: str | None = None) -> None:
        super().__init__(empty=empty, id=id)
        self._root: Any = {}
        self._shown: list[Node] = []
        self._chosen_folds: dict[ValuePath, bool] = {}

    @property
    def current(self) -> Node | None:
        return self._shown[self.cursor] if self._shown else None

    def show(self, root: Mapping[str, Any]) -> None:
        """Show these values, keeping the folds that the user chose."""
        self._root = root
        self._shown = list(self._flatten((), root))
        self.redraw()

    def _is_open(self, path: ValuePath, value: Any) -> bool:
        if path in self._chosen_folds:
            return self._chosen_folds[path]
        return _is_branch(value) and len(value) <= _OPEN_AT_FIRST and len(path) <= _DEPTH_AT_FIRST

    def _flatten(self, parent: ValuePath, branch: Any) -> Iterator[Node]:
        for key, value in _children(branch):
            path = (*parent, key)
            yield Node(path, value)
            if self._is_open(path, value):
                if _is_branch(value):
                    yield from self._flatten(path, value)
                elif _is_long_text(value):
                    yield from (Node(path, value, line) for line in plain_lines(value.removesuffix("\n")))

    def _set_open(self, node: Node, is_open: bool) -> None:
        self._chosen_folds[node.path] = is_open
        self.show(self._root)
        self._go_to_path(node.path)

    def _go_to_path(self, path: ValuePath) -> None:
        self.go_to(next(index for index, node in enumerate(self._shown) if node.path == path))

    def action_fold(self) -> None:
        if (node := self.current) is not None:
            self._set_open(node, not self._is_open(node.path, node.value))

    def action_sideways(self, direction: int) -> None:
        if (node := self.current) is None:
            return
        if direction > 0 or self._is_open(node.path, node.value):
            self._set_open(node, direction > 0 and (_is_branch(node.value) or _is_long_text(node.value)))
        elif len(node.path) > 1:
            self._go_to_path(node.path[:-1])

    @property
    def row_count(self) -> int:
        return len(self._shown)

    def row_text(self, index: int) -> str:
        path, value, line = self._shown[index]
        return line if line is not None else f"{path[-1]} {'' if _is_branch(value) else value_text(value)}"

    def copy_text(self) -> str | None:
        return None if self.current is None else value_text(self.current.value, indent=2)

    def draw_row(self, index: int, width: int) -> list[Text]:
        path, value, line = self._shown[index]
        indent = "  " * (len(path) - 1)
        if line is not None:
            pieces = wrap_cells(Text(line, "green"), width - len(indent) - 4)
            return [Text.assemble(indent, ("  │ ", "dim"), piece) for piece in pieces]
        is_open = self._is_open(path, value)
        arrow = " " if not (_is_branch(value) or _is_long_text(value)) else "▾" if is_open else "▸"
        name = f"[{path[-1]}]" if isinstance(path[-1], int) else plain(str(path[-1]), 200)
        row = Text.assemble(indent, (f"{arrow} ", "dim"), (name, "bold"), "  ")
        if _is_branch(value):
            row.append(summary(value), "dim")
        elif is_open and isinstance(value, str):
            row.append(units.count(len(value), "character"), "dim")
        else:
            row.append_text(literal(summary(value), value_style(value), limit=2 * width))
        row.truncate(width, overflow="ellipsis")
        return [row]
