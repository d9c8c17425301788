import gzip
import json
import shutil
import signal
from datetime import UTC, datetime

import pytest

from engine.scheduling.backfills import Backfills
from engine.scheduling.board import Board
from engine.scheduling.timetable import timetable_of
from tests.support.flows import fails, flow, returns, shell, sleeps
from tests.support.serving import SetClock, dates_of, executions_of, schedule, scheduling, serving
from tests.support.shared_flows import shared_flow
from tests.support.workspace import eventually, wait_until

STAMP = returns("stamp", "{{ trigger.date }}")
THREE_DAYS = ("--start", "2024-01-01", "--end", "2024-01-03")
DAYS = [f"2024-01-0{day}T09:00:00Z" for day in (1, 2, 3)]
DAILY = schedule("0 9 * * *")


def gated(workspace):
    """A flow whose second date waits for a file."""
    gate = workspace.root / "gate"
    wait = shell("wait", f"until [ -e {gate} ]; do sleep 0.02; done", runIf="{{ trigger.date contains '02T' }}")
    workspace.save_flow(flow(wait, triggers=[DAILY]))
    return gate


def most_at_once(executions):
    spans = [(next(at for state, at in each.history if state == "RUNNING"), each.ended) for each in executions]
    return max(sum(start <= moment < end for start, end in spans) for moment, _ in spans)


def test_dates_run_in_order_with_extra_inputs_and_labels(workspace):
    inputs = [{"id": "region", "type": "STRING"}, {"id": "rates", "type": "FILE"}]
    workspace.save_flow(flow(STAMP, inputs=inputs, triggers=[schedule("0 9 * * *", inputs={"region": "us"})]))
    workspace.write("rates.csv", "1")
    result = workspace.cli(
        "backfill", "demo.test", *THREE_DAYS, "-i", "region=eu", "-i", "rates=rates.csv", "--label", "why=fix"
    )

    assert (result.returncode, dates_of(workspace)) == (0, DAYS), result.stderr
    assert all(day in result.stdout for day in DAYS) and "3 of 3 dates done" in result.stdout
    for execution in executions_of(workspace):
        assert (execution.inputs["region"], execution.labels["why"]) == ("eu", "fix")
        assert workspace.path_of(execution.inputs["rates"]).read_text() == "1"


def test_a_range_that_runs_past_the_present_stops_there(workspace):
    workspace.save_flow(flow(STAMP, triggers=[schedule("@yearly")]))
    result = workspace.cli("backfill", "test", "--start", "2024-01-01", "--end", "2999-01-01", "-n", "--json")

    assert json.loads(result.stdout)[-1] == f"{datetime.now(UTC).year}-01-01T00:00:00Z"


def test_a_failed_date_fails_the_command_and_can_be_run_again_alone(workspace):
    workspace.save_flow(flow(fails(condition="{{ trigger.date contains '02T' }}"), triggers=[DAILY]))
    result = workspace.cli("backfill", "test", *THREE_DAYS, "--json")
    preview = workspace.cli("backfill", "test", *THREE_DAYS, "--skip-succeeded", "--dry-run", "--json")

    assert (result.returncode, json.loads(result.stdout)["failed"]) == (1, 1)
    assert (json.loads(preview.stdout), dates_of(workspace)) == (DAYS[1:2], DAYS)


@pytest.mark.parametrize(
    ("arguments", "mentions"),
    [
        (THREE_DAYS, "--trigger: tick, other"),
        (("--trigger", "tick", "--start", "01/02/2024"), "not a date"),
        (("--trigger", "tick", "--start", "2024-02-01", "--end", "2024-01-01"), "backwards"),
        (("--trigger", "tick", *THREE_DAYS, "-i", "count=many"), "count"),
        (("--trigger", "tick", *THREE_DAYS, "-i", "cuont=1"), 'did you mean "count"'),
        (("--resume",), "no unfinished backfill"),
    ],
)
def test_a_bad_request_is_refused_before_anything_runs(workspace, arguments, mentions):
    inputs = [{"id": "count", "type": "INT", "defaults": 1}]
    workspace.save_flow(flow(STAMP, inputs=inputs, triggers=[DAILY, schedule("@daily", "other")]))
    result = workspace.cli("backfill", "test", *arguments)

    assert (result.returncode, executions_of(workspace)) == (2, [])
    assert mentions in result.stderr


@pytest.mark.parametrize(("is_concurrent", "at_once"), [(False, 1), (True, 2)])
def test_the_concurrency_limit_holds_dates_back_instead_of_cancelling_them(workspace, is_concurrent, at_once):
    trigger, limit = schedule("0 9 * * *", allowConcurrent=is_concurrent), {"limit": 2, "behavior": "CANCEL"}
    workspace.save_flow(flow(sleeps(duration="PT0.1S"), concurrency=limit, triggers=[trigger]))

    assert workspace.cli("backfill", "test", *THREE_DAYS).returncode == 0
    assert most_at_once(executions_of(workspace)) <= at_once
    assert dates_of(workspace) == DAYS


@pytest.mark.parametrize("heir", ["the same command", "a server"])
def test_a_killed_backfill_goes_on_where_it_stopped(workspace, heir):
    gate = gated(workspace)
    with workspace.spawn("backfill", "test", *THREE_DAYS) as process:
        wait_until(lambda: len(dates_of(workspace)) == 2)
        process.kill()
    gate.touch()
    if heir == "a server":
        with serving(workspace):
            wait_until(lambda: Backfills(workspace).all()[0].status == "done")
    else:
        assert workspace.cli("backfill", "test", *THREE_DAYS).returncode == 0

    assert (dates_of(workspace), {each.state for each in executions_of(workspace)}) == (DAYS, {"SUCCESS"})


@pytest.mark.parametrize(("then", "dates"), [("--resume", DAYS), ("--cancel", DAYS[:2])])
def test_ctrl_c_pauses_after_the_running_date(workspace, then, dates):
    gate = gated(workspace)
    with workspace.spawn("backfill", "test", *THREE_DAYS) as process:
        wait_until(lambda: len(dates_of(workspace)) == 2)
        process.send_signal(signal.SIGINT)
        wait_until(lambda: Backfills(workspace).all()[0].status == "paused")
        gate.touch()
        assert "paused: 2 of 3" in process.communicate()[0]
    assert "backfill paused, 2/3" in workspace.cli("triggers").stdout

    assert workspace.cli("backfill", "test", then).returncode == 0
    assert (dates_of(workspace), {each.state for each in executions_of(workspace)}) == (dates, {"SUCCESS"})


def test_stop_after_pauses_a_backfill(workspace):
    trigger = schedule("0 9 * * *", stopAfter=["FAILED"])
    workspace.save_flow(flow(fails(condition="{{ trigger.date contains '02T' }}"), triggers=[trigger]))
    result = workspace.cli("backfill", "test", *THREE_DAYS)

    assert (result.returncode, dates_of(workspace)) == (1, DAYS[:2])
    assert "stopAfter" in result.stdout and "--resume" in result.stdout


async def test_regular_dates_wait_for_a_backfill_and_are_not_lost(workspace):
    gate = gated(workspace)
    timetable, backfills = timetable_of(workspace, workspace.flows.find("demo", "test")), Backfills(workspace)
    backfills.create(timetable, backfills.plan(timetable, "2024-01-01", "2024-01-03"))
    async with scheduling(workspace, clock := SetClock("2030-01-10T00:00Z")):
        await eventually(lambda: len(dates_of(workspace)) == 2)
        clock.jump("2030-01-11T12:00Z")
        gate.touch()
        await eventually(lambda: len(dates_of(workspace)) == 5)

    assert dates_of(workspace) == [*DAYS, "2030-01-10T09:00:00Z", "2030-01-11T09:00:00Z"]


def test_the_reported_bounds_are_inclusive_and_move_no_regular_run(workspace):
    path = workspace.write("flow.yaml", shared_flow("reports/backfill-bounds"))
    first = workspace.cli("backfill", path, "--start", "2026-05-04T06:00:00Z", "--end", "2026-05-04T09:00:00Z")
    second = workspace.cli("backfill", path, "--start", "2026-05-04T06:10:00Z", "--end", "2026-05-04T06:50:00Z")

    assert (first.returncode, second.returncode) == (0, 0)
    assert dates_of(workspace, "backfill-bounds") == [f"2026-05-04T0{hour}:00:00Z" for hour in (6, 7, 8, 9)]
    assert "no date" in second.stdout and "falls in the range" in second.stdout
    assert Board(workspace).triggers()[0].next_fire.timestamp() > executions_of(workspace, "backfill-bounds")[0].started
    assert workspace.store.shelf("triggers", dict).items() == {}


def test_the_reported_daylight_saving_flow_backfills_once_a_day(workspace):
    path = workspace.write("flow.yaml", shared_flow("reports/daylight-saving"))
    workspace.cli("backfill", path, "--start", "2027-03-27", "--end", "2027-03-29")
    workspace.cli("backfill", path, "--start", "2027-10-30", "--end", "2027-11-01")

    assert [date[5:] for date in dates_of(workspace, "daylight-saving")] == [
        *("03-27T02:30:00+01:00", "03-28T03:00:00+02:00", "03-29T02:30:00+02:00"),
        *("10-30T02:30:00+02:00", "10-31T02:30:00+02:00", "11-01T02:30:00+01:00"),
    ]


@pytest.mark.skipif(not shutil.which("wget"), reason="wget is not installed")
def test_the_scheduled_taxi_flow_backfills_a_year_into_postgresql(workspace, postgres, http_server):
    rows = {f"green_tripdata_2019-{month:02}.csv": 20 + 3 * month for month in range(1, 13)}
    for name, count in rows.items():
        day = name[15:22] + "-01"
        trips = (
            f"2,{day} 00:00:{n:02},{day} 00:30:00,N,1,7,9,1,2.5,9,0.5,0.5,1,0,,0.3,11.3,1,1," for n in range(count)
        )
        http_server.reply(f"/green/{name}.gz", gzip.compress("\n".join(["header", *trips, ""]).encode()))
    local = {
        "https://github.com/DataTalksClub/nyc-tlc-data/releases/download": f"--no-proxy {http_server.url}",
        "jdbc:postgresql://pgdatabase:5432/ny_taxi": postgres.url,
        "username: root": f"username: {postgres.username}",
        "password: root": f"password: {postgres.password}",
    }
    path = workspace.write("taxi.yaml", shared_flow("tutorials/zoomcamp/05_postgres_taxi_scheduled", local))
    counted = "SELECT filename, count(*) FROM green_tripdata GROUP BY 1"

    for end in ("2019-12-31", "2019-01-31"):  # a month that is loaded again adds no row
        result = workspace.cli("backfill", path, "--trigger", "green_schedule", "--start", "2019-01-01", "--end", end)
        assert result.returncode == 0, result.stdout + result.stderr
        assert dict(postgres.query(counted)) == rows
    assert most_at_once(executions_of(workspace, "05_postgres_taxi_scheduled")) == 1
