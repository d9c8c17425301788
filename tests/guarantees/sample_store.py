"""Build a store with every kind of record, and keep it under `stores/` for later versions to open.

Run `python -m tests.guarantees.sample_store` once for each new format. A sample that is there is never replaced.
"""

import asyncio
import os
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.model.kv_values import typed_value
from engine.model.records import Breakpoint, Mock, RunOptions, State
from engine.store import schema
from engine.store.signals import Signal
from tests.support.flows import calls, fails, flow, returns, shell, task
from tests.support.serving import SetClock, executions_of, schedule, scheduling
from tests.support.workspace import ScratchWorkspace, eventually

SAMPLES = Path(__file__).parent / "stores"
KEY = "the key of the sample store, and of nothing else"
SECRET = "sample secret"
KV = {
    "STRING": "text",
    "NUMBER": "1.10",
    "BOOLEAN": "true",
    "DATE": "2026-01-31",
    "DATETIME": "2026-01-31T10:00:00Z",
    "DURATION": "PT5M",
    "JSON": '{"a": [1, null]}',
}

_ONCE_MORE = {"type": "constant", "interval": "PT0S", "maxAttempts": 2}
_METRIC = """echo '::{"metrics": [{"name": "rows", "type": "counter", "value": 3, "tags": {"a": "b"}}]}::'"""
_RICH = flow(
    shell("script", "echo one; echo two >&2; printf stored > out.txt", _METRIC, outputFiles=["out.txt"]),
    task("each", "flow.ForEach", values=["a", "b"], tasks=[returns("in", "{{ taskrun.value }} {{ secret('TOKEN') }}")]),
    task("keep", "kv.Set", key="sealed", value="{{ secret('TOKEN') }}", kvDescription="holds a secret"),
    task("variable", "execution.SetVariables", variables={"set": "yes"}),
    returns("cached", taskCache={"enabled": True}),
    returns("mocked"),
    calls("call", "child"),
    fails("retried", retry=_ONCE_MORE, allowFailure=True),
    returns(
        "needs-key",
        "{{ kv('mended') }} {{ vars.set }} {{ outputs.in.b.value }} {{ read(outputs.script.outputFiles['out.txt']) }}",
    ),
    id="rich",
    labels={"team": "data"},
    inputs=[{"id": "number", "type": "INT"}],
    errors=[returns("handler")],
)


async def fill(workspace):
    store = workspace.store
    store.secrets.set("TOKEN", SECRET)
    for kind, text in KV.items():
        store.kv.set("demo", kind.lower(), *typed_value(text, kind))
    store.kv.set("demo", "expired", 1, "NUMBER", ttl=timedelta(0))
    store.kv.set("demo", "deleted", 1, "NUMBER")
    store.kv.delete("demo", "deleted")

    workspace.save_flow(flow(returns("a"), id="child"))
    workspace.save_flow(flow(returns("a"), id="daily", triggers=[schedule("@daily")]))
    async with scheduling(workspace, clock := SetClock("2026-01-30T12:00:00Z")):
        await clock.run_until("2026-01-31T12:00:00Z")
        await eventually(lambda: any(each.ended for each in executions_of(workspace, "daily")))
    backfill = workspace.cli("backfill", "demo.daily", "--start", "2026-01-01", "--end", "2026-01-02")
    assert backfill.returncode == 0, backfill

    options = RunOptions(mocks={"mocked": Mock(outputs={"value": 1})}, breakpoints={"in": Breakpoint("never")})
    failed = await workspace.run(_RICH, inputs={"number": 7}, options=options)
    assert failed.error.startswith("needs-key"), failed

    paused = flow(task("wait", "flow.Pause"), returns("after"), id="paused", concurrency={"limit": 1})
    async with Engine(workspace) as engine:
        run = await engine.start(workspace.document(paused), Launch())
        await eventually(lambda: run.execution.state is State.PAUSED)
        engine.stop_all(None)
    store.signals.send(Signal(run.execution.id, "breakpoints", None, {"after": {"value": "never"}}))


def main():
    (sample := SAMPLES / str(schema.VERSION)).mkdir()
    with TemporaryDirectory() as folder:
        (root := Path(folder, "workspace")).mkdir()
        environment = {"PATH": os.defpath, "HOME": folder, "FLOWDECK_KEY": KEY, "FLOWDECK_WORKSPACE": str(root)}
        with closing(ScratchWorkspace(root, environment)) as workspace:
            asyncio.run(fill(workspace))
        with closing(sqlite3.connect(workspace.state / "store.db")) as connection:
            statements = [*connection.iterdump(), f"PRAGMA user_version = {schema.VERSION};\n"]
        (sample / "store.sql").write_text("\n".join(statements), encoding="utf-8")
        shutil.copytree(workspace.state / "storage", sample / "storage")


if __name__ == "__main__":
    main()
