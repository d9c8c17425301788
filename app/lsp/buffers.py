"""An editor's buffer as a flow, and the translation between offsets and the protocol's positions."""

import re
from functools import cached_property
from pathlib import Path

from lsprotocol import types

from engine.analysis import diagnose
from engine.errors import FlowdeckError
from engine.model.document import Document
from engine.model.problems import Edit, Problem, Source
from engine.workspace import Workspace
from engine.workspace.flows import identify

# For each encoding of positions, its codec and the bytes in one unit.
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Buffer:
    """One version of a file's text. Line ends are line feeds here, and the editor's own in what goes back."""

    def __init__(self, text: str, path: Path | None, workspace: Workspace, encoding: str) -> None:
        self.written = text
        self.source = Source(re.sub(r"\r\n?", "\n", text), path)
        self.workspace, self.encoding = workspace, encoding
        self.line_end = "\r\n" if "\r\n" in text else "\n"
        self._codec, self._unit = _UNITS[encoding]

    @cached_property
    def is_flow(self) -> bool:
        """Other YAML files are none of this server's business."""
        file = identify(self.source.path or Path(), self.source.text)
        return file is not None and not file.is_test

    @cached_property
    def is_new(self) -> bool:
        """Whether it is so short that it may yet become a flow."""
        return self.source.text.strip().count("\n") < 2

    @cached_property
    def document(self) -> Document:
        return self.workspace.load(self.source)

    def problems(self) -> list[Problem]:
        try:
            return diagnose(self.document, self.workspace) if self.is_flow else []
        except FlowdeckError as error:  # the settings or the store cannot be read
            return [Problem("error", "workspace", error.message, 0, 0, error.hint)]

    def offset(self, position: types.Position) -> int:
        if position.line >= len(self.source.line_starts):
            return len(self.source.text)
        units = self.source.line(position.line + 1).encode(self._codec, "replace")[: position.character * self._unit]
        return self.source.offset(position.line + 1) + len(units.decode(self._codec, "ignore"))

    def range(self, start: int, end: int) -> types.Range:
        return types.Range(self._position(start), self._position(end))

    def edit(self, edit: Edit) -> types.TextEdit:
        return types.TextEdit(self.range(edit.start, edit.end), edit.text.replace("\n", self.line_end))

    def _position(self, offset: int) -> types.Position:
        line, column = self.source.position(offset)
        before = self.source.line(line)[: column - 1]
        return types.Position(line - 1, len(before.encode(self._codec, "replace")) // self._unit)
