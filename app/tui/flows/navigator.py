"""Which file the Flows screen shows, and how the user came to it."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from app.tui.flows import Place
from app.tui.flows.documents import Document
from app.tui.flows.templates import FIRST_EXAMPLE
from engine.errors import FlowdeckError

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen


class Navigator:
    """Opens and closes files, and keeps the trail that "go back" follows. Rows and columns count from 0."""

    def __init__(self, screen: "FlowsScreen") -> None:
        self._screen, self._app, self._files, self._editor = screen, screen.app, screen.files, screen.editor
        self._trail: list[tuple[Path, tuple[int, int]]] = []

    def open_first(self) -> None:
        """The file that the app was started on, or else the place where the user left off."""
        restored = self._files.all
        if self._app.first_file:
            self._screen.commands.open_or_begin(self._app.first_file.absolute())
        elif last := self._files.last_place():
            self.jump(*last)
        elif restored:
            self.jump(restored[-1].path)
        if names := [document.path.name for document in restored if document.unsaved]:
            self._app.call_after_refresh(self._app.notify, f"Brought back unsaved text: {', '.join(names)}")

    def open_any(self) -> None:
        """The file used last, or else a flow, or else the welcome."""
        flows = sorted(self._screen.library.catalogue.flows, key=lambda flow: flow.id != FIRST_EXAMPLE)
        for path in (*(document.path for document in reversed(self._files.all)), *(flow.path for flow in flows)):
            if self._files.exists(path):
                with suppress(FlowdeckError):
                    self.open(path)
                    if self._screen.focused is None:
                        self._screen.editor_pane.enter()
                    return
        self._screen.show_welcome()

    def open(self, path: Path) -> None:
        """Show a file in the editor, leaving the focus where it is."""
        screen = self._screen
        if screen.document and screen.document.path == path:
            return
        is_listed = self._files.get(path) or any(entry.path == path for entry in screen.flows_pane.view.entries)
        screen.editor_pane.show(self._files.open(path))
        screen.hide_welcome()
        if is_listed:
            screen.flows_pane.view.select(path)
        else:
            screen.library.relist()
        screen.show_study()
        screen.assistant.reconsider()

    def jump(self, path: Path, place: tuple[int, int | None] | None = None) -> None:
        """Go to a file in the editor, in a way that "go back" can undo."""
        if document := self._screen.document:
            self._trail.append((document.path, self._editor.cursor_location))
        self.open(path)
        self._screen.editor_pane.enter()
        if place:
            self._editor.go_to(*place)

    def close(self, document: Document) -> None:
        screen = self._screen
        self._files.close(document)
        screen.studies.pop(document.path, None)
        screen.editor_pane.document = screen.flow = None
        screen.library.changed(document.path)
        self.open_any()

    def go_to_place(self, place: Place) -> None:
        path = self._screen.library.path_of(place.namespace, place.flow_id)
        self.jump(path, (place.line - 1, None) if place.line else None)
        if place.task_id and not place.line:
            self._screen.run_worker(self._go_to_task_once_known(place.task_id))

    async def _go_to_task_once_known(self, task_id: str) -> None:
        await self._screen.assistant.caught_up()
        self.go_to_task(task_id)

    def go_to_task(self, task_id: str) -> None:
        """A cursor that is already in the task stays where it is."""
        study, row = self._screen.study, self._editor.cursor_location[0]
        for node in study.nodes if study else ():
            if (node.kind, node.name) == ("task", task_id) and not node.first <= row <= node.last:
                self._editor.go_to(node.first)

    def cannot_go_back(self) -> str | None:
        return None if self._trail else "There is no earlier place"

    def do_go_back(self) -> None:
        path, place = self._trail.pop()
        if not self._files.exists(path):
            raise FlowdeckError(f"{path.name} is gone")
        self.jump(path, place)
        self._trail.pop()
