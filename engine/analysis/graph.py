"""A topology as text, and as a Mermaid flowchart."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from engine.analysis.topology import Row

_AFTER_THE_TASKS = ("errors", "finally", "listeners", "afterExecution")


class _Tree(Struct):
    row: Row
    name: str
    children: "list[_Tree]" = []


def _nested(rows: Sequence[Row]) -> _Tree:
    path = [_Tree(Row(-1, "branch", "", 0, 0, layout="sequence"), "flow")]
    for number, row in enumerate(rows):
        del path[row.depth + 1 :]
        path.append(_Tree(row, f"n{number}"))
        path[-2].children.append(path[-1])
    return path[0]


def as_text(title: str, rows: Sequence[Row], *, data: bool = False, is_ascii: bool = False) -> str:
    """With `data`, each task also has what it reads and who reads it."""
    middle, last, stem = ("|- ", "`- ", "|  ") if is_ascii else ("├─ ", "└─ ", "│  ")

    def lines(tree: _Tree, margin: str) -> Iterator[str]:
        for child in tree.children:
            row, is_last = child.row, child is tree.children[-1]
            notes = [row.note]
            if data:
                notes += [
                    f"{verb} {', '.join(names)}"
                    for verb, names in (("reads", row.reads), ("read by", row.read_by))
                    if names
                ]
            note = "; ".join(filter(None, notes))
            words = (row.label + ":" * (row.kind == "branch"), row.short_type, note and f"({note})")
            yield margin + (last if is_last else middle) + "  ".join(filter(None, words))
            yield from lines(child, margin + ("   " if is_last else stem))

    return "\n".join([title, *lines(_nested(rows), "")])


def as_mermaid(rows: Sequence[Row], *, data: bool = False) -> str:
    """Arrows follow the order of running. With `data`, dotted ones show the outputs that are read."""
    chart, flow = _Chart(), _nested(rows)
    triggers = [trigger for each in flow.children if _is_branch(each, "triggers") for trigger in each.children]
    flow.children = [each for each in flow.children if not _is_branch(each, "triggers")]
    chart.lines.append("flow((start))")
    for trigger in triggers:
        chart.lines += f"{trigger.name}([{_label(trigger.row)}])", f"{trigger.name} --> flow"
    chart.children(flow)
    if data:
        names = {row.label: f"n{number}" for number, row in enumerate(rows) if row.kind == "task"}
        chart.lines += (
            f"{names[source]} -.->|data| {names[row.label]}"
            for row in rows
            if row.kind == "task"
            for source in row.sources
        )
    return "\n    ".join(["flowchart TD", *chart.lines])


class _Chart:
    """Each method draws a part, and gives the nodes at which it can end."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def task(self, tree: _Tree) -> list[str]:
        row = tree.row
        opener, closer = ("{", "}") if row.layout == "choice" else ("[[", "]]") if row.subflow else ("[", "]")
        self.lines.append(f"{tree.name}{opener}{_label(row)}{closer}")
        return self.children(tree)

    def children(self, tree: _Tree) -> list[str]:
        start, layout = [tree.name], tree.row.layout
        tasks = [each for each in tree.children if each.row.kind == "task"]
        branches = [each for each in tree.children if each.row.kind == "branch"]
        if layout == "graph":
            ends = self._dag(tree.name, tasks)
        elif layout == "parallel":
            ends = [end for task in tasks for end in self._sequence(start, [task])]
        elif layout == "choice":
            cases = [each for each in branches if each.row.label not in _AFTER_THE_TASKS]
            ends = [end for case in cases for end in self._sequence(start, case.children, case.row.label)]
            ends += start * ([case.row.label for case in cases] == ["then"])
            branches = [each for each in branches if each not in cases]
        else:
            ends = self._sequence(start, tasks)
        ends, failed = ends or start, []
        for branch in branches:
            if branch.row.label in ("errors", "onPause"):
                failed += self._sequence(start, branch.children, branch.row.label, arrow="-.->")
            else:
                ends, failed = self._sequence(ends + failed, branch.children, branch.row.label), []
        return ends

    def _sequence(self, ends: list[str], tasks: list[_Tree], label: str = "", arrow: str = "-->") -> list[str]:
        link = f"{arrow}|{_quoted(label)}|" if label else arrow
        for task in tasks:
            after = self.task(task)
            self.lines += (f"{end} {link} {task.name}" for end in ends)
            ends, link = after, "-->"
        return ends

    def _dag(self, start: str, tasks: list[_Tree]) -> list[str]:
        ends = {task.row.label: self.task(task) for task in tasks}
        for task in tasks:
            sources = [end for need in task.row.after for end in ends.get(need, ())] or [start]
            self.lines += (f"{source} --> {task.name}" for source in sources)
        needed = {need for task in tasks for need in task.row.after}
        return [end for label, own in ends.items() if label not in needed for end in own]


def _is_branch(tree: _Tree, label: str) -> bool:
    return tree.row.kind == "branch" and tree.row.label == label


def _label(row: Row) -> str:
    return _quoted(row.label, row.short_type, *([] if row.after else [row.note]))


def _quoted(*lines: str) -> str:
    """Whatever is not a letter or plain punctuation is written as an entity, so that a user's text stays text."""
    escaped = ("".join(c if c.isalnum() or c in " ._-,/:" else f"#{ord(c)};" for c in line) for line in lines if line)
    return f'"{"<br>".join(escaped)}"'
