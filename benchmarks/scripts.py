"""What a script costs beyond its interpreter's own start, from whole `flowdeck run` processes. Best of several."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

FLOWDECK = str(Path(sys.executable).with_name("flowdeck"))
ROUNDS = int(os.environ.get("ROUNDS", 9))
MANY = 41
LOG = {"type": "io.kestra.plugin.core.log.Log", "message": "x"}
PYTHON: dict[str, Any] = {"type": "io.kestra.plugin.scripts.python.Script", "script": "pass"}
SHELL: dict[str, Any] = {"type": "io.kestra.plugin.scripts.shell.Commands", "commands": ["true"]}


class Cost(NamedTuple):
    wall: float
    cpu: float


def best(command: list[str], folder: Path) -> Cost:
    """The first round fills the caches."""
    env = os.environ | {"XDG_CACHE_HOME": str(folder / ".cache"), "FLOWDECK_RUNNER": "process"}
    env |= {"XDG_CONFIG_HOME": str(folder / ".config"), "PYTHONDONTWRITEBYTECODE": ""}
    costs = []
    for _ in range(ROUNDS + 1):
        started, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, cwd=folder, env=env, stdout=subprocess.DEVNULL, check=True)
        costs.append((time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used))
    return Cost(*map(min, zip(*costs[1:], strict=True)))


def flow(task: dict[str, Any], count: int, folder: Path) -> Cost:
    tasks = [{"id": f"t{number}", **task} for number in range(count)]
    (folder / "flow.yaml").write_text(json.dumps({"id": "scripts", "namespace": "bench", "tasks": tasks}, indent=1))
    return best([FLOWDECK, "run", "flow.yaml", "--json"], folder)


def main() -> None:
    print("| Added to the interpreter's own start | Wall ms | CPU ms |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        empty = flow(LOG, 1, folder)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
        for title, task, alone in [
            ("cached Python script", PYTHON, [f"{folder}/.venv/bin/python", "-c", "pass"]),
            ("shell script", SHELL, ["/bin/sh", "-c", "true"]),
        ]:
            own, one, many = best(alone, folder), flow(task, 1, folder), flow(task, MANY, folder)
            first = [one[part] - empty[part] - own[part] for part in (0, 1)]
            later = [(many[part] - one[part]) / (MANY - 1) - own[part] for part in (0, 1)]
            for which, (wall, cpu) in (("the first of a run", first), ("each later one", later)):
                print(f"| {title}, {which} | {wall * 1000:.1f} | {cpu * 1000:.1f} |")


if __name__ == "__main__":
    main()
