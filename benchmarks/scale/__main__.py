"""Each feature through each interface that reaches it, at its usual size and at ten times that.

python -m benchmarks.scale [WORDS OF A JOB'S NAME]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.editor import FLOWDECK, RUN
from benchmarks.scale import interfaces, workloads
from benchmarks.scale.interfaces import Keys

COLUMNS = ("Command line", "HTTP", "App", "Language server")
RUN_COMMAND = "run bench.flow --json"
CSV_COPY = "import csv, sys; csv.writer(sys.stdout).writerows(csv.reader(open('rows.csv')))"


class Job(NamedTuple):
    """`before` are commands that are run untimed. `plain` is a command that does the job without flowdeck."""

    name: str
    size: int
    workload: Callable[[Path, int], None]
    command: str | None = RUN_COMMAND
    request: str | None = "POST /executions/bench/flow?wait=true"
    keys: Keys | None = Keys(RUN, "SUCCESS")
    language_server: str | None = None
    before: tuple[str, ...] = ()
    plain: list[str] | None = None


def after_a_run(
    name: str, size: int, workload: Callable[[Path, int], None], command: str, request: str, keys: Keys | None
) -> Job:
    return Job(name, size, workload, command, request, keys, before=(RUN_COMMAND,))


JOBS = [
    Job("Run: iterations", 5_000, workloads.iterations),
    Job("Run: nested loops with a branch", 3_000, workloads.nested_loops),
    Job("Run: Loop items with outputs", 3_000, workloads.items_with_outputs),
    Job("Run: subflows queued behind a limit", 200, workloads.subflows_in_a_queue),
    Job("Run: date filters", 2_000, workloads.dates),
    Job("Run: jq over rows", 20_000, workloads.jq_filter, plain=["jq", workloads.JQ_FILTER, "rows.json"]),
    Job("Run: rows in one output", 20_000, workloads.large_output, plain=["jq", "length", "rows.json"]),
    Job("Run: CSV to Ion and back, rows", 50_000, workloads.csv_round_trip, plain=[sys.executable, "-c", CSV_COPY]),
    Job("Run: small files passed on", 200, workloads.small_files),
    Job("Run: KV keys set", 1_000, workloads.kv_writes),
    Job("Run: masked log lines", 500_000, workloads.masked_log),
    Job("Run: one of many flows", 100, workloads.one_of_many_flows),
    Job(
        "Restart: task runs kept",
        5_000,
        workloads.failed_at_its_end,
        "restart last --json",
        request=None,
        keys=None,
        before=(RUN_COMMAND, "kv set bench missing found"),
    ),
    after_a_run(
        "Show: task runs",
        5_000,
        workloads.iterations,
        "show last --json",
        "GET /executions/LAST",
        Keys("\r", "1 task runs", before="2"),
    ),
    after_a_run(
        "Log: lines",
        500_000,
        workloads.masked_log,
        "logs last",
        "GET /logs/LAST/download",
        Keys("\r", "Properties", before="2"),
    ),
    after_a_run(
        "List: executions",
        10_000,
        workloads.many_executions,
        "executions",
        "GET /executions/search",
        Keys("2", " executions"),
    ),
    after_a_run("KV get: keys", 1_000, workloads.kv_writes, "kv get bench key7", "GET /namespaces/bench/kv/key7", None),
    after_a_run("KV list: keys", 1_000, workloads.kv_writes, "kv list", "GET /namespaces/bench/kv", Keys("3", "key10")),
    Job("Validate: tasks", 100, workloads.long_flow, "validate flow.yaml", "POST /flows/validate", None, "diagnostics"),
    Job("Complete: tasks", 100, workloads.long_flow, None, None, None, "completion"),
    Job("Help: flows", 100, workloads.one_of_many_flows, "--help", None, None),
]


def measure(job: Job, size: int) -> dict[str, float]:
    """Seconds by column, with `peak` megabytes and the `plain` tool's seconds."""
    figures = {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        os.environ |= {"FLOWDECK_WORKSPACE": name, "FLOWDECK_KEY": "a key for the benchmark"}
        job.workload(folder, size)
        for command in job.before:
            subprocess.run([*FLOWDECK, *command.split()], cwd=folder, capture_output=True, check=False)
        if job.keys:  # first, so that no earlier run is on its screen
            figures["App"] = interfaces.app(folder, job.keys)
        if job.request:
            figures["HTTP"] = interfaces.http(folder, job.request)
        if job.language_server:
            figures["Language server"] = interfaces.language_server(folder, job.language_server)
        if job.command:
            rounds = 1 if job.command.startswith("restart") else 5
            figures[COLUMNS[0]], figures["peak"] = interfaces.process(folder, [*FLOWDECK, *job.command.split()], rounds)
        if job.plain and shutil.which(job.plain[0]):
            figures["plain"] = interfaces.process(folder, job.plain)[0]
    return figures


def shown(seconds: float) -> str:
    return f"{seconds:.2f}" if seconds >= 0.1 else f"{seconds:.3f}"


def main() -> None:
    print(f"| Job | Size | {' | '.join(COLUMNS)} | Worst growth | Peak MB | Plain tool at 10x |")
    print("| --- " * (len(COLUMNS) + 5) + "|")
    for job in (job for job in JOBS if all(word in job.name for word in sys.argv[1:])):
        usual, large = measure(job, job.size), measure(job, job.size * 10)
        times = [f"{shown(usual[column])}, {shown(large[column])}" if column in usual else "" for column in COLUMNS]
        growth = max(large[column] / usual[column] for column in COLUMNS if column in usual)
        peak = f"{usual['peak']:.0f}, {large['peak']:.0f}" if "peak" in usual else ""
        tool = f"{Path(job.plain[0]).name} {large['plain']:.2f}" if job.plain and "plain" in large else ""
        print(f"| {' | '.join([job.name, f'{job.size:,}', *times, f'{growth:.1f}', peak, tool])} |", flush=True)


if __name__ == "__main__":
    main()
