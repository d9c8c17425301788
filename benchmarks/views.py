"""How quick the views are on large executions: a log of a million lines, 10,000 task runs, 100,000 executions.

The app runs on a real pseudo-terminal of 120x36, and each step is timed from its key until its text arrives there.
"""

import asyncio
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.editor import FLOWDECK, RUN, Terminal
from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.model.problems import Source
from engine.workspace import Workspace

ESCAPE, NEXT_PANE, UP = "\x1b", "\t", "k"
IDLE_SECONDS = 20
LOG = """
  - id: print
    type: io.kestra.plugin.scripts.shell.Commands
    taskRunner: {type: io.kestra.plugin.core.runner.Process}
    commands: ["%s"]
"""
MILLION = "seq -f 'row %.0f of the import was read and checked' 1000000; echo THE-END"
SLOW_MILLION = "for i in $(seq 200); do seq -f 'row %.0f of the import was read and checked' 5000; sleep 0.05; done"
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


def step(terminal: Terminal, keys: str, text: str) -> str:
    terminal.send(keys)
    took = terminal.until(text)
    terminal.rest(1)
    return f"{took:.0f} ms"


def scrolling(terminal: Terminal) -> str:
    """The border counts the lines, so each key has a text of its own to wait for."""
    terminal.send("g")
    terminal.until(" 1 of ")
    times = []
    for line in range(2, 40):
        terminal.send("j")
        times.append(terminal.until(f" {line} of "))
        terminal.rest(0.08)
    return f"{statistics.median(times):.0f} ms"


def memory(terminal: Terminal) -> str:
    kilobytes = subprocess.check_output(["ps", "-o", "rss=", "-p", str(terminal.process.pid)])
    return f"{int(kilobytes) / 1000:.0f} MB"


def idle(terminal: Terminal) -> str:
    """`ps` counts only whole seconds on Linux, so this reads the kernel's own figure, where there is one."""
    statistics_file = Path(f"/proc/{terminal.process.pid}/schedstat")
    if not statistics_file.exists():
        return "not measured here"
    terminal.rest(3)
    terminal.received, before = 0, int(statistics_file.read_text().split()[0])
    terminal.rest(IDLE_SECONDS)
    seconds = (int(statistics_file.read_text().split()[0]) - before) / 1e9
    return f"{100 * seconds / IDLE_SECONDS:.2f}% of a core, {terminal.received} bytes sent"


def measure() -> Iterator[Row]:
    with app_with(LOG % MILLION) as terminal:
        step(terminal, "2", "1 execution")
        yield "open a log of 1,000,000 lines", step(terminal, "\r", "THE-END")
        step(terminal, NEXT_PANE + "g/", "Find")
        yield "find a text near its end", step(terminal, "\x1b[200~ROW 999990 of\x1b[201~", "999,99")
        step(terminal, "\r&", "Only lines")
        yield "filter it by a text", step(terminal, "\x1b[200~77777\x1b[201~", '"77777"')
        step(terminal, ESCAPE, "INFO")
        yield "fold its repeats", step(terminal, " ", "repeats folded")
        yield "scroll it by a line", scrolling(terminal)
        yield "the app's memory by then", memory(terminal)
        yield "idle on that execution", idle(terminal)

    with app_with(None, saved=LOG % SLOW_MILLION) as terminal:
        step(terminal, RUN, "was read")
        step(terminal, "E" + NEXT_PANE, "Console")
        yield "scroll while a task prints 1,000,000 lines", scrolling(terminal)
        terminal.until("SUCCESS")
        yield "the app's memory after it", memory(terminal)

    with app_with(LOOP) as terminal:
        step(terminal, "2", "1 execution")
        yield "open a Gantt of 10,000 task runs", step(terminal, "\r", "10,000 task runs")
        yield "move in it", step(terminal, UP, "[9998]")

    with app_with(SMALL, sql=COPIES) as terminal:
        terminal.send("2")
        yield "open a list of 100,000 executions", f"{terminal.until('100,000 executions'):.0f} ms"
        yield "its dashboard, from the same key", f"{terminal.until('% succeeded'):.0f} ms"
        terminal.rest(1)
        yield "filter it by state", step(terminal, "&\x1b[200~state:failed\x1b[201~", "4,999 executions")
        yield "filter it by any text", step(terminal, "\x15\x1b[200~nowhere\x1b[201~", "passes nowhere")
        step(terminal, ESCAPE, "100,000 executions")
        yield "the app's memory by then", memory(terminal)
        yield "idle on that list", idle(terminal)


def main() -> None:
    for name, figure in measure():
        print(f"{name:<44}{figure}", flush=True)


if __name__ == "__main__":
    main()
