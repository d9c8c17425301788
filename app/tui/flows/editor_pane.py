"""The pane that shows the open file, and keeps it in step with the disk."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.text import Text
from textual import on
from textual.message import Message
from textual.timer import Timer
from textual.widgets import Static

from app.tui.flows.documents import Document
from app.tui.flows.open_files import OpenFiles
from app.tui.shell.pane import Pane
from engine.errors import FlowdeckError
from widgets.editor import CodeEditor
from widgets.text import literal

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp
    from widgets.editor.find_bar import FindBar

_DRAFT_DELAY = 0.3


class EditorPane(Pane):
    """One editor for all open files."""

    DEFAULT_CSS = """
    EditorPane > #disk { display: none; height: auto; padding: 0 1; color: $warning; text-style: reverse; }
    """

    app: "FlowdeckApp"

    @dataclass
    class Saved(Message):
        document: Document
        before: str | None

    def __init__(self, files: OpenFiles) -> None:
        self.editor = CodeEditor()
        self._disk_bar = Static(id="disk")
        super().__init__(self._disk_bar, self.editor, title="Editor", id="editor")
        self.files = files
        self.document: Document | None = None
        self._find_bar: FindBar | None = None
        self._draft_timer: Timer | None = None

    def show(self, document: Document) -> None:
        self.document = document
        self.editor.show(document.sheet)
        self.look_at_disk()
        self.redraw()

    def redraw(self) -> None:
        """Bring the title and the bar up to date."""
        if document := self.document:
            name = self.files.name(document.path) if len(self.tabs) == 1 else document.path.name
            self.set_title(Text.assemble(literal(name), (" *", "yellow") if document.unsaved else ""))
            if self._disk_bar.display != (document.theirs is not None):
                key = self.app.keyboard.key_for("save", short=True)
                self._disk_bar.update(f"! Changed on disk. {key} compares, to keep yours or take theirs.")
                self._disk_bar.display = document.theirs is not None

    def look_at_disk(self) -> None:
        """Take a change on disk into a clean buffer. Over unsaved text, only say that there is one."""
        if (document := self.document) is None:
            return
        was_clean = not document.unsaved
        try:
            if not document.look_at_disk():
                return
        except FlowdeckError as error:
            self.app.notify(str(error), severity="error")
        if was_clean and document.theirs is not None:
            self._take_theirs(document)
        self._changed()

    def _take_theirs(self, document: Document) -> None:
        document.acknowledge()
        self.editor.rewrite(document.saved or "")

    @on(CodeEditor.Changed)
    def _changed(self) -> None:
        self.redraw()
        self._draft_timer = self._draft_timer or self.set_timer(_DRAFT_DELAY, self.write_drafts)

    def write_drafts(self) -> None:
        self._draft_timer = None
        self.app.keyboard.attempt(self.files.write_drafts)

    def save(self, document: Document) -> None:
        before = document.saved
        document.save()
        self.files.write_drafts()
        self.redraw()
        self.post_message(self.Saved(document, before))

    async def save_current(self) -> None:
        if (document := self.document) is None:
            return
        self.look_at_disk()
        if (theirs := document.theirs) is not None:
            from app.tui.flows.comparing import Conflict

            choice = await self.app.ask(Conflict(document.path.name, theirs, document.text))
            if choice is None or document.theirs != theirs:
                return
            if choice == "theirs":
                self._take_theirs(document)
                self.app.notify("Took the file on disk. Ctrl+Z brings your text back.")
                return
            document.acknowledge()
        self.save(document)
        self.app.notify(f"Saved {self.files.name(document.path)}")

    async def do_search(self) -> None:
        if self._find_bar is None:
            from widgets.editor.find_bar import FindBar

            self._find_bar = FindBar(self.editor)
            await self.mount(self._find_bar)
        self._find_bar.open()

    async def do_go_to_line(self) -> None:
        from app.tui.shell.dialogs import Prompt

        def check(text: str) -> None:
            if not text.strip().isdecimal() or len(text) > 9:
                raise FlowdeckError(f"give a number from 1 to {self.editor.sheet.line_count}")

        if line := await self.app.ask(Prompt("Go to line", check=check)):
            self.editor.go_to(int(line) - 1)

    def hand_to_editor(self) -> None:
        from app.tui.shell import terminal

        if document := self.document:
            self.files.write_drafts()
            row = self.editor.cursor_location[0]
            self.editor.rewrite(terminal.edit(self.app, document.text, document.path.name, row + 1))
