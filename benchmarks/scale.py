"""Each feature through the command line, at its usual size and at ten times that, beside the plain tool for the job.

Times are of whole processes, start-up included. "Growth" should stay under 12.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from engine.workspace import Workspace

FLOWDECK = str(Path(sys.executable).with_name("flowdeck"))
CORE = "io.kestra.plugin.core"
RUN = ["run", "flow.yaml", "--json"]
ROUNDS = int(os.environ.get("ROUNDS", 3))
# A child starts as a copy of its parent, so only a small parent can read the child's own peak of memory.
STOPWATCH = """
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), status)
"""


class Case(NamedTuple):
    """`prepare` fills a folder for a size, and gives flowdeck's arguments. `plain` does the job without flowdeck."""

    name: str
    size: int
    prepare: Callable[[Path, int], list[str]]
    plain: list[str] | None = None
    is_repeatable: bool = True


def task(task_id: str, kind: str, **properties: Any) -> dict[str, Any]:
    return {"id": task_id, "type": kind if kind.startswith("io.") else f"{CORE}.{kind}"} | properties


def write_flow(folder: Path, *tasks: dict[str, Any], name: str = "flow", **more: Any) -> list[str]:
    entries = {"id": name, "namespace": "bench", "tasks": tasks} | more
    (folder / f"{name}.yaml").write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in entries.items()))
    return RUN


def loop(size: int, *tasks: dict[str, Any], name: str = "each", **more: Any) -> dict[str, Any]:
    return task(name, "flow.ForEach", values=f"{{{{ range(1, {size}) }}}}", tasks=tasks, **more)


def returns(text: str, name: str = "item") -> dict[str, Any]:
    return task(name, "debug.Return", format=text)


def shell(name: str, command: str, **more: Any) -> dict[str, Any]:
    runner = {"type": f"{CORE}.runner.Process"}
    return task(name, "io.kestra.plugin.scripts.shell.Commands", taskRunner=runner, commands=[command], **more)


def rows(size: int) -> list[dict[str, Any]]:
    chance = random.Random(size)
    cities = ("Oslo", "São Paulo", "東京", "Cape Town")
    return [{"id": n, "city": chance.choice(cities), "price": round(chance.uniform(1, 900), 2)} for n in range(size)]


def flowdeck(folder: Path, *arguments: str) -> None:
    subprocess.run([FLOWDECK, *arguments], cwd=folder, stdout=subprocess.DEVNULL, check=False)


def iterations(folder: Path, size: int) -> list[str]:
    return write_flow(folder, loop(size, returns("{{ taskrun.value }}")))


def nested_loops(folder: Path, size: int) -> list[str]:
    branch = task("if", "flow.If", condition="{{ taskrun.iteration is even }}", then=[returns("{{ parents }}")])
    return write_flow(folder, loop(size // 100, loop(100, branch, name="inner"), concurrencyLimit=4))


def items_with_outputs(folder: Path, size: int) -> list[str]:
    outputs = [{"id": "n", "type": "INT", "value": "{{ outputs.item.value }}"}]
    each = loop(size, returns("{{ item.value }}"), outputs=outputs) | {"type": f"{CORE}.flow.Loop"}
    return write_flow(folder, each, returns("{{ loopOutputs(outputs.each.outputs, 'n') | length }}", "count"))


def subflows_in_a_queue(folder: Path, size: int) -> list[str]:
    write_flow(folder, task("nap", "flow.Sleep", duration="PT0.001S"), name="child", concurrency={"limit": 2})
    return write_flow(
        folder, loop(size, task("call", "flow.Subflow", namespace="bench", flowId="child"), concurrencyLimit=0)
    )


def dates(folder: Path, size: int) -> list[str]:
    later = "'2026-01-31T09:00:00Z' | dateAdd(taskrun.iteration, 'DAYS')"
    text = f"{{{{ {later} | date('EEE d MMM yyyy', timeZone='Asia/Tokyo') }}}}"
    return write_flow(folder, loop(size, returns(text)))


def jq_filter(folder: Path, size: int) -> list[str]:
    (folder / "rows.json").write_text(json.dumps(rows(size)))
    return write_flow(folder, returns("{{ read('rows.json') | jq('map(select(.price > 450)) | length') | first }}"))


def large_output(folder: Path, size: int) -> list[str]:
    (folder / "rows.json").write_text(json.dumps(rows(size)))
    return write_flow(
        folder, returns("{{ read('rows.json') }}"), returns("{{ fromJson(outputs.item.value) | length }}", "n")
    )


def csv_round_trip(folder: Path, size: int) -> list[str]:
    lines = (f"{row['id']},{row['city']},{row['price']}\n" for row in rows(size))
    (folder / "rows.csv").write_text("id,city,price\n" + "".join(lines))
    to_ion = task("ion", "io.kestra.plugin.serdes.csv.CsvToIon", **{"from": "nsfile:///rows.csv"})
    return write_flow(
        folder, to_ion, task("csv", "io.kestra.plugin.serdes.csv.IonToCsv", **{"from": "{{ outputs.ion.uri }}"})
    )


def small_files(folder: Path, size: int) -> list[str]:
    make = shell("make", f"for n in $(seq {size}); do echo $n > $n.txt; done", outputFiles=["*.txt"])
    return write_flow(folder, make, shell("use", "cat *.txt | wc -l", inputFiles="{{ outputs.make.outputFiles }}"))


def kv_writes(folder: Path, size: int) -> list[str]:
    return write_flow(folder, loop(size, task("set", "kv.Set", key="key{{ taskrun.value }}", value="{{ taskrun.id }}")))


def masked_log(folder: Path, size: int) -> list[str]:
    workspace = Workspace(folder)
    workspace.store.secrets.set("TOKEN", "tide-pool-7f3k9")
    workspace.close()
    return write_flow(folder, shell("print", f"seq {size}", env={"TOKEN": "{{ secret('TOKEN') }}"}))


def after(first: Callable[[Path, int], list[str]], *arguments: str) -> Callable[[Path, int], list[str]]:
    """Time a command on what another case leaves behind."""

    def prepare(folder: Path, size: int) -> list[str]:
        flowdeck(folder, *first(folder, size))
        return list(arguments)

    return prepare


def failed_at_its_end(folder: Path, size: int) -> list[str]:
    return write_flow(folder, loop(size, returns("{{ taskrun.value }}")), returns("{{ kv('missing') }}", "last"))


def restart(folder: Path, size: int) -> list[str]:
    flowdeck(folder, *failed_at_its_end(folder, size))
    flowdeck(folder, "kv", "set", "bench", "missing", "found")
    return ["restart", "last", "--json"]


def many_executions(folder: Path, size: int) -> list[str]:
    write_flow(folder, returns("done"), name="child")
    return write_flow(folder, loop(size, task("call", "flow.Subflow", namespace="bench", flowId="child")))


def one_of_many_flows(folder: Path, size: int) -> list[str]:
    for number in range(size):
        write_flow(folder, returns("done"), name=f"flow{number}")
    return ["run", "bench.flow1", "--json"]


def long_flow(folder: Path, size: int) -> list[str]:
    chain = (returns(f"{{{{ outputs.t{number}.value | upper }}}}", f"t{number + 1}") for number in range(size))
    write_flow(folder, returns("first", "t0"), *chain)
    return ["validate", "flow.yaml"]


CSV_COPY = "import csv, sys; csv.writer(sys.stdout).writerows(csv.reader(open('rows.csv')))"
CASES = [
    Case("run: iterations", 5_000, iterations),
    Case("run: nested loops with a branch", 3_000, nested_loops),
    Case("run: Loop items with outputs", 3_000, items_with_outputs),
    Case("run: subflows queued behind a limit", 200, subflows_in_a_queue),
    Case("run: date filters", 2_000, dates),
    Case("run: jq over rows", 20_000, jq_filter, ["jq", "map(select(.price > 450)) | length", "rows.json"]),
    Case("run: rows in one output", 20_000, large_output, ["jq", "length", "rows.json"]),
    Case("run: CSV to Ion and back, rows", 50_000, csv_round_trip, [sys.executable, "-c", CSV_COPY]),
    Case("run: small files passed on", 200, small_files),
    Case("run: KV keys set", 1_000, kv_writes),
    Case("run: masked log lines", 500_000, masked_log),
    Case("run: one of many flows", 100, one_of_many_flows),
    Case("restart: task runs kept", 5_000, restart, is_repeatable=False),
    Case("show --json: task runs", 5_000, after(iterations, "show", "last", "--json")),
    Case("logs: lines", 500_000, after(masked_log, "logs", "last")),
    Case("executions: stored", 10_000, after(many_executions, "executions")),
    Case("executions with a filter: stored", 10_000, after(many_executions, "executions", "state:failed")),
    Case("kv get: stored keys", 1_000, after(kv_writes, "kv", "get", "bench", "key7")),
    Case("kv list: stored keys", 1_000, after(kv_writes, "kv", "list")),
    Case("validate: tasks", 100, long_flow),
    Case("--help", 1, lambda folder, size: ["--help"]),
]


def stopwatch(command: list[str], folder: Path, rounds: int) -> tuple[float, float]:
    """The median seconds and megabytes."""
    samples = []
    for _ in range(rounds):
        report = subprocess.run(
            [sys.executable, "-ISc", STOPWATCH, *command], cwd=folder, stdout=subprocess.PIPE, check=True
        )
        seconds, megabytes, status = map(float, report.stdout.split())
        if status:
            raise SystemExit(f"{' '.join(command)} failed")
        samples.append((seconds, megabytes))
    return sorted(samples)[rounds // 2]


def measure(case: Case, size: int) -> tuple[float, float, float | None]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ |= {"FLOWDECK_WORKSPACE": name, "FLOWDECK_KEY": "a key for the benchmark"}
        rounds = ROUNDS if case.is_repeatable else 1
        seconds, megabytes = stopwatch([FLOWDECK, *case.prepare(folder, size)], folder, rounds)
        plain = stopwatch(case.plain, folder, rounds)[0] if case.plain and shutil.which(case.plain[0]) else None
    return seconds, megabytes, plain


def main() -> None:
    print("| What | Usual size | Seconds | At 10x | Growth | Peak MB, usual and 10x | Plain tool at 10x |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for case in (case for case in CASES if all(word in case.name for word in sys.argv[1:])):
        (small, small_peak, _), (large, large_peak, plain) = (measure(case, case.size * factor) for factor in (1, 10))
        tool = f"{Path(case.plain[0]).name} {plain:.2f} s" if case.plain and plain else ""
        figures = f"{small:.2f} | {large:.2f} | {large / small:.1f} | {small_peak:.0f}, {large_peak:.0f}"
        print(f"| {case.name} | {case.size:,} | {figures} | {tool} |", flush=True)


if __name__ == "__main__":
    main()
