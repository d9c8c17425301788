"""The code editor."""

from widgets.editor.area import Mark, Sheet, Underline
from widgets.editor.editor import CodeEditor

__all__ = ["CodeEditor", "Mark", "Sheet", "Underline"]
