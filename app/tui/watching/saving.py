"""Asking for a file to read or to write."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from app.tui.shell.dialogs import Confirm, Prompt
from engine.errors import FlowdeckError

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp


def typed_path(app: "FlowdeckApp", text: str) -> Path:
    """A path as typed into a prompt, where a relative one starts at the workspace."""
    try:
        path = app.workspace.root / Path(text.strip()).expanduser()
        if path.is_dir():
            raise FlowdeckError("that is a folder", hint="add the file's name")
    except (RuntimeError, OSError) as error:
        raise FlowdeckError(f"that is not a path: {getattr(error, 'strerror', error)}") from None
    return path


async def save_as(app: "FlowdeckApp", title: str, name: str, content: Iterable[bytes]) -> Path | None:
    """Ask where, and before replacing a file; then write it."""
    prompt = Prompt(title, name, note=f"in {app.workspace.root}", check=lambda text: typed_path(app, text))
    if (text := await app.ask(prompt)) is None:
        return None
    path = typed_path(app, text)
    if path.exists() and not await app.ask(Confirm("Replace the file?", f"{path} exists.")):
        return None
    write_file(path, content)
    app.notify(f"Saved {text.strip()}")
    return path


def write_file(path: Path, content: Iterable[bytes]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(content)
    except OSError as error:
        raise FlowdeckError(f"cannot write {path}: {error.strerror}") from None
