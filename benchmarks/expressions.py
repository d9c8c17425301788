"""What expressions cost, in CPU time: python -m benchmarks.expressions"""

import subprocess
import sys
from collections.abc import Callable
from time import process_time

from engine.expressions import Host, render
from engine.masking import Masker

COUNT = 1000
ROUNDS = 5
CONTEXT = {
    "outputs": {f"t{number}": {"value": str(number)} for number in range(COUNT * ROUNDS)},
    "date": "2024-03-15T14:05:09.123Z",
    "rows": [{"id": number, "name": f"row {number}", "score": number / 7} for number in range(100)],
}
REPEATED = {
    "plain path": "{{ outputs.t1.value }}",
    "filter and sum": "{{ (outputs.t1.value | number) + 1 }}",
    "dateAdd and date": "{{ date | dateAdd(-1, 'DAYS') | date('yyyy-MM-dd') }}",
    "jq path, 100 rows": "{{ rows | jq('.[].id') }}",
    "jq program, 100 rows": "{{ rows | jq('map(.id) | add') }}",
    "toJson, 100 rows": "{{ rows | toJson }}",
    "for, 100 rows": "{% for row in rows %}{{ row.name }},{% endfor %}",
}
START_UP = """
import collections.abc, functools, re, typing, msgspec, time
started = time.process_time()
from engine.expressions import render
render({template!r}, {{"a": {{"b": "1"}}}})
print(time.process_time() - started)
"""


def best(work: Callable[[int], object], count: int = COUNT) -> float:
    """Seconds for one call, in the quickest round. No two calls get the same number."""
    times = []
    for start in range(0, count * ROUNDS, count):
        started = process_time()
        for number in range(start, start + count):
            work(number)
        times.append((process_time() - started) / count)
    return min(times)


def start_up(template: str) -> float:
    command = [sys.executable, "-c", START_UP.format(template=template)]
    return min(float(subprocess.check_output(command)) for _ in range(ROUNDS))


def main() -> None:
    host = Host()
    host.masker = masker = Masker(["s3cr3t/t0ken+value"])
    chunk = b"2024-03-15 14:05:09 loaded a row of ordinary output\n" * 20_000
    rows = {
        "import and first plain path (msgspec loaded)": start_up("{{ a.b }}"),
        "import and first filter (msgspec loaded)": start_up("{{ a.b | number }}"),
        "new plain path": best(lambda n: render(f"{{{{ outputs.t{n}.value }}}}", CONTEXT)),
        "new filter and sum": best(lambda n: render(f"{{{{ (outputs.t{n}.value | number) + 1 }}}}", CONTEXT)),
        **{f"repeated {name}": best(lambda _, t=t: render(t, CONTEXT), 200) for name, t in REPEATED.items()},
        "repeated filter and sum, one secret known": best(lambda _: render(REPEATED["filter and sum"], CONTEXT, host)),
        "mask 1 MB, one secret known": best(lambda _: masker.mask_bytes(chunk), 10),
    }
    for name, seconds in rows.items():
        print(f"{name:<48}{seconds * 1e6:>12,.1f} µs")


if __name__ == "__main__":
    main()
