"""What the gutter and the topology say of each task: its state in the run, its breakpoint and mock, its problems."""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text

from widgets import states, units
from widgets.editor import Mark, Underline
from widgets.rows import SEVERITY_LOOKS, tally
from widgets.text import literal
from widgets.topology import Look, Node

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen
    from app.tui.flows.study import Study
    from app.tui.runner import Setup
    from engine.model.records import TaskRun

# Among the runs of one task in a loop, the first of these states speaks for all.
_TELLING = ("BREAKPOINT", "PAUSED", "RUNNING", "RETRYING", "FAILED", "KILLED", "WARNING", "SUCCESS")


class Progress(NamedTuple):
    """All the runs of one task, summed up. `note` follows its name."""

    state: str
    note: Text
    started: float
    ended: float | None

    @classmethod
    def of(cls, runs: "list[TaskRun]") -> "Progress":
        found = {run.state for run in runs}
        ends = [end for run in runs if (end := run.ended) is not None]
        note = Text()
        if len(runs) > 1:
            note.append(f" {len(ends)}/{len(runs)}", "dim")
        elif len(runs[0].attempts) > 1:
            note.append(f" ×{len(runs[0].attempts)}", "yellow")
        if all(run.source == "reuse" for run in runs):
            note.append(f" {states.REUSED_MARK}", "dim")
        state = next((state for state in _TELLING if state in found), runs[-1].state)
        return cls(state, note, runs[0].started, max(ends) if len(ends) == len(runs) else None)


class Marks:
    """Worked out once for each change of the run, the problems or the setup."""

    def __init__(self, screen: "FlowsScreen") -> None:
        self._screen = screen
        self._progress: dict[str, Progress] = {}
        self._summed: object = None
        self._severities: dict[Node, list[str]] = {}
        self._setup: Setup | None = None

    def update(self) -> None:
        screen = self._screen
        if self._summed != (version := screen.live and (screen.live, screen.live.revision)):
            runs: dict[str, list[TaskRun]] = defaultdict(list)
            for run in screen.live.task_runs.values() if screen.live else ():
                runs[run.task_id].append(run)
            self._summed, self._progress = version, {task_id: Progress.of(found) for task_id, found in runs.items()}
        self._setup = screen.app.runner.setup(screen.flow.name) if screen.flow and screen.study else None
        self._severities = defaultdict(list)
        if (study := screen.study) and screen.assistant.is_current:
            for finding in study.findings:
                if node := study.node_at(finding.start[0]):
                    self._severities[node].append(finding.problem.severity)
            self._mark_gutter(study)

    def _mark_gutter(self, study: "Study") -> None:
        left, right = dict[int, Mark](), dict[int, Mark]()
        underlines: dict[int, list[Underline]] = defaultdict(list)
        for node in () if study.is_stale else study.nodes:
            if node.kind == "task":
                if progress := self._progress.get(node.name):
                    left[node.first] = Mark(states.glyph(progress.state), states.style(progress.state))
                if marks := self._debugging(node):
                    right[node.first] = marks[0]
        # The gravest come last, and so stay.
        for problem, (top, start), (bottom, end) in sorted(study.findings, key=lambda found: -found.rank):
            letter, style = SEVERITY_LOOKS[problem.severity]
            (left if right.get(top, Mark()).glyph == states.BREAKPOINT_MARK else right)[top] = Mark(letter, style)
            end = max(end, start + 1) if bottom == top else len(self._screen.editor.sheet[top])
            underlines[top].append(Underline(start, end, "underline" if letter == "i" else f"underline {style}"))
        sheet = self._screen.editor.sheet
        sheet.marks = {row: (left.get(row, Mark()), right.get(row, Mark())) for row in left | right}
        sheet.underlines = underlines
        self._screen.editor.repaint()

    def _debugging(self, node: Node) -> list[Mark]:
        if self._setup is None or node.kind != "task":
            return []
        marks = [Mark(states.BREAKPOINT_MARK, "red")] * (node.name in self._setup.breakpoints)
        return marks + [Mark(states.MOCKED_MARK, "yellow")] * (node.name in self._setup.mocks)

    def look(self, node: Node) -> Look:
        progress = self._progress.get(node.name) if node.kind == "task" else None
        state = progress.state if progress else None
        glyph = Text(states.glyph(state), states.style(state)) if node.kind == "task" else Text()
        marks = Text.assemble(*((f" {mark.glyph}", mark.style) for mark in self._debugging(node)))
        aside = tally(self._severities.get(node, ()))
        if progress and (live := self._screen.live):
            marks.append(progress.note)
            aside = aside or Text(units.duration((progress.ended or live.now) - progress.started), "dim")
        return Look(glyph, marks, aside)

    def strip(self) -> Text:
        """The top-level tasks on one line, for a terminal too narrow for the topology."""
        study = self._screen.study
        tasks = [node for node in study.nodes if node.kind == "task" and node.depth == 0] if study else []
        return Text("  ").join(Text.assemble(self.look(node).glyph, " ", literal(node.name)) for node in tasks[:20])
