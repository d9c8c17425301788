"""Making, renaming, copying, deleting and closing the workspace's files."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from app.tui.flows import templates
from app.tui.flows.catalogue import flow_of
from app.tui.flows.documents import Document
from engine.errors import FlowdeckError
from engine.paths import inside
from engine.workspace import Workspace
from engine.workspace.flows import FlowFile, identify

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen

_FIRST_NAMESPACE = "company.team"
_MOST_NAMED = 8


@contextmanager
def _explained(verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FlowdeckError(f"cannot {verb} {error.filename}: {error.strerror}") from None


class FileCommands:
    """The Flows screen's actions on whole files. Its dialogs are imported when first asked for."""

    def __init__(self, screen: "FlowsScreen") -> None:
        self._screen = screen
        self._app, self._files, self._workspace = screen.app, screen.files, screen.app.workspace
        self._deleted: list[tuple[Path, Path | None, str]] = []  # Where it was, where it is now, and its buffer.

    def _lacks_file(self) -> str | None:
        return None if self._screen.document else "No file is open"

    cannot_save = cannot_close = cannot_duplicate = cannot_external = _lacks_file

    async def do_save(self) -> None:
        await self._screen.editor_pane.save_current()

    def do_save_all(self) -> None:
        for document in self._files.all:
            if document.unsaved:
                self._screen.editor_pane.save(document)
        self._app.notify("Everything is saved")

    def do_external(self) -> None:
        self._screen.editor_pane.hand_to_editor()

    async def do_close(self) -> None:
        from app.tui.shell.dialogs import Confirm

        document = self._screen.current()
        question = f"Drop the unsaved changes to {document.path.name}? They cannot be brought back."
        if not document.unsaved or await self._app.ask(Confirm("Close", question)):
            self._screen.navigator.close(document)

    # Making

    async def do_new_flow(self) -> None:
        from app.tui.shell.dialogs import Choice, Picker

        choices = [Choice(templates.BLANK, "blank", "One task that logs a line.")]
        choices += (Choice(text, name, templates.description(text)) for name, text in templates.examples().items())
        if template := await self._app.ask(Picker("New flow: start from", choices)):
            await self._make_flow("New flow", template, "")

    def open_or_begin(self, path: Path) -> None:
        """A file that is not there yet begins as a blank flow, which is written only when the user saves it."""
        if not self._files.exists(path):
            flow_id = re.sub(r"[^\w-]", "_", path.stem, flags=re.ASCII)
            self._files.open(path).restore(templates.renamed(templates.BLANK, _FIRST_NAMESPACE, flow_id), None)
        self._screen.navigator.jump(path)

    def begin_pasted(self, text: str) -> None:
        """A flow that is pasted outside text opens as a new file. It stays unsaved, so that no trigger of it fires."""
        text = re.sub(r"\r\n?", "\n", text)
        folder = self._screen.flow.path.parent if self._screen.flow else self._flows_folder()
        if (flow := identify(folder / "pasted.yaml", text)) is None:
            raise FlowdeckError("what was pasted is not a flow", hint="other text is pasted in the editor")
        stem = re.sub(r"[^\w-]", "_", flow.id or "pasted", flags=re.ASCII)[:100]
        paths = (folder / f"{stem}{f'_{number}' * (number > 1)}.yaml" for number in count(1))
        path = next(path for path in paths if not (os.path.lexists(path) or self._files.get(path)))
        self._files.open(path).restore(text, None)
        self._screen.navigator.jump(path)
        self._screen.editor_pane.write_drafts()
        self._app.notify(f"Pasted as {self._files.name(path)}, and not saved yet")

    async def do_new_file(self) -> None:
        if path := await self._ask_path("New file", ""):
            self._create(path, "")

    async def do_duplicate(self) -> None:
        document = self._screen.current()
        if flow := flow_of(document):
            await self._make_flow("Duplicate", document.text, f"{flow.id}_copy")
        elif path := await self._ask_path("Duplicate", self._files.name(document.path)):
            self._create(path, document.text)

    def do_add_examples(self) -> None:
        """An example whose file or name is taken is left as it is."""
        folder = self._flows_folder() / ("examples" if self._screen.library.catalogue.flows else "")
        known = {flow.name: flow.path for flow in self._screen.library.catalogue.flows}
        with _explained("write"):
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in templates.examples().items():
                if not (path := known.setdefault(f"examples.{name}", folder / f"{name}.yaml")).exists():
                    path.write_text(text, "utf-8")
        self._screen.library.changed()
        self._screen.navigator.jump(known[f"examples.{templates.FIRST_EXAMPLE}"])

    async def do_open_folder(self) -> None:
        from app.tui.shell.dialogs import Prompt

        def folder(name: str) -> Path:
            with _explained("open"):
                if not (path := self._workspace.root / Path(name).expanduser()).is_dir():
                    raise FlowdeckError(f"{path} is not a folder")
            return Workspace(path).root

        prompt = Prompt("Open folder", f"{self._workspace.root}/", check=folder, folder=self._workspace.root)
        if name := await self._app.ask(prompt):
            self._app.leave(folder(name))

    async def _make_flow(self, title: str, text: str, suggestion: str) -> None:
        here = self._screen.document and flow_of(self._screen.document)
        folder = here.path.parent if here else self._flows_folder()
        if named := await self._ask_name(title, here.namespace if here else _FIRST_NAMESPACE, suggestion, folder):
            self._create(named[2], templates.renamed(text, *named[:2]))
            if text == templates.BLANK:
                self._screen.editor.action_edge(end=True)

    def _create(self, path: Path, text: str) -> None:
        document = self._files.open(path)
        document.restore(text, None)
        self._screen.editor_pane.save(document)
        self._screen.navigator.jump(path)

    def _flows_folder(self) -> Path:
        root = self._workspace.root
        return root if root.name == "flows" else root / "flows"

    # Renaming and deleting

    async def rename(self) -> None:
        document = self._screen.current()
        self._screen.editor_pane.look_at_disk()
        was_saved = not document.unsaved
        if (flow := flow_of(document)) is None:
            if path := await self._ask_path("Rename", self._files.name(document.path)):
                self._move(document, path)
            return
        if (named := await self._ask_name("Rename", flow.namespace, flow.id, flow.path.parent, own=flow.path)) is None:
            return
        new = FlowFile(named[2].with_suffix(flow.path.suffix), *named[:2])
        self._move(document, new.path)
        self._screen.editor.rewrite(templates.renamed(document.text, new.namespace, new.id))
        if was_saved:
            self._screen.editor_pane.save(document)
        self._app.runner.rename_flow(flow.name, new.name)
        self._app.notify(f"Renamed. Its executions so far keep the name {flow.name}.")
        await self._offer_to_redirect(flow, new, save=was_saved)

    async def _offer_to_redirect(self, flow: FlowFile, new: FlowFile, *, save: bool) -> None:
        """A caller that has unsaved text of its own is changed, but not saved."""
        from app.tui.flows.callers import callers_of, redirected
        from app.tui.shell.dialogs import Confirm

        screen = self._screen
        opened = {each.path: each.readable for each in self._files.all if each.is_yaml and each.unsaved}
        if not (paths := await screen.assistant.think(lambda: callers_of(flow, new, self._workspace, opened))):
            return
        names = ", ".join(map(self._files.name, paths[:_MOST_NAMED])) + ", …" * (len(paths) > _MOST_NAMED)
        if not await self._app.ask(Confirm("Callers", f"{flow.name} is named in {names}. Write {new.name} there?")):
            return
        for path in paths:
            screen.navigator.open(path)
            caller = screen.current()
            was_saved = not caller.unsaved
            screen.editor.rewrite(redirected(caller.text, flow, new, self._workspace))
            if save and was_saved:
                screen.editor_pane.save(caller)
        screen.navigator.open(new.path)
        self._app.notify(f"Changed {names}")

    def _move(self, document: Document, path: Path) -> None:
        if path != (old := document.path):
            self._refuse_taken(path)
            with _explained("rename"):
                path.parent.mkdir(parents=True, exist_ok=True)
                if document.path.exists():
                    shutil.move(document.path, path)
            self._files.move(document, path)
        self._screen.editor_pane.redraw()
        self._screen.assistant.reconsider()
        self._screen.library.changed(old)

    def delete(self) -> None:
        """Move the file to the state folder's `trash`, with any unsaved text beside it."""
        document = self._screen.current()
        folder = self._workspace.store.folder / "trash" / str(time.time_ns())
        kept = folder / document.path.name if document.path.exists() else None
        with _explained("delete"):
            folder.mkdir(parents=True)
            if document.unsaved:
                (folder / f"{document.path.name}.unsaved").write_text(document.text, "utf-8", "surrogateescape")
            if kept:
                shutil.move(document.path, kept)
        self._deleted.append((document.path, kept, document.text))
        self._screen.navigator.close(document)
        self._app.notify(f"Deleted {document.path.name}. {self._app.keyboard.keys_of('undo')} brings it back.")

    def cannot_undo(self) -> str | None:
        return None if self._deleted else "No file has been deleted"

    def do_undo(self) -> None:
        path, kept, text = self._deleted[-1]
        self._refuse_taken(path)
        if kept:
            with _explained("bring back"):
                path.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(kept, path)
        self._deleted.pop()
        self._screen.navigator.open(path)
        self._screen.editor.rewrite(text)
        self._screen.library.changed()

    # Asking for names

    async def _ask_name(
        self, title: str, namespace: str, flow_id: str, folder: Path, own: Path | None = None
    ) -> tuple[str, str, Path] | None:
        """The namespace, the id and the file that the user chooses for a flow."""
        from app.tui.shell.dialogs import Prompt
        from engine.model.problems import Source

        def read(answer: str) -> tuple[str, str, Path]:
            namespace, _, flow_id = answer.strip().rpartition(".")
            if not re.fullmatch(r"[\w.-]+\.[\w-]+", answer.strip()):
                raise FlowdeckError("write it as namespace.id, in letters, digits, _ and -")
            if errors := self._workspace.load(Source(templates.renamed(templates.BLANK, namespace, flow_id))).errors:
                raise FlowdeckError(errors[0].message, hint=errors[0].hint)
            for other in self._screen.library.catalogue.flows:
                if (other.namespace, other.id) == (namespace, flow_id) and other.path != own:
                    raise FlowdeckError(f"{self._files.name(other.path)} already has that name")
            path = folder / f"{flow_id}.yaml"
            if own and own.stem == flow_id:
                return namespace, flow_id, own
            path = folder / f"{namespace}.{flow_id}.yaml" if path.exists() else path
            self._refuse_taken(path)
            return namespace, flow_id, path

        prompt = Prompt(f"{title}: its name", f"{namespace}.{flow_id}", note="namespace.id", check=read)
        answer = await self._app.ask(prompt)
        return read(answer) if answer else None

    async def _ask_path(self, title: str, value: str) -> Path | None:
        from app.tui.shell.dialogs import Prompt

        flow = self._screen.flow
        folder = self._workspace.files.folder(flow.namespace) if flow else self._workspace.root

        def read(answer: str) -> Path:
            self._refuse_taken(path := inside(folder, answer.strip()))
            return path

        note = f"A path in {folder}, such as sql/merge.sql"
        answer = await self._app.ask(Prompt(f"{title}: its name", value, note=note, check=read, folder=folder))
        return read(answer) if answer else None

    def _refuse_taken(self, path: Path) -> None:
        with _explained("use"):
            if path.exists() or path.is_symlink() or self._files.get(path):
                raise FlowdeckError(f"{self._files.name(path)} already exists")
