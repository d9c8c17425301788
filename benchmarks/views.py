"""How quick the views are on large executions: a log of a million lines, 10,000 task runs, 100,000 executions.

The app runs on a real pseudo-terminal of 120x36, and each step is timed from its key until its text arrives there.
Beside that stands the app's processor time, which a busy machine hardly changes. It and the memory come from Linux's
`/proc`.
"""

import asyncio
import os
import re
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.editor import END, FLOWDECK, RUN, Terminal
from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.model.problems import Source
from engine.workspace import Workspace

ESCAPE, NEXT_PANE, UP, CLEAR = "\x1b", "\t", "k", "\x15"
IDLE_SECONDS = 10
LOG = """
  - id: print
    type: io.kestra.plugin.scripts.shell.Commands
    taskRunner: {type: io.kestra.plugin.core.runner.Process}
    commands: ["%s"]
"""
MILLION = "seq -f 'row %.0f of the import was read and checked' 1000000; echo THE-END"
SLOW_MILLION = "for i in $(seq 200); do seq -f 'row %.0f of the import was read and checked' 5000; sleep 0.07; done"
LOOP = """
  - id: each
    type: io.kestra.plugin.core.flow.ForEach
    values: "{{ range(1, 9999) }}"
    tasks: [{id: item, type: io.kestra.plugin.core.debug.Return, format: "{{ taskrun.value }}"}]
"""
SMALL = "\n  - {id: one, type: io.kestra.plugin.core.debug.Return, format: done}\n"
COPIES = """
    WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < 99999)
    INSERT INTO executions (id, namespace, flow_id, state, started, ended, changed, record)
    SELECT 'copy' || n, namespace, 'flow' || (n % 50), iif(n % 20, state, 'FAILED'), started - 1e5 + n, ended - 1e5 + n,
        changed, CAST(replace(CAST(record AS TEXT), id, 'copy' || n) AS BLOB)
    FROM copy, executions
"""

Row = tuple[str, str]


def flow(name: str, tasks: str) -> str:
    return f"id: {name}\nnamespace: bench\ntasks:{tasks}"


async def run(workspace: Workspace, text: str) -> None:
    async with Engine(workspace) as engine:
        await engine.start(workspace.load(Source(text)), Launch())


@contextmanager
def app_with(tasks: str | None, *, saved: str = SMALL, sql: str = "") -> Iterator[Terminal]:
    """The app, at rest on its Flows screen, in a workspace where a flow of these tasks has run."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "saved.yaml").write_text(flow("saved", saved))
        with closing(Workspace(folder)) as workspace:
            if tasks:
                asyncio.run(run(workspace, flow("large", tasks)))
            if sql:
                with workspace.store.database.transaction() as connection:
                    connection.execute(sql)
        with closing(Terminal(FLOWDECK, folder)) as terminal:
            terminal.until("namespace")
            terminal.rest(3)
            terminal.send(ESCAPE)
            terminal.rest(0.5)
            yield terminal


def processor_ms(terminal: Terminal) -> float:
    """Of all the app's threads, so far."""
    user, system = Path(f"/proc/{terminal.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return 1000 * (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def pasted(text: str) -> str:
    return f"\x1b[200~{text}\x1b[201~"


def step(terminal: Terminal, keys: str, text: str, rest: float = 0.7) -> str:
    before = processor_ms(terminal)
    terminal.send(keys)
    took, worked = terminal.until(text), processor_ms(terminal) - before
    terminal.rest(rest)
    return f"{took:.0f} ms ({worked:.0f} ms of processor)"


def key_by_key(terminal: Terminal, steps: Iterable[tuple[str, str]]) -> str:
    """Each step is a key and the text that it brings."""
    times = []
    for key, text in steps:
        terminal.send(key)
        times.append(terminal.until(text))
        terminal.rest(0.08)
    return f"{statistics.median(times):.0f} ms a key, at worst {max(times):.0f} ms"


def scrolling(terminal: Terminal) -> str:
    """The border counts the lines, so each key has a text of its own to wait for."""
    step(terminal, "g", " 1 of ", rest=0)
    return key_by_key(terminal, (("j", f" {line} of ") for line in range(2, 32)))


def typing(terminal: Terminal) -> str:
    """Greek letters, which nothing else on the screen has."""
    return key_by_key(terminal, ((letter, letter) for letter in "αβγδεζηθικλμνξοπρστυφχψω"))


def memory(terminal: Terminal) -> str:
    (kibibytes,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{terminal.process.pid}/status").read_text())
    return f"{int(kibibytes) * 1024 / 1e6:.0f} MB"


def idle(terminal: Terminal) -> str:
    terminal.rest(2)
    terminal.received, before = 0, processor_ms(terminal)
    terminal.rest(IDLE_SECONDS)
    share = (processor_ms(terminal) - before) / (1000 * IDLE_SECONDS)
    return f"{share:.1%} of a core, {terminal.received} bytes sent"


def measure() -> Iterator[Row]:
    with app_with(LOG % MILLION) as terminal:
        step(terminal, "2", "1 execution")
        yield "open a log of 1,000,000 lines", step(terminal, "\r", "THE-END")
        step(terminal, NEXT_PANE + "g/", "Find")
        yield "search it for a text that it lacks", step(terminal, pasted("nowhere"), "not found")
        yield "find a text near its end", step(terminal, CLEAR + pasted("ROW 999990 of"), "999,99")
        step(terminal, "\r&", "Only lines")
        yield "filter it by a text", step(terminal, pasted("77777"), '"77777"')
        step(terminal, ESCAPE, "INFO")
        yield "fold its repeats", step(terminal, " ", "repeats folded")
        yield "scroll it", scrolling(terminal)
        yield "the app's peak memory by then", memory(terminal)
        yield "idle on that execution", idle(terminal)

    with app_with(None, saved=LOG % SLOW_MILLION) as terminal:
        step(terminal, RUN, "was read")
        step(terminal, "e" + END + " # ", "#", rest=0.3)
        yield "type while a task prints 1,000,000 lines", typing(terminal)
        terminal.send(ESCAPE)
        terminal.rest(0.5)
        step(terminal, "E" + NEXT_PANE, "Console")
        yield "scroll that log as it grows", scrolling(terminal)
        terminal.until("SUCCESS")
        yield "the app's peak memory by its end", memory(terminal)

    with app_with(LOOP) as terminal:
        step(terminal, "2", "1 execution")
        yield "open a Gantt of 10,000 task runs", step(terminal, "\r", "10,000 task runs")
        yield "move in it", step(terminal, UP, "[9998]")

    with app_with(SMALL, sql=COPIES) as terminal:
        yield "open a list of 100,000 executions", step(terminal, "2", "100,000 executions", rest=0)
        yield "its dashboard, from the same key", f"{terminal.until('% succeeded'):.0f} ms"
        terminal.rest(1)
        yield "filter it by state", step(terminal, "&" + pasted("state:failed"), "4,999 executions")
        yield "filter it by any text", step(terminal, CLEAR + pasted("nowhere"), "passes nowhere")
        step(terminal, ESCAPE, "100,000 executions")
        yield "the app's peak memory by then", memory(terminal)
        yield "idle on that list", idle(terminal)


def main() -> None:
    for name, figure in measure():
        print(f"{name:<44}{figure}", flush=True)


if __name__ == "__main__":
    main()
