"""`flowdeck serve`: how late schedules start, how many webhooks it sustains, and what it costs when idle.

python -m benchmarks.server [--executions 100000] [--only schedules|webhooks|idle]
"""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from app.server import control
from engine.workspace import Workspace

FLOW = """
id: {id}
namespace: bench
tasks:
  - id: say
    type: io.kestra.plugin.core.log.Log
    message: "started by {{{{ trigger.date ?? trigger.body.name }}}}"
  - id: answer
    type: io.kestra.plugin.core.debug.Return
    format: "{{{{ execution.id }}}}"
triggers:
  - id: go
    {trigger}
"""
WEBHOOK = "type: io.kestra.plugin.core.trigger.Webhook\n    key: sesame"
SCHEDULES = 1000
CONNECTIONS = 32
IDLE_SECONDS = 8


def schedule(cron: str) -> str:
    return f'type: io.kestra.plugin.core.trigger.Schedule\n    cron: "{cron}"\n    withSeconds: true'


class Bench:
    def __init__(self, workspace: Workspace, info: control.ServerInfo) -> None:
        self.workspace, self.info = workspace, info

    def cpu_seconds(self) -> float:
        token = {"Authorization": f"Bearer {control.api_token(self.workspace)}"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urllib.request.Request(f"{self.info.url}/metrics", headers=token)) as response:
            return float(re.findall(rb"\nprocess_cpu_seconds_total (\S+)", response.read())[0])

    def megabytes(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.info.pid)])) * 1024 / 1e6

    def succeeded(self) -> int:
        return int(self.workspace.store.database.query("SELECT count(*) FROM executions WHERE state = 'SUCCESS'")[0][0])

    def lateness(self) -> str:
        """From each date to the moment at which its execution was RUNNING."""
        late = sorted(
            next(at for state, at in each.history if state == "RUNNING")
            - datetime.fromisoformat(each.trigger["date"]).timestamp()
            for each in self.workspace.store.executions.select(
                "WHERE state = 'SUCCESS' AND started > ?", (self.info.started + 2,)
            )
            if each.trigger
        )
        shares = {"median": 0.5, "99th percentile": 0.99, "worst": 1.0}
        figures = (f"{name} {late[round((len(late) - 1) * share)] * 1000:.1f} ms" for name, share in shares.items())
        return f"{', '.join(figures)} ({len(late)} starts)"

    def idle(self) -> str:
        time.sleep(2)
        before = self.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        return f"{self.megabytes():.1f} MB, {(self.cpu_seconds() - before) / IDLE_SECONDS:.2%} of a core"


@contextmanager
def serving(triggers: list[str]) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder:
        for number, trigger in enumerate(triggers):
            Path(folder, f"f{number}.yaml").write_text(FLOW.format(id=f"f{number}", trigger=trigger))
        workspace = Workspace(
            Path(folder), {name: value for name, value in os.environ.items() if not name.startswith("FLOWDECK_")}
        )
        info = control.start(workspace, "--port=0", "--host=127.0.0.1")
        try:
            yield Bench(workspace, info)
        finally:
            control.stop(workspace)
            os.waitpid(info.pid, 0)
            workspace.close()


async def call_webhooks(url: str, count: int) -> None:
    """A bare client, so that nearly all of the machine is the server's."""
    body = b'{"name": "Ada", "items": [1, 2, 3]}'
    head = b"POST /api/v1/main/executions/webhook/bench/f0/sesame HTTP/1.1\r\nHost: bench\r\nContent-Length: %d\r\n\r\n"
    turns = iter(range(count))

    async def keep_calling() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
        for _ in turns:
            writer.write(head % len(body) + body)
            answer = await reader.readuntil(b"\r\n\r\n")
            assert answer.startswith(b"HTTP/1.1 200"), answer
            await reader.readexactly(int(re.findall(rb"content-length: (\d+)", answer)[0]))
        writer.close()

    await asyncio.gather(*(keep_calling() for _ in range(CONNECTIONS)))


def schedules() -> Iterator[tuple[str, str]]:
    with serving([schedule(f"{number % 60} * * * * *") for number in range(SCHEDULES)]) as bench:
        time.sleep(14)
        yield "1,000 schedules, each once a minute, spread over it", bench.lateness()
    with serving([schedule("*/4 * * * * *")] * SCHEDULES) as bench:
        time.sleep(11)
        yield "1,000 schedules, all due at one instant", bench.lateness()


def webhooks(count: int) -> Iterator[tuple[str, str]]:
    with serving([WEBHOOK]) as bench:
        sizes, share = [], count // 10
        cpu, began = bench.cpu_seconds(), time.perf_counter()
        for _ in range(10):
            asyncio.run(call_webhooks(bench.info.url, share))
            sizes.append(bench.megabytes())
        while bench.succeeded() < share * 10:
            time.sleep(0.01)
        seconds, cpu = time.perf_counter() - began, bench.cpu_seconds() - cpu
        yield (
            f"{share * 10:,} webhooks, stored and finished",
            f"{share * 10 / seconds:,.0f} a second; {cpu / share * 100:.2f} ms of CPU each",
        )
        yield "memory after each tenth of them", " ".join(f"{size:.1f}" for size in sizes) + " MB"


def idle() -> Iterator[tuple[str, str]]:
    with serving([WEBHOOK, *[schedule("0 0 0 29 2 *")] * 9]) as bench:
        yield "idle, with 10 flows", bench.idle()
    with serving([schedule("0 0 0 29 2 *")] * SCHEDULES) as bench:
        yield "idle, with 1,000 scheduled flows", bench.idle()


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--executions", type=int, default=100_000)
    parser.add_argument("--only", choices=("schedules", "webhooks", "idle"))
    arguments = parser.parse_args()
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    for name, rows in {"schedules": schedules(), "webhooks": webhooks(arguments.executions), "idle": idle()}.items():
        for what, figures in rows if arguments.only in (None, name) else ():
            print(f"{what:54}{figures}", flush=True)


if __name__ == "__main__":
    main()
