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
    from app.tui.execution.live import LiveExecution
    from app.tui.flows.screen import FlowsScreen
    from app.tui.flows.study import Study
    from app.tui.runner import Setup
    from engine.model.records import TaskRun

# Among the runs of one task in a loop, the first of these states speaks for all.
_TELLING = ("BREAKPOINT", "PAUSED", "RUNNING", "RETRYING", "FAILED", "KILLED", "WARNING", "SUCCESS")
_SUCCEEDED = ("SUCCESS", "WARNING")
_STRIP_LEAD = 2  # how many tasks surely fit before the one that matters


class Progress(NamedTuple):
    """All the runs of one task, summed up. `note` follows its name."""

    state: str
    note: Text
    started: float
    ended: float | None

    @classmethod
    def of(cls, runs: "list[TaskRun]", live: "LiveExecution") -> "Progress":
        by_state: dict[str, TaskRun] = {run.state: run for run in runs}
        state = next((state for state in _TELLING if state in by_state), runs[-1].state)
        ends = [end for run in runs if (end := run.ended) is not None]
        note = Text()
        if state != "SUCCESS":
            # In a loop, the iteration that is at work or went wrong.
            note.append(literal(live.label(by_state[state]).removeprefix(runs[0].task_id)))
        if len(runs) > 1:
            note.append(f" {sum(run.state == 'SUCCESS' for run in runs)}/{len(runs)}", "dim")
        elif len(runs[0].attempts) > 1:
            note.append(f" ×{len(runs[0].attempts)}", "yellow")
        if all(run.source == "reuse" for run in runs):
            note.append(f" {states.REUSED_MARK}", "dim")
        return cls(state, note, runs[0].started, max(ends) if len(ends) == len(runs) else None)


def _progress_of(live: "LiveExecution") -> dict[str, Progress]:
    runs: dict[str, list[TaskRun]] = defaultdict(list)
    for run in live.task_runs.values():
        runs[run.task_id].append(run)
    return {task_id: Progress.of(found, live) for task_id, found in runs.items()}


class Failure(NamedTuple):
    """Why a task failed, in full."""

    task_id: str
    reason: str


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
            self._summed, self._progress = version, _progress_of(screen.live) if screen.live else {}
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
        state = progress.state if progress else "SKIPPED" if self._was_passed_over(node) else None
        glyph = Text(states.glyph(state), states.style(state)) if node.kind == "task" else Text()
        marks = Text.assemble(*((f" {mark.glyph}", mark.style) for mark in self._debugging(node)))
        aside = tally(self._severities.get(node, ()))
        if progress and (live := self._screen.live):
            marks.append(progress.note)
            aside = aside or Text(units.duration((progress.ended or live.now) - progress.started), "dim")
        return Look(glyph, marks, aside)

    def _was_passed_over(self, node: Node) -> bool:
        """A task in a branch that a successful run didn't take is no longer waiting."""
        live = self._screen.live
        return bool(live and live.execution.state in _SUCCEEDED and node.name in live.document.tasks_by_id)

    def failure(self, task_id: str | None = None) -> Failure | None:
        """That of a task in the run on screen, or else the one that made the run fail."""
        from engine.model.records import State

        if (live := self._screen.live) is None or not (task_id or live.execution.state is State.FAILED):
            return None
        for run in filter(None, (live.held, *live.innermost(State.FAILED))):
            if task_id in (None, run.task_id) and (run.error or run.state is State.FAILED):
                return Failure(run.task_id, f"{live.label(run)} failed: {run.error or 'see its log'}")
        return None

    def strip(self) -> Text:
        """The top-level tasks on one line, for a terminal too narrow for the topology.

        It begins just before the task that needs attention, or else the cursor's, since the line has room for few.
        """
        study, row = self._screen.study, self._screen.editor.cursor_location[0]
        tasks = [node for node in study.nodes if node.kind == "task" and node.depth == 0] if study else []
        found = [each.state if (each := self._progress.get(node.name)) else None for node in tasks]
        at_cursor = next((index for index, node in enumerate(tasks) if node.first <= row <= node.last), 0)
        chief = next(
            (found.index(state) for state in _TELLING if state in found and state not in _SUCCEEDED), at_cursor
        )
        first = chief - 1 if chief > _STRIP_LEAD else 0
        shown = (Text.assemble(self.look(node).glyph, " ", literal(node.name)) for node in tasks[first : first + 20])
        return Text("  ").join([*[Text("…", "dim")] * bool(first), *shown])
