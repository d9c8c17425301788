"""How quick the app feels: a keystroke, the first frame, and the run key.

Each program runs on a real pseudo-terminal of 120x36, and is timed until the awaited text reaches that terminal.
"""

import fcntl
import os
import pty
import select
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FLOWDECK = [str(Path(sys.executable).with_name("flowdeck"))]
TEXT_AREA = """
import sys
from textual.app import App
from textual.widgets import TextArea

class Editor(App):
    def compose(self):
        area = TextArea.code_editor(open(sys.argv[1]).read(), language=sys.argv[2] or None)
        area.cursor_blink = False
        yield area

Editor().run()
"""
BARE_APP = """
from textual.app import App
from textual.widgets import Static

class Bare(App):
    def compose(self):
        yield Static("namespace")

Bare().run()
"""
PEERS = {"posting": "Send", "harlequin": "Query Editor"}  # timed if they are on the PATH
LOG = "io.kestra.plugin.core.log.Log"
FLOOD = """\
  - id: flood
    type: io.kestra.plugin.scripts.shell.Commands
    taskRunner: {type: io.kestra.plugin.core.runner.Process}
    commands: ["for i in $(seq 200); do seq 5000; sleep 0.05; done"]
"""
DOWN, END, RUN = "\x1b[B", "\x1b[F", "\x12"


class Terminal:
    """A program on a pseudo-terminal."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 36, 120, 0, 0))
        looks = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LC_ALL": "C.UTF-8"}
        homes = {f"XDG_{kind}_HOME": str(folder / ".home") for kind in ("CONFIG", "DATA", "CACHE", "STATE")}
        env = os.environ | looks | homes | {"FLOWDECK_WORKSPACE": str(folder)}
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed tool has its bytecode.
        self._since = time.perf_counter()
        self.process = subprocess.Popen(command, cwd=folder, env=env, stdin=slave, stdout=slave, stderr=slave)
        self.received = 0
        os.close(slave)

    def send(self, keys: str) -> None:
        self._since = time.perf_counter()
        os.write(self._master, keys.encode())

    def until(self, text: str) -> float:
        """Milliseconds from the start, or from the last keys, until the text arrives."""
        seen = b""
        while text.encode() not in seen:
            if not (chunk := self._read(30)):
                raise SystemExit(f"{text!r} never came; the last output was {seen[-2000:]!r}")
            seen += chunk
        return (time.perf_counter() - self._since) * 1000

    def rest(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._read(left)

    def _read(self, timeout: float) -> bytes:
        chunk = os.read(self._master, 1 << 16) if select.select([self._master], [], [], timeout)[0] else b""
        self.received += len(chunk)
        return chunk

    def close(self) -> None:
        self.process.terminate()
        os.close(self._master)
        self.process.wait()


@contextmanager
def opened(command: list[str], flows: dict[str, str]) -> Iterator[Terminal]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, text in flows.items():
            Path(folder, f"{name}.yaml").write_text(text)
        terminal = Terminal(command, Path(folder))
        try:
            yield terminal
        finally:
            terminal.close()


def flow(name: str, lines: int) -> str:
    tasks = (
        f"  - id: t{n}\n    type: {LOG}\n    message: {n} of {{{{ flow.id }}}} done\n" for n in range(lines // 3 - 1)
    )
    return f"id: {name}\nnamespace: bench\ntasks:\n" + "".join(tasks)


def keystroke(command: list[str], text: str, *, running: bool = False) -> tuple[float, int]:
    """The median time of a letter typed at the end of a message, and the bytes sent for each."""
    with opened(command, {"typed": text}) as terminal:
        terminal.until("namespace")
        terminal.rest(3)
        terminal.send(DOWN * 14 + END + RUN * running)
        terminal.rest(2)
        terminal.received, times = 0, []
        # Each letter is new to the screen, so its arrival can be told from any other output.
        for letter in "абвгдежзиклмнопрстуфхцчшщ":
            terminal.send(letter)
            times.append(terminal.until(letter))
            terminal.rest(0.12)
        return statistics.median(times), terminal.received // len(times)


def first_frames() -> dict[str, float]:
    """The programs take turns, so that a busy moment on the machine falls on all alike."""
    programs = {
        "bare Textual app": ([sys.executable, "-c", BARE_APP], 0, "namespace"),
        "flowdeck, 10 flows": (FLOWDECK, 10, "namespace"),
        "flowdeck, 1,000 flows": (FLOWDECK, 1000, "namespace"),
        **{name: ([path], 0, text) for name, text in PEERS.items() if (path := shutil.which(name))},
    }
    times: dict[str, list[float]] = {name: [] for name in programs}
    for _ in range(9):
        for name, (command, flows, text) in programs.items():
            with opened(command, {f"f{n}": flow(f"f{n}", 60) for n in range(flows)}) as terminal:
                times[name].append(terminal.until(text))
    return {name: statistics.median(found) for name, found in times.items()}


def run_key() -> list[float]:
    text = (
        f"id: one\nnamespace: bench\ntasks:\n  - id: say\n    type: {LOG}\n    message: \"{{{{ 'first' | upper }}}}\"\n"
    )
    with opened(FLOWDECK, {"one": text}) as terminal:
        terminal.until("namespace")
        times = []
        for _ in range(8):
            terminal.rest(1 if times else 3)
            terminal.send(RUN)
            times.append(terminal.until("FIRST"))
        return times


def idle_output() -> int:
    with opened(FLOWDECK, {"one": flow("one", 60)}) as terminal:
        terminal.rest(4)
        terminal.received = 0
        terminal.rest(5)
        return terminal.received


def main() -> None:
    def row(name: str, *cells: str) -> None:
        print(f"{name:<44}" + "".join(f"{cell:>14}" for cell in cells), flush=True)

    area = [sys.executable, "-c", TEXT_AREA, "typed.yaml"]
    editors = {"flowdeck": FLOWDECK, "bare TextArea": [*area, ""], "highlighted TextArea": [*area, "yaml"]}
    row("Key to paint", "median", "sent")
    for lines in (300, 5000):
        for name, command in editors.items():
            took, sent = keystroke(command, flow("typed", lines))
            row(f"  {name}, {lines:,} lines", f"{took:.1f} ms", f"{sent:,} B")
    took, _ = keystroke(FLOWDECK, flow("typed", 18) + FLOOD, running=True)
    row("  flowdeck, while a task logs 10^6 lines", f"{took:.1f} ms")
    row("First frame")
    for name, took in first_frames().items():
        row(f"  {name}", f"{took:.0f} ms")
    first, *later = run_key()
    row("Run key to first log line")
    row("  first run in a new workspace", f"{first:.0f} ms")
    row("  later runs", f"{statistics.median(later):.0f} ms")
    row("Sent in 5 idle seconds", "", f"{idle_output()} B")


if __name__ == "__main__":
    main()
