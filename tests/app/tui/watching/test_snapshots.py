"""Each screen as a picture, on a store that is written by hand so that times and ids never change."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from app.tui.app import FlowdeckApp
from app.tui.runner import Setup
from app.tui.shell.preferences import Preferences
from engine.masking import Masker
from engine.model.records import Attempt, Breakpoint, Execution, Level, Metric, State, TaskRun
from engine.store.owners import OwnerLock
from engine.store.recorder import Recorder, next_change
from tests.support.pilot import sees, until, write
from tests.support.workspace import flow_text

NOW = 1767432600.0  # 2026-01-03 09:30 UTC
TAXI = """
    id: taxi
    namespace: demo.etl
    inputs:
      - {id: color, type: STRING, defaults: green}
    pluginDefaults:
      - {type: io.kestra.plugin.scripts.shell, values: {retry: {type: constant, interval: PT1S, maxAttempts: 2}}}
    tasks:
      - id: extract
        type: io.kestra.plugin.core.output.OutputValues
        values: {url: "{{ kv('BASE_URL') }}/{{ kv('REGION') }}"}
      - id: months
        type: io.kestra.plugin.core.flow.ForEach
        values: ["01", "02"]
        tasks:
          - id: load
            type: io.kestra.plugin.scripts.shell.Script
            env: {TOKEN: "{{ secret('API_TOKEN') }}"}
            script: |
              cd data
              load-trips {{ taskrun.value }}
    triggers:
      - {id: monthly, type: io.kestra.plugin.core.trigger.Schedule, cron: "0 9 1 * *", timezone: UTC}
      - {id: hook, type: io.kestra.plugin.core.trigger.Webhook, key: "{{ secret('HOOK_KEY') }}"}
"""
LONG_ERROR = 'row 88: "n/a" is not a number, which the column "miles" of the table "trips" needs'
EMPTY = {"executions": "are listed here", "kv": "adds a key", "triggers": "No saved flow"}
TRIPS = "vendor,pickup,miles,fare\n1,2026-01-01 00:26,1.6,10.0\n2,2026-01-01 00:32,0.5,5.1\n2,[/]漢字,n/a,7.2\n"


def history(start, end, state=State.SUCCESS):
    return [(State.RUNNING, start), (state, end)]


def record(workspace, execution, task_runs=(), logs=()):
    recorder = Recorder(execution, Masker(), workspace.store.vault)
    recorder.task_runs, recorder.logs = {run.number: run for run in task_runs}, list(logs)
    with workspace.store.database.transaction() as connection:
        recorder.write(connection, next_change(connection))


def taxi_runs(start, uri, *, fails):
    def run(number, task_id, begin, end, state=State.SUCCESS, **fields):
        states = history(start + begin, start + end, state)
        fields = {"attempts": [Attempt(history=states)], "address": f"{task_id}{number}"} | fields
        return TaskRun(id=f"run{number}", number=number, task_id=task_id, history=states, **fields)

    def load(number, begin, end, state=State.SUCCESS, **fields):
        value = f"0{number - 1}"
        rendered = {"cd data\nload-trips {{ taskrun.value }}\n": f"cd data\nload-trips {value}\n"}
        rendered["{{ secret('API_TOKEN') }}"] = "******"
        return run(
            number, "load", begin, end, state, parent=1, value=value, iteration=number - 2, rendered=rendered, **fields
        )

    queued = Attempt(history=[(State.SUBMITTED, start + 0.9), *history(start + 1.5, start + 3.5)], worker="etl-1")
    tries = [Attempt(history=history(start + at, start + at + 0.7, State.FAILED)) for at in (3.5, 5.3)]
    failure = {"attempts": tries, "error": "the command exited with code 1"} if fails else {}
    end, state = (6, State.FAILED) if fails else (4.4, State.SUCCESS)
    outputs = {"values": {"file": uri, "rows": 1204 + fails, "columns": ["vendor", "fare"], "cached": False}}
    return [
        run(0, "extract", 0, 0.9, outputs=outputs),
        run(1, "months", 0.9, end, state),
        load(2, 0.9, 3.5, attempts=[queued], metrics=[Metric("rows", "counter", 1204)]),
        load(3, 3.5, end, state, **failure),
    ]


@pytest.fixture
def furnished(workspace, time_machine):
    time_machine.move_to(datetime.fromtimestamp(NOW, ZoneInfo("UTC")), tick=False)
    store = workspace.store
    workspace.save_flow(TAXI)
    workspace.write(
        "taxi.test.yaml", "id: taxi_test\nflowId: taxi\nnamespace: demo.etl\ntestCases: [{id: a, asertions: []}]"
    )
    workspace.write(".env", "REGION=north\nPAGE_SIZE=50\n")
    uri = store.storage.put(workspace.write("trips.csv", TRIPS), "demo/trips.csv")
    store.kv.set("demo", "BASE_URL", "https://data.example/trips", "STRING", description="Where the files are")
    store.kv.set("demo.etl", "LIMITS", {"rows": 5000, "skip": ["[/]", None]}, "JSON")
    store.shelf("setups", Setup).put("demo.etl.taxi", Setup(breakpoints={"load": Breakpoint()}))
    store.secrets.set("API_TOKEN", "never-shown")
    for number in range(40):
        start, fails = NOW - 86400 + number**2 * 50, number % 9 == 7
        states = history(start, start + 1 + number * 7 % 5, State.FAILED if fails else State.SUCCESS)
        name, error = ("weather", "cleanup")[number % 3 == 0], "fetch: HTTP 503" if fails else None
        execution = Execution(id=f"{number:02}aBcDeFgH", namespace="demo.ops", flow_id=name, revision=1, history=states)
        execution.error, execution.trigger_id = error, "hourly"
        record(workspace, execution)
    for name, start, fails in (("7fTzQ2mW", NOW - 3600, False), ("8bLmK4xR", NOW - 590, True)):
        revision = store.revisions.record("demo.etl", "taxi", flow_text(TAXI).replace("cd data", "cd old", not fails))
        runs = taxi_runs(start, uri, fails=fails)
        execution = Execution(
            id=name, namespace="demo.etl", flow_id="taxi", revision=revision,
            inputs={"color": "green" if fails else "yellow"},
            history=history(start, runs[1].ended, runs[1].state), error=runs[3].error and f"load: {runs[3].error}",
        )  # fmt: skip
        lines = [(2, Level.INFO, "1,204 rows written"), (3, Level.INFO, "reading \x1b[32mgreen.csv\x1b[0m [/]")]
        lines += [(3, Level.WARN, "12 rows have no fare"), (3, Level.ERROR, 'row 88: "n/a" is not a number')] * fails
        record(workspace, execution, runs, [(n, "load", 0, lv, start + n, 1, False, t.encode()) for n, lv, t in lines])
    return workspace


# A section, then keys to type, each with a text to wait for.
OPEN = ("", "42 executions"), ("\n", "row 88")
SCREENS = {
    "executions": ("executions", ("", "Feb 01")),
    "dashboard": ("executions", ("", "Feb 01"), ("\tz", "RECENT FAILURES")),
    "execution": ("executions", *OPEN),
    "outputs": ("executions", *OPEN, ("g\n]", "1205")),
    "properties": ("executions", *OPEN, ("\n", "as written")),
    "attempts": ("executions", *OPEN, ("\n]]]", "Attempt 2 of 2")),
    "console": ("executions", *OPEN, ("=taskrun.value\n", "(text)"), ("outputs.extract.values.", "cached")),
    "preview": ("executions", *OPEN, ("g\n]]", "trips.csv"), ("\n", "4 columns")),
    "mock": ("executions", *OPEN, ("m", "Triggers never")),
    "comparison": ("executions", OPEN[0], ("C", "Comparing")),
    "log_search": ("executions", OPEN[0], ("F", "Search the logs"), ("rows\n", "in 2 executions")),
    "tests": ("executions", *OPEN, ("V", "1 failed")),
    "kv": ("kv", ("", "MISSING"), ("G", "LIMITS")),
    "key_form": ("kv", ("", "MISSING"), ("Ge", "Stored as JSON")),
    "secrets": ("kv", ("", "MISSING"), ("]", "HOOK_KEY")),
    "secret_form": ("kv", ("", "MISSING"), ("]", "HOOK_KEY"), ("e", "never shown."), ("typed", "•••••")),
    "import_form": ("kv", ("", "MISSING"), ("I", "2 values")),
    "triggers": ("triggers", ("", "Feb 01")),
    "backfill": ("triggers", ("", "Feb 01"), ("B", "From"), ("2025-01-01\t2025-12-31", "12 executions")),
    "fire": ("triggers", ("", "Feb 01"), ("jf", "reads this as trigger")),
}  # fmt: skip


SIZES = pytest.mark.parametrize("size", [(120, 36), (80, 24)], ids=["120x36", "80x24"])


def picture(snap_compare, workspace, screen, size, theme="dark"):
    section, *steps = screen

    async def drive(pilot):
        app = pilot.app
        await until(app, app.keyboard.all_answerable.is_set)
        await app.show(section)
        for keys, awaited in steps:
            await write(app, keys)
            await sees(app, awaited)

    return snap_compare(
        FlowdeckApp(workspace, None, Preferences(theme=theme, ascii=False)), terminal_size=size, run_before=drive
    )


@SIZES
@pytest.mark.parametrize("name", SCREENS)
def test_screen(snap_compare, furnished, name, size):
    assert picture(snap_compare, furnished, SCREENS[name], size)


@SIZES
def test_the_debugger_holding_a_failure(snap_compare, furnished, size, request):
    start, engine = NOW - 60, OwnerLock(furnished.state)
    request.addfinalizer(engine.release)
    _, months, _, failed = runs = taxi_runs(start, "kestra:///demo/trips.csv", fails=True)
    months.history = months.attempts[0].history = months.history[:1]
    failed.history[-1], failed.folder = (State.BREAKPOINT, start + 6), "kept"
    states = history(start, start + 6, State.BREAKPOINT)
    held = Execution(id="9cNpH5yS", namespace="demo.etl", flow_id="taxi", revision=2, history=states, owner=engine.id)
    record(furnished, held, runs, [(3, "load", 1, Level.ERROR, start + 6, 1, False, LONG_ERROR.encode())])

    assert picture(
        snap_compare, furnished, ("executions", ("", "43 executions"), ("", "1 held"), ("\n", "Let it fail")), size
    )


@SIZES
@pytest.mark.parametrize("section", EMPTY)
def test_an_empty_screen_says_what_to_do(snap_compare, workspace, section, size):
    assert picture(snap_compare, workspace, (section, ("", EMPTY[section])), size)


def test_an_execution_reads_without_colour(snap_compare, furnished, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")

    assert picture(snap_compare, furnished, SCREENS["execution"], (120, 36), "terminal")
