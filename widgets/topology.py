"""A flow's triggers, tasks and branches as a tree."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.text import Text

from widgets.line_list import LineList
from widgets.rows import spread
from widgets.text import literal


class Node(NamedTuple):
    """One row, in the order of the tree. `first` and `last` are its rows in the flow's text."""

    depth: int
    kind: str
    """`task`, `trigger` or `branch`."""
    name: str
    first: int
    column: int
    last: int
    note: str = ""
    type: str = ""
    calls: tuple[str, str] | None = None
    """The namespace and id of a subflow."""
    reads: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    """The tasks whose outputs it reads."""
    gives: tuple[str, ...] = ()
    read_by: tuple[str, ...] = ()


class Look(NamedTuple):
    """What is drawn before a node's name, after it, and at the right edge."""

    glyph: Text
    marks: Text
    aside: Text


class TopologyTree(LineList):
    """Arrows mark the tasks that the cursor's reads from and is read by. Space folds a node's children away."""

    def __init__(self, look: Callable[[Node], Look]) -> None:
        super().__init__()
        self._look = look
        self._tree: Sequence[Node] = ()
        self._folded: set[tuple[str, int]] = set()
        self._rows: list[tuple[Node, str]] = []
        self._is_following = False

    @property
    def current(self) -> Node | None:
        return self._rows[self.cursor][0] if self._rows else None

    @property
    def shows_cursor(self) -> bool:
        return self.has_focus or self._is_following

    def show(self, nodes: Sequence[Node]) -> None:
        self._tree = nodes
        self._rows = []
        hidden_below = None
        for node, guide in zip(nodes, _guides(nodes), strict=True):
            if hidden_below is None or node.depth <= hidden_below:
                hidden_below = node.depth if self._is_folded(node) else None
                self._rows.append((node, guide))
        self.redraw()

    def follow(self, row: int) -> None:
        """Put the cursor on the innermost node that holds a row of the text."""
        around = [index for index, (node, _) in enumerate(self._rows) if node.first <= row <= node.last]
        if (bool(around), around[-1] if around else self.cursor) != (self._is_following, self.cursor):
            self._is_following = bool(around)
            self.move_to(around[-1] if around else self.cursor)

    def key_space(self) -> None:
        if (node := self.current) and node is not self._tree[-1]:
            if self._tree[self._tree.index(node) + 1].depth > node.depth:
                self._folded ^= {(node.name, node.depth)}
            self.show(self._tree)

    def _is_folded(self, node: Node) -> bool:
        return (node.name, node.depth) in self._folded

    @property
    def row_count(self) -> int:
        return len(self._rows)

    def row_text(self, index: int) -> str:
        return self._rows[index][0].name

    def draw_row(self, index: int, width: int) -> list[Text]:
        node, guide = self._rows[index]
        glyph, marks, aside = self._look(node)
        name = literal(node.name, "italic dim" if node.kind == "branch" else "")
        line = Text.assemble((guide, "dim"), glyph, " " if glyph else "", name, marks)
        if (chosen := self.current) and self.shows_cursor and node.kind == "task":
            line.append(" ←" * (node.name in chosen.sources), "cyan")
            line.append(" →" * (node.name in chosen.read_by), "magenta")
        line.append(" …" if self._is_folded(node) else "", "dim")
        # The note gives way to the name, and the type to both.
        if node.note and line.cell_len + aside.cell_len + 6 < width:
            line.append(" ").append(literal(node.note, "dim"))
        if not aside and node.kind != "branch" and line.cell_len + len(node.type) + 2 <= width:
            aside = literal(node.type, "dim")
        return [spread(line, aside, width)]


def _guides(nodes: Sequence[Node]) -> list[str]:
    """The lines that join each node to its parent. Top-level nodes have none."""
    guides, goes_on = [], set[int]()
    for node in reversed(nodes):
        trunk = "".join("│ " if depth in goes_on else "  " for depth in range(1, node.depth))
        guides.append(trunk + ("├ " if node.depth in goes_on else "└ ") if node.depth else "")
        goes_on = {depth for depth in goes_on if depth < node.depth} | {node.depth}
    return guides[::-1]
