"""What sending a task to a worker costs, and how four workers compare with one. It starts its own Temporal server."""

import asyncio
import os
import statistics
import tempfile
from contextlib import closing
from pathlib import Path

from tests.services.temporal import temporal_running
from tests.support.flows import flow, shell, task
from tests.support.team import Team
from tests.support.workspace import ScratchWorkspace

SLOTS = 2


def loop(workspace: ScratchWorkspace, count: int, command: str, at_once: int, group: str | None) -> tuple[float, float]:
    """Seconds for the whole loop, and for its median task."""
    script = shell("work", command, **({"workerGroup": {"key": group}} if group else {}))
    each = task("each", "flow.ForEach", values=list(range(count)), concurrencyLimit=at_once, tasks=[script])
    execution = asyncio.run(workspace.run(flow(each)))
    if execution.state != "SUCCESS":
        raise SystemExit(repr(execution))
    whole, *tasks = (task_run.duration(0) for task_run in execution.task_runs)
    return whole, statistics.median(tasks)


def main() -> None:
    with tempfile.TemporaryDirectory() as name, temporal_running() as address:
        (root := Path(name, "owner")).mkdir()
        workspace = ScratchWorkspace(root, dict(os.environ))
        with closing(Team(workspace, address, Path(name))) as team:
            team.start_worker(slots=SLOTS)
            here, there = (loop(workspace, 50, "true", 1, group)[1] for group in (None, team.group))
            print(f"{'Dispatch adds, median of 50':<46}{(there - here) * 1000:.0f} ms", flush=True)
            one = loop(workspace, 200, "sleep 0.5", 0, team.group)[0]
            print(f"{f'200 half-second tasks, 1 worker of {SLOTS} slots':<46}{one:.1f} s", flush=True)
            for _ in range(3):
                team.start_worker(slots=SLOTS)
            four = loop(workspace, 200, "sleep 0.5", 0, team.group)[0]
            print(f"{'The same on 4 workers':<46}{four:.1f} s, {one / four:.2f}x sooner")


if __name__ == "__main__":
    main()
