"""What is known of one text, in rows and columns. It is worked out in a thread, from the engine's analysis."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from engine.workspace.flows import identify
from widgets.rows import SEVERITY_LOOKS
from widgets.topology import Node

if TYPE_CHECKING:
    from engine.analysis.topology import Row
    from engine.model.document import Document
    from engine.model.problems import Problem
    from engine.workspace import Workspace


class Finding(NamedTuple):
    """A problem, from one row and column to another."""

    problem: "Problem"
    start: tuple[int, int]
    end: tuple[int, int]

    @property
    def rank(self) -> int:
        """The gravest is 0."""
        return list(SEVERITY_LOOKS).index(self.problem.severity)


class Study(NamedTuple):
    """While the text is broken, `nodes` are those of the last text that was not, and `is_stale`."""

    text: str
    document: "Document | None"
    """`None` for a flow test."""
    findings: list[Finding]
    nodes: list[Node]
    is_stale: bool

    def node_at(self, row: int, kind: str | None = None) -> Node | None:
        """The innermost node that holds a row."""
        around = (node for node in reversed(self.nodes) if node.first <= row <= node.last)
        return next((node for node in around if kind in (None, node.kind)), None)


def study(workspace: "Workspace", text: str, path: Path, before: Study | None) -> Study:
    from engine.analysis import diagnose
    from engine.analysis.topology import topology
    from engine.model.problems import Source

    source = Source(text, path)

    def place(offset: int) -> tuple[int, int]:
        line, column = source.position(min(offset, len(text)))
        return line - 1, column - 1

    def node(row: "Row") -> Node:
        first, column = place(row.start)
        # A block's end lies at the start of whatever follows it.
        last = place(row.start + len(text[row.start : row.end].rstrip(" \n-")))[0]
        flow = (tuple(row.reads), tuple(row.sources), tuple(row.gives), tuple(row.read_by))
        return Node(row.depth, row.kind, row.label, first, column, last, row.note, row.short_type, row.subflow, *flow)

    def placed(problems: "list[Problem]") -> list[Finding]:
        return [Finding(each, place(each.start), place(each.end)) for each in problems]

    if (file := identify(path, text)) and file.is_test:
        from engine.testing.suite import read_suite

        return Study(text, None, placed(read_suite(source)[1]), [], False)
    document = workspace.load(source)
    findings = placed(diagnose(document, workspace))
    if (rows := topology(document)) is None:
        return Study(text, document, findings, before.nodes if before else [], True)
    return Study(text, document, findings, list(map(node, rows)), False)
