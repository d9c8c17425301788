"""A store of every released format opens whole, and a newer one is left alone."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from engine.execution import control
from engine.execution.engine import Engine
from engine.execution.recovery import adopt
from engine.execution.reruns import restart
from engine.masking import MASK, Masker
from engine.model.kv_values import typed_value
from engine.model.records import State
from engine.store import schema
from engine.store.database import Database, StoreError
from tests.guarantees.sample_store import KEY, KV, SAMPLES, SECRET
from tests.support.flows import flow, returns
from tests.support.serving import SetClock, dates_of, executions_of, schedule, scheduling
from tests.support.workspace import eventually


@pytest.fixture(params=range(1, schema.VERSION + 1))
def sample(request, workspace):
    """The sample of one format, as a checkout leaves it: with ordinary modes, and without its flow files."""
    source = SAMPLES / str(request.param)
    shutil.copytree(source / "storage", workspace.state / "storage")
    with closing(sqlite3.connect(workspace.state / "store.db")) as connection:
        connection.executescript((source / "store.sql").read_text(encoding="utf-8"))
        tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        assert all(connection.execute(f"SELECT 1 FROM {table}").fetchone() for table in tables)
    workspace.environment["FLOWDECK_KEY"] = KEY
    return workspace


def test_every_record_of_the_sample_reads_back(sample):
    store = sample.store

    assert store.secrets.reveal("TOKEN") == SECRET
    for kind, text in KV.items():
        entry = store.kv.get("demo", kind.lower())
        assert (entry.value, entry.type) == typed_value(text, kind)
    assert (store.kv.get("demo", "sealed").value, store.kv.get("demo", "sealed", masker=Masker()).value) == (
        MASK,
        SECRET,
    )
    assert store.kv.get("demo", "expired") is None and store.kv.restore("demo", "deleted")
    for execution in store.executions.newest(100):
        assert store.executions.unsealed(execution.id).task_runs
        assert not sample.load_revision(execution.namespace, execution.flow_id, execution.revision).errors
    rich = sample.result(executions_of(sample, "rich")[0].id)
    assert (rich.inputs, rich.labels["team"], rich.outputs_of("in", "a")) == (
        {"number": 7},
        "data",
        {"value": f"a {MASK}"},
    )
    assert {"one", "two"} <= set(rich.log("script")) and rich.task_run("script").metrics[0].value == 3
    assert (len(rich.task_run("retried").attempts), rich.task_run("mocked").source) == (2, "mock")


async def test_the_samples_executions_and_triggers_go_on(sample):
    (failed,), (paused,) = executions_of(sample, "rich"), executions_of(sample, "paused")
    sample.store.kv.set("demo", "mended", "now", "STRING")
    sample.save_flow(flow(returns("a"), id="child"))
    assert control.resume(sample, paused.id)

    async with Engine(sample) as engine:
        restarted, resumed = restart(engine, failed.id), adopt(engine, paused.id)

    assert restarted.task_runs["needs-key"].outputs == {"value": f"now yes b {SECRET} stored"}
    assert resumed.execution.state is State.SUCCESS
    again = await sample.run(restarted.document.source.text, inputs={"number": 1})
    assert again.task_run("cached").source == "cache"

    # The schedule remembers where it stood, and so makes up for the day that it missed.
    sample.save_flow(flow(returns("a"), id="daily", triggers=[schedule("@daily")]))
    async with scheduling(sample, SetClock("2026-02-01T12:00:00Z")):
        await eventually(lambda: "2026-02-01T00:00:00Z" in dates_of(sample, "daily"))
    assert sample.cli("triggers").returncode == 0


def test_a_newer_store_is_refused_untouched(workspace):
    workspace.save_flow(flow(returns("a")))
    workspace.store.database.query(f"PRAGMA user_version = {schema.VERSION + 1}")
    workspace.close()
    before = {path: path.read_bytes() for path in workspace.state.rglob("*")}

    done = workspace.cli("run", "test.yaml")

    assert done.returncode == 2 and "upgrade flowdeck" in done.stderr
    assert {path: path.read_bytes() for path in workspace.state.rglob("*")} == before


def test_a_migration_is_made_whole_or_not_at_all(tmp_path, monkeypatch):
    Database(path := tmp_path / "store.db").close()
    step = "CREATE TABLE later (a);\nINSERT INTO later VALUES ({})"
    released = schema.MIGRATIONS
    monkeypatch.setattr(schema, "VERSION", len(released) + 1)

    monkeypatch.setattr(schema, "MIGRATIONS", (*released, step.format("a mistake")))
    with pytest.raises(StoreError):
        Database(path)
    monkeypatch.setattr(schema, "MIGRATIONS", (*released, step.format(1)))

    with closing(Database(path)) as database:
        assert database.query("SELECT * FROM later") == [(1,)]
