"""The files that are open, of which none loses its unsaved text."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from app.tui.flows.documents import Document
from app.tui.flows.drafts import Draft, Drafts
from engine.errors import FlowdeckError
from engine.workspace import Workspace


class OpenFiles:
    """Documents by path, the one used last at the end. Those with a draft are open from the start."""

    def __init__(self, workspace: Workspace) -> None:
        self.root = root = workspace.root
        self._drafts = drafts = Drafts(workspace)
        self._place_file = workspace.state / "place.json"
        self._documents: dict[Path, Document] = {}
        self._unreadable: list[Draft] = []
        for draft in reversed(drafts.adopt()):
            try:
                document = Document(root / os.fsdecode(draft.path))
            except FlowdeckError:
                self._unreadable.append(draft)
            else:
                document.restore(_text(draft.text), None if draft.base is None else _text(draft.base))
                self._documents[document.path] = document

    @property
    def all(self) -> list[Document]:
        return list(self._documents.values())

    def get(self, path: Path) -> Document | None:
        return self._documents.get(path)

    def exists(self, path: Path) -> bool:
        """On disk, or as text that has never been saved."""
        return path in self._documents or path.exists()

    def open(self, path: Path) -> Document:
        document = self._documents.pop(path, None) or Document(path)
        self._documents[path] = document
        return document

    def close(self, document: Document) -> None:
        """Forget a document, and any draft of it."""
        del self._documents[document.path]
        self.write_drafts()

    def move(self, document: Document, path: Path) -> None:
        """Follow a file to its new name."""
        self._documents[path] = self._documents.pop(document.path)
        document.path = path
        self.write_drafts()

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def note_place(self, path: Path, cursor: tuple[int, int]) -> None:
        """Remember where the user was, if the workspace has a state folder to remember it in."""
        with suppress(OSError, UnicodeError):
            self._place_file.write_bytes(msgspec.json.encode((self.name(path), cursor)))

    def last_place(self) -> tuple[Path, tuple[int, int]] | None:
        try:
            name, cursor = msgspec.json.decode(self._place_file.read_bytes(), type=tuple[str, tuple[int, int]])
        except (OSError, msgspec.DecodeError):
            return None
        path = self.root / name
        return (path, cursor) if path in self._documents or path.is_file() else None

    def write_drafts(self, *, reclaim: bool = False) -> None:
        drafts = [
            Draft(os.fsencode(self.name(d.path)), _bytes(d.text), None if d.saved is None else _bytes(d.saved))
            for d in self.all
            if d.unsaved
        ]
        try:
            self._drafts.keep([*self._unreadable, *drafts], reclaim=reclaim)
        except OSError as error:
            raise FlowdeckError(f"cannot keep a draft: {error.strerror}", hint="save your text soon") from None


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
