"""The Flows screen: its panes, and the one file, task and execution that they all show."""

import asyncio
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Static

from app.tui.flows import Place
from app.tui.flows.assistant import Assistant
from app.tui.flows.catalogue import flow_of
from app.tui.flows.documents import Document
from app.tui.flows.editor_pane import EditorPane
from app.tui.flows.file_commands import FileCommands
from app.tui.flows.library import Library
from app.tui.flows.marks import Marks
from app.tui.flows.navigator import Navigator
from app.tui.flows.open_files import OpenFiles
from app.tui.flows.problem_counts import ProblemCounts
from app.tui.flows.revisions import Revisions
from app.tui.flows.side_panes import FlowsPane, ProblemsPane, TopologyPane, WelcomePane
from app.tui.flows.study import Study
from app.tui.shell.page import Page
from app.tui.shell.pane import Pane
from engine.errors import FlowdeckError
from engine.workspace.flows import FlowFile
from widgets.editor import CodeEditor
from widgets.reader import Reader
from widgets.rows import SEVERITY_LOOKS, tally
from widgets.text import literal

if TYPE_CHECKING:
    from app.tui.execution.live import LiveExecution
    from app.tui.execution.panes import TaskSelected
    from app.tui.flows.authoring import Authoring
    from app.tui.flows.watching import Watching

_DISK_INTERVAL = 0.5
_EDITOR_HINTS = (
    "run",
    "complete",
    "save",
    "back:Leave text",
    "next_problem",
    "debug",
    "breakpoint",
    "open",
    "external",
)


class FlowsScreen(Page):
    """The flow list, the editor and the topology, over the problems and the latest run.

    The first frame needs only the file's text. The engine is imported after it, by `_wake`. `locate` takes a `Place`
    or a `Path`.
    """

    DEFAULT_CSS = """
    FlowsScreen {
        layers: base popup;
        & #flows { width: 22%; max-width: 34; }
        & #side { width: 27%; max-width: 56; }
        &.-wide #flows { width: 18%; }
        &.-medium #flows, &.-narrow #flows, &.-narrow #side { width: 1fr; max-width: 100%; }
        &.-medium #side { width: 30%; }
        & #topology { min-height: 8; max-height: 65%; }
        &.-narrow.-short #topology { min-height: 100%; max-height: 100%; }
        & #docs > Reader { padding: 0 1; scrollbar-size: 0 0; }
        & #below { height: 30%; }
        &.-short #below { height: 8; }
        &.-short #below.-shut { height: 1; }
        &.-short #below.-shut > Pane { border-bottom: none; }
    }
    """
    AUTO_FOCUS = ""

    def __init__(self) -> None:
        super().__init__()
        self.files = OpenFiles(self.app.workspace)
        self.library = Library(self)
        self.flow: FlowFile | None = None
        """The flow in the editor, by the name that its text now gives it."""
        self.studies: dict[Path, Study] = {}
        self.watching: Watching | None = None
        self.authoring: Authoring | None = None
        self.marks = Marks(self)
        self.editor_pane = EditorPane(self.files)
        self.editor = self.editor_pane.editor
        self.flows_pane, self.topology_pane = FlowsPane(self), TopologyPane(self)
        self.docs_pane = Pane(Reader(Static(), can_focus=False), title="Docs", id="docs")
        self.topology_pane.place = Vertical(self.topology_pane, self.docs_pane, id="side")
        self.problems_pane = ProblemsPane(self)
        self.below = Horizontal(self.problems_pane, id="below", classes="-shut")
        self._above = Horizontal(self.flows_pane, self.editor_pane, self.topology_pane.place)
        self._welcome: WelcomePane | None = None
        self.assistant, self.problem_counts = Assistant(self), ProblemCounts(self)
        self.navigator, self.commands, self._revisions = Navigator(self), FileCommands(self), Revisions(self)
        self.delegates: list[object] = [self.navigator, self.commands, self._revisions]

    # What is shown

    @property
    def document(self) -> Document | None:
        return self.editor_pane.document

    def current(self) -> Document:
        """The open file, for an action that is offered only when there is one."""
        assert self.document
        return self.document

    @property
    def study(self) -> Study | None:
        return self.studies.get(self.document.path) if self.document else None

    @property
    def live(self) -> "LiveExecution | None":
        return self.watching.live if self.watching else None

    @property
    def task_id(self) -> str | None:
        """The task under the cursor."""
        node = self.study.node_at(self.editor.cursor_location[0], "task") if self.study else None
        if self.topology_pane.view.has_focus:
            node = self.topology_pane.view.current
        return node.name if node and node.kind == "task" else None

    # Starting and ending

    def compose_panes(self) -> ComposeResult:
        yield self._above
        yield self.below

    async def on_mount(self) -> None:
        self._fold(self.app.size.width)
        self.app.keyboard.attempt(self.navigator.open_first)
        await self.library.glance()
        self.run_worker(self._wake)  # type: ignore[arg-type]

    async def _wake(self) -> None:
        await self.app.has_painted.wait()
        await self.library.finish_glance()
        for name in ("watching", "authoring"):
            await asyncio.to_thread(import_module, f"app.tui.flows.{name}")
        from app.tui.flows.authoring import Authoring
        from app.tui.flows.watching import Watching

        self.watching, self.authoring = Watching(self), Authoring(self)
        self.delegates += [self.authoring, self.authoring.completing]
        self.editor.after_typing = self.authoring.completing.typed
        await self.mount(self.authoring.completing.popup)
        await self.watching.start()
        self.run_worker(self.assistant.run())
        self.run_worker(self.problem_counts.run())
        self.app.keyboard.all_answerable.set()
        self.follow_cursor()
        self.set_interval(_DISK_INTERVAL, self.editor_pane.look_at_disk)
        await self.library.keep_up()

    def put_away(self, *, by_choice: bool = False) -> None:
        """Keep on disk what the next start brings back."""
        self.files.write_drafts(reclaim=by_choice)
        if self.document:
            self.files.note_place(self.document.path, self.editor.cursor_location)

    def on_unmount(self) -> None:
        with suppress(FlowdeckError):
            self.put_away()
        if self.watching:
            self.app.runner.engine.close()

    # For other screens

    def locate(self, target: object) -> None:
        if isinstance(target, Path):
            self.navigator.jump(target)
        elif isinstance(target, Place):
            self.navigator.go_to_place(target)

    def watch_execution(self, execution_id: str) -> None:
        assert self.watching
        self.watching.watch_execution(execution_id)

    # Keeping the panes in step

    @on(EditorPane.Saved)
    def _saved(self, event: EditorPane.Saved) -> None:
        self.app.keyboard.attempt(lambda: self._revisions.record(event.document, event.before))
        self.library.changed()
        if self.watching and event.document is self.document:
            self.watching.mention_server()

    def show_study(self) -> None:
        """Draw what is now known of the open file."""
        before, self.flow = self.flow, flow_of(self.current())
        study = self.study
        if self.watching and (before and before.name) != (self.flow and self.flow.name):
            self.watching.follow_flow()
        is_flow = self.flow is not None
        self.topology_pane.view.empty = "" if is_flow and not study else "A flow's tasks show here, as a tree."
        self.topology_pane.view.show(study.nodes if study else [])
        self.topology_pane.styles.height = self.topology_pane.view.row_count + 2
        empty = "No problems." if study else "" if is_flow else "A flow's problems show here as you type."
        self.problems_pane.show(study.findings if study else [], empty)
        self.flows_pane.view.redraw()
        self.redraw_marks()

    def redraw_marks(self) -> None:
        self.marks.update()
        study, is_edited = self.study, self.watching and self.watching.is_edited
        remark = " (stale)" if study and study.is_stale else " (edited since run)" if is_edited else ""
        self.topology_pane.set_title(Text.assemble("Topology", (remark * (not self.has_class("-narrow")), "dim")))
        self.topology_pane.view.redraw()
        if self.watching:
            self.app.runner.count_mocks(self.flow.name if self.flow else "")
        self.follow_cursor()

    @on(CodeEditor.SelectionChanged)
    def follow_cursor(self) -> None:
        self.topology_pane.view.follow(self.editor.cursor_location[0])
        if self.watching:
            self.watching.follow_task(self.task_id)
        if self.authoring:
            self.authoring.completing.cursor_moved()
            self.authoring.docs.follow()
        self.show_status()

    def show_status(self) -> None:
        """Say in the editor's border and the footer what there is at the cursor."""
        row, column = self.editor.cursor_location
        status = Text(f"{row + 1}:{column + 1}", "dim")
        # A word that is being completed is not yet a mistake.
        if not self.editor.intercept and (finding := self.assistant.finding_here()):
            letter, style = SEVERITY_LOOKS[finding.problem.severity]
            status = Text.assemble(status, (f"  {letter} ", f"bold {style}"), literal(finding.problem.message, style))
        elif self.has_class("-narrow") and self.study:
            problems = tally(finding.problem.severity for finding in self.study.findings)
            status = Text("  ").join(filter(None, (status, problems, self.marks.strip())))
        self.editor_pane.set_status(status)
        self.refresh_bars()

    @on(CodeEditor.Changed)
    def _edited(self) -> None:
        self.assistant.reconsider(after_pause=True)

    def on_screen_resume(self) -> None:
        self.assistant.reconsider()  # A key or a secret that the flow lacked may have been set meanwhile.

    def on_paste(self, event: events.Paste) -> None:
        if self.pane is not self.editor_pane and not isinstance(self.focused, Input):
            self.app.keyboard.attempt(lambda: self.commands.begin_pasted(event.text))

    def on_task_selected(self, event: "TaskSelected") -> None:
        assert self.watching
        self.watching.go_to_task(event.task_id)
        if event.opened:
            self.do_edit()

    # Panes

    def on_resize(self, event: events.Resize) -> None:
        self._fold(event.size.width)
        if self.authoring:
            self.authoring.completing.dismiss()

    def _fold(self, width: int) -> None:
        if self.watching:
            self.watching.fold(width)
        panes = (self.flows_pane, self.editor_pane, self.topology_pane)
        shared = 1 if width >= 120 else 2 if width >= 100 else 3
        if len(self.flows_pane.tabs) != shared:
            for pane in panes:
                pane.place.styles.width = pane.place.styles.max_width = None
            for pane in panes[shared:]:
                Pane.share(pane)
            self.flows_pane.display = shared == 1 or self.flows_pane.has_focus_within
            Pane.share(*panes[:shared])
            self.editor_pane.redraw()

    def show_welcome(self) -> None:
        if self._welcome is None:
            self._above.display = self.below.display = False
            self._welcome = WelcomePane(self)
            self.mount(self._welcome)
            self._welcome.call_later(self._welcome.enter)

    def hide_welcome(self) -> None:
        if self._welcome:
            self._above.display = self.below.display = True
            self.editor_pane.enter()
            self._welcome.remove()
            self._welcome = None

    def show_below(self, pane: Pane) -> None:
        """Bring a tab of the bottom panel into sight, without taking the focus."""
        self.below.remove_class("-shut")
        pane.reveal()

    def on_descendant_focus(self) -> None:
        if self.below.has_focus_within:
            self.below.remove_class("-shut")
        if self.authoring:
            self.authoring.completing.dismiss()
            self.authoring.docs.follow()

    def pane_order(self) -> list[Pane]:
        if self._welcome:
            return [self._welcome]
        below = (pane for pane in self.below.query_children(Pane) if pane.display)
        return [self.flows_pane, self.editor_pane, self.topology_pane, *below]

    def hints(self) -> tuple[str, ...]:
        urgent = self.watching.hints() if self.watching else ()
        if self._welcome:
            return super().hints()
        if self.pane is not self.editor_pane:
            return (*urgent, *super().hints(), *("next_tab",) * self.below.has_focus_within, "next_pane")
        if self.focused is not self.editor:
            return ("back:Close", "replace_all")
        fix = ("complete:Fix",) if self.authoring and self.authoring.remedies_here() else ()
        is_faulty = self.study and any(finding.problem.severity != "hint" for finding in self.study.findings)
        return (*fix, *urgent, *("next_problem",) * bool(is_faulty), *_EDITOR_HINTS)

    def do_edit(self) -> None:
        if self.document:
            self.editor_pane.enter()

    def do_back(self) -> None:
        """From the text to the topology, and on to the flow list. It never leads into text."""
        if self.maximized and self.pane is not self.editor_pane:
            self.minimize()
        elif self.document:
            self.minimize()
            is_nearer = self.flow and self.pane not in (self.flows_pane, self.topology_pane)
            (self.topology_pane if is_nearer else self.flows_pane).enter()
