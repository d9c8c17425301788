"""Drives a real terminal, through a tmux server of the test's own."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

FLOWDECK = str(Path(sys.executable).with_name("flowdeck"))

needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")


class Terminal:
    """One window that runs a command. Use it in `with`, so that the server ends with the test."""

    def __init__(self, *command, cwd, size=(120, 36), env=None):
        # A socket's path must be short, which pytest's temporary folders are not.
        self._folder = tempfile.mkdtemp(prefix="tmux-")
        self._env = {**os.environ, "LANG": "C.UTF-8", "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh", **(env or {})}
        self._env.pop("TMUX", None)
        width, height = map(str, size)
        script = f"{shlex.join(map(str, command))}; echo $? >{self._folder}/status; exec cat"
        start = ("new-session", "-d", "-x", width, "-y", height, "-c", str(cwd), script)
        self.tmux("-u", "-f", os.devnull, *start, ";", "set", "status", "off")
        self.resize(*size)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()

    def tmux(self, *arguments, input=None):
        command = ["tmux", "-S", f"{self._folder}/socket", *arguments]
        return subprocess.run(command, env=self._env, input=input, capture_output=True, text=True, check=True).stdout

    def press(self, *keys):
        """Send keys by tmux's names for them: `C-r`, `F5`, `Enter`, `Escape`, `BSpace`."""
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text.removesuffix(";") + "\\;" * text.endswith(";"))

    def paste(self, text):
        self.tmux("load-buffer", "-", input=text)
        self.tmux("paste-buffer", "-p")

    def resize(self, width, height):
        self.tmux("resize-window", "-x", str(width), "-y", str(height))

    def screen(self, *, colours=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if colours else []))

    def until(self, condition, timeout=60):
        """Wait until `condition(screen)` holds, and return that screen."""
        deadline = time.monotonic() + timeout
        while not condition(screen := self.screen()):
            assert time.monotonic() < deadline, f"gave up waiting; the terminal shows:\n{screen}"
            time.sleep(0.04)
        return screen

    def sees(self, *texts):
        return self.until(lambda screen: all(text in screen for text in texts))

    def loses(self, text):
        return self.until(lambda screen: text not in screen)

    def exit_status(self):
        """Wait for the command to end."""
        status = Path(self._folder, "status")
        self.until(lambda _: status.exists() and status.read_text())
        return int(status.read_text())

    def hang_up(self):
        """End the terminal as a dropped connection does."""
        if Path(self._folder).exists():
            self.tmux("kill-server")
            shutil.rmtree(self._folder)
