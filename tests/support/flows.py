"""Short ways to write the tasks that many tests need."""

import asyncio
import json

from engine.execution.clock import Clock

CORE = "io.kestra.plugin.core"


def task(task_id, kind, **properties):
    """`kind` is a core type without its prefix, such as `flow.If`. A trailing underscore is dropped from a key."""
    full = kind if kind.startswith("io.") else f"{CORE}.{kind}"
    return {"id": task_id, "type": full} | {key.rstrip("_"): value for key, value in properties.items()}


def returns(task_id, text="done", **properties):
    return task(task_id, "debug.Return", format=text, **properties)


def fails(task_id="broken", **properties):
    return task(task_id, "execution.Fail", **properties)


def sleeps(task_id="nap", duration="PT1H", **properties):
    return task(task_id, "flow.Sleep", duration=duration, **properties)


def shell(task_id, *commands, **properties):
    runner = {"type": f"{CORE}.runner.Process"}
    return task(task_id, "io.kestra.plugin.scripts.shell.Commands", taskRunner=runner, commands=commands, **properties)


def calls(task_id, flow_id, **properties):
    return task(task_id, "flow.Subflow", namespace="demo", flowId=flow_id, **properties)


def flow(*tasks, **properties):
    """A flow's text, with one top-level key to a line."""
    entries = {key.rstrip("_"): value for key, value in properties.items()} | {"tasks": tasks}
    return "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in entries.items())


class HastyClock(Clock):
    """Skips every wait, and remembers how long each would have been."""

    def __init__(self):
        self.waits = []
        self._ahead = 0.0

    def now(self):
        return super().now() + self._ahead

    async def sleep_until(self, due):
        left = max(due - self.now(), 0)
        self.waits.append(round(left))
        self._ahead += left
        await asyncio.sleep(0)
