"""What the app asks of the terminal around it: the clipboard, and handing over to another program."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from engine.errors import FlowdeckError

_TAKE_PLUS_LINE = {"vi", "vim", "nvim", "nano", "pico", "emacs", "emacsclient", "micro", "kak", "joe", "mg", "hx"}


def copy_through_tmux(text: str) -> None:
    """By default tmux drops the escape sequence that copies, but passes on what it is given as a buffer."""
    if "TMUX" in os.environ:
        with suppress(OSError, subprocess.TimeoutExpired):
            command = ["tmux", "load-buffer", "-w", "-"]
            subprocess.run(command, input=text.encode(errors="replace"), capture_output=True, timeout=2)


def hand_over(
    app: App[Any], command: Sequence[str], cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> int:
    """Give the terminal to a program until it ends, and return its exit status."""
    try:
        with app.suspend():
            # An error that left this block would leave the app suspended.
            try:
                return subprocess.run(command, cwd=cwd, env=env).returncode
            except KeyboardInterrupt:
                return 130
            except OSError as error:
                reason = error.strerror
    except SuspendNotSupported:
        reason = "this terminal cannot be handed over"
    raise FlowdeckError(f"cannot start {command[0]}: {reason}")


def edit(app: App[Any], text: str, name: str, line: int = 1) -> str:
    """Let the user change a text in their own editor, which sees it as a file of that name."""
    command = _program("vi", "VISUAL", "EDITOR")
    if Path(command[0]).name in _TAKE_PLUS_LINE:
        command.append(f"+{line}")
    with tempfile.TemporaryDirectory(prefix="flowdeck-") as folder:
        path = Path(folder, name)
        path.write_text(text, "utf-8", "surrogateescape")
        if status := hand_over(app, [*command, str(path)]):
            raise FlowdeckError(f"{command[0]} ended with status {status}, so its changes were left out")
        return path.read_text("utf-8-sig", "surrogateescape")


def page(app: App[Any], path: Path) -> None:
    """Show a file in the user's pager."""
    hand_over(app, [*_program("less", "PAGER"), str(path)])


def _program(default: str, *variables: str) -> list[str]:
    for variable in variables:
        try:
            if command := shlex.split(os.environ.get(variable, "")):
                return command
        except ValueError as error:
            raise FlowdeckError(f"cannot read ${variable}: {error}") from None
    return [default]
