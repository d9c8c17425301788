"""What is known of one text, in rows and columns. It is worked out in a thread, from the engine's analysis."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from widgets.rows import SEVERITY_LOOKS
from widgets.topology import Node

if TYPE_CHECKING:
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
    findings: list[Finding]
    nodes: list[Node]
    is_stale: bool

    def node_at(self, row: int, kind: str | None = None) -> Node | None:
        """The innermost node that holds a row."""
        around = (node for node in reversed(self.nodes) if node.first <= row <= node.last)
        return next((node for node in around if kind in (None, node.kind)), None)


def study(workspace: "Workspace", text: str, path: Path, before: Study | None) -> Study:
    from engine.model.problems import Source

    source = Source(text, path)

    def place(offset: int) -> tuple[int, int]:
        line, column = source.position(min(offset, len(text)))
        return line - 1, column - 1

    document = workspace.load(source)
    findings = [Finding(problem, place(problem.start), place(problem.end)) for problem in document.problems]
    if document.root is None:
        return Study(text, document, findings, before.nodes if before else [], True)
    nodes = [
        Node(
            len(list(s.ancestors())),
            "task",
            s.id,
            place(s.written.start)[0],
            place(s.written.end - 1)[0],
            "",
            s.type.rpartition(".")[2],
        )
        for s in document.tasks
    ]
    return Study(text, document, findings, nodes, False)
