"""A large CSV file through Download, CopyIn and a STORE query: peak memory, and CopyIn against `psql \\copy`.

    python -m benchmarks.data [--megabytes 1024] [--rounds 3]

It starts a PostgreSQL and a web server of its own on loopback, and needs five times the file's size in free disk.
The kernel starts a child's peak memory at its parent's, so none is shown below this script's own, about 50 MB.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.services.harness import HOST, free_port, running
from tests.services.postgres import Postgres, postgres_program, postgres_running

TABLE = """CREATE UNLOGGED TABLE trips (id bigint, pickup timestamp, dropoff timestamp, passengers int,
           distance float8, fare numeric(8, 2), flag text, note text)"""
DOWNLOAD = "{id: download, type: io.kestra.plugin.core.http.Download, uri: '%s'}"
COPY_IN = "{id: load, type: io.kestra.plugin.jdbc.postgresql.CopyIn, from: '%s', table: trips, format: CSV}"
STORE = "{id: store, type: io.kestra.plugin.jdbc.postgresql.Query, sql: SELECT * FROM trips, fetchType: STORE}"


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    output: str


def measure(command: list[str], folder: Path) -> Usage:
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed:\n{output}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Usage(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak, output)


def write_trips(path: Path, megabytes: int) -> int:
    """Rows shaped like a taxi trip's. Returns how many."""
    draw = random.Random(0).randrange
    block = "".join(
        f"{n},2024-03-{draw(1, 29):02} {draw(24):02}:{draw(60):02}:00,2024-03-29 {draw(24):02}:{draw(60):02}:00,"
        f'{draw(1, 7)},{draw(3000) / 100},{draw(9000) / 100},N,"zone {draw(265)}, near stop {draw(10**6)}"\n'
        for n in range(10_000)
    ).encode()
    blocks = -(-megabytes * 2**20 // len(block))
    with path.open("wb") as file:
        file.writelines([block] * blocks)
    return blocks * 10_000


def run_flow(folder: Path, database: Postgres, *tasks: str) -> Usage:
    login = {"url": database.url, "username": database.username, "password": database.password}
    defaults = json.dumps([{"type": "io.kestra.plugin.jdbc.postgresql", "values": login}])
    text = f"id: data\nnamespace: bench\npluginDefaults: {defaults}\ntasks: [{', '.join(tasks)}]\n"
    (folder / "flow.yaml").write_text(text)
    return measure([sys.executable, "-P", "-m", "app", "run", "flow.yaml", "--json"], folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=1024, help="the size of the CSV file")
    parser.add_argument("--rounds", type=int, default=3, help="how often each loader runs; the median is shown")
    options = parser.parse_args()

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rows = write_trips(folder / "trips.csv", options.megabytes)
        database = stack.enter_context(postgres_running("autovacuum=off"))
        database.query(TABLE)
        port = free_port()
        stack.enter_context(running([sys.executable, "-m", "http.server", "-b", HOST, str(port)], folder, ready=port))

        psql = [postgres_program("psql"), "-Xq", database.dsn, "-c", r"\copy trips FROM trips.csv CSV"]
        results: dict[str, list[Usage]] = {r"psql \copy": [], "flowdeck run: CopyIn": []}
        theirs, ours = results.values()
        for _ in range(options.rounds):  # in turn, so that a change in the machine's load touches both
            theirs.append(measure(psql, folder))
            database.query("TRUNCATE trips")
            ours.append(run_flow(folder, database, COPY_IN % "nsfile:///trips.csv"))
            database.query("TRUNCATE trips")

        download = DOWNLOAD % f"http://{HOST}:{port}/trips.csv"
        whole = run_flow(folder, database, download, COPY_IN % "{{ outputs.download.uri }}", STORE)
        results["flowdeck run: Download, CopyIn, STORE"] = [whole]
        if (stored := json.loads(whole.output)["taskRunList"][-1]["outputs"]["size"]) != rows:
            sys.exit(f"{stored} rows were stored, of {rows}")

    print(f"{options.megabytes:,} MiB, {rows:,} rows\n")
    print(f"{'':40}{'seconds':>9}{'own CPU':>9}{'peak MB':>9}")
    for name, runs in results.items():
        seconds, cpu = median(run.seconds for run in runs), median(run.cpu_seconds for run in runs)
        print(f"{name:40}{seconds:9.2f}{cpu:9.2f}{max(run.peak_megabytes for run in runs):9.0f}")
    ratio = median(mine.seconds / other.seconds for mine, other in zip(ours, theirs, strict=True))
    print(f"\nCopyIn, start-up included, takes {ratio:.2f} times as long as psql")


if __name__ == "__main__":
    main()
