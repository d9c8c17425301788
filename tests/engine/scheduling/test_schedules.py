import subprocess
import sys
from datetime import datetime

import pytest

from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.scheduling.board import Board
from engine.scheduling.by_hand import as_trigger
from engine.scheduling.timetable import timetable_of
from tests.support.flows import fails, flow, returns, sleeps, task
from tests.support.serving import SetClock, condition, dates_of, executions_of, schedule, scheduling, webhook
from tests.support.shared_flows import shared_flow
from tests.support.workspace import eventually

STAMP = returns("stamp", "{{ trigger.date }}")


async def test_a_schedule_gives_its_dates_inputs_and_labels(workspace):
    trigger = schedule(
        "0 9 * * *",
        timezone="Asia/Tokyo",
        inputs={"day": "{{ trigger.date | date('d', timeZone='Asia/Tokyo') }}"},
        labels={"a": "b"},
    )
    workspace.save_flow(flow(STAMP, inputs=[{"id": "day", "type": "INT"}], triggers=[trigger]))
    async with scheduling(workspace, clock := SetClock("2030-01-01T12:00Z")):
        await clock.run_until("2030-01-02T12:00Z")

    (execution,) = executions_of(workspace)
    assert execution.trigger == {
        "date": "2030-01-02T09:00:00+09:00",
        "next": "2030-01-03T09:00:00+09:00",
        "previous": "2030-01-01T09:00:00+09:00",
    }
    assert (execution.state, execution.inputs, execution.labels["a"]) == ("SUCCESS", {"day": 2}, "b")


@pytest.mark.parametrize(
    ("properties", "hours"),
    [
        ({}, ["01", "02", "03", "04"]),
        ({"recoverMissedSchedules": "LAST"}, ["03", "04"]),
        ({"recoverMissedSchedules": "NONE"}, ["04"]),
        ({"lateMaximumDelay": "PT2H"}, ["02", "03", "04"]),
    ],
)
@pytest.mark.parametrize("absence", ["the server was down", "the machine slept"])
async def test_missed_dates_are_recovered_as_asked(workspace, properties, hours, absence):
    workspace.save_flow(flow(STAMP, triggers=[schedule("@hourly", **properties)]))
    async with scheduling(workspace, clock := SetClock("2030-01-01T00:30Z")):
        await clock.settled()
        if absence == "the machine slept":
            clock.jump("2030-01-01T03:30Z")
            await clock.settled()
    async with scheduling(workspace, clock := SetClock("2030-01-01T03:30Z")):
        await clock.run_until("2030-01-01T04:30Z")

    assert [date[11:13] for date in dates_of(workspace)] == hours


@pytest.mark.parametrize(
    "form",
    [
        {"conditions": [condition("Not", conditions=[condition("Weekend")])]},
        {"when": "{{ not isWeekend(trigger.date) }}"},
    ],
)
async def test_conditions_skip_dates_and_their_neighbours(workspace, form):
    workspace.save_flow(flow(STAMP, triggers=[schedule("@daily", **form)]))
    async with scheduling(workspace, clock := SetClock("2030-01-03T12:00Z")):  # a Thursday
        await clock.run_until("2030-01-07T12:00Z")

    friday, monday = (each.trigger for each in executions_of(workspace))
    assert (friday["next"], monday["previous"]) == (monday["date"], friday["date"])
    assert monday["date"] == "2030-01-07T00:00:00Z"


@pytest.mark.parametrize(
    ("test", "allowed"),
    [
        (condition("DayWeek", dayOfWeek="MONDAY"), [7, 14, 21, 28]),
        (condition("DayWeekInMonth", dayOfWeek="THURSDAY", dayInMonth="LAST"), [31]),
        (condition("PublicHoliday", country="US"), [1, 21]),
        (condition("DateTimeBetween", after="2030-01-29T23:00:00Z"), [30, 31]),
        (condition("TimeBetween", after="22:00:00Z", before="02:00:00Z"), list(range(1, 32))),
        (condition("TimeBetween", after="22:00:00+05:00", before="02:00:00+05:00"), []),
        (condition("Or", conditions=[condition("Expression", expression="{{ trigger.date contains '-09T' }}")]), [9]),
    ],
)
def test_each_condition_picks_its_dates(workspace, test, allowed):
    timetable = timetable_of(
        workspace, workspace.document(flow(STAMP, triggers=[schedule("0 23 * * *", conditions=[test])]))
    )
    days = timetable.between(datetime.fromisoformat("2030-01-01T00:00Z"), datetime.fromisoformat("2030-02-01T00:00Z"))
    assert [date.day for date in days if timetable.allows(date)] == allowed


@pytest.mark.parametrize(("is_concurrent", "started"), [(False, 1), (True, 3)])
async def test_a_schedule_waits_for_its_last_execution_unless_concurrent(workspace, is_concurrent, started):
    pause = task("hold", "flow.Pause")
    workspace.save_flow(flow(pause, triggers=[schedule("@hourly", allowConcurrent=is_concurrent)]))
    workspace.save_flow(flow(STAMP, id="witness", triggers=[schedule("@hourly")]))
    async with scheduling(workspace, clock := SetClock("2030-01-01T00:30Z")):
        await clock.settled(2)
        clock.jump("2030-01-01T03:30Z")
        await eventually(lambda: len(dates_of(workspace, "witness")) == 3 and len(dates_of(workspace)) >= started)

    assert len(dates_of(workspace)) == started


@pytest.mark.parametrize("is_concurrent", [False, True])
async def test_stop_after_switches_the_trigger_off_until_it_is_enabled(workspace, is_concurrent):
    workspace.save_flow(
        flow(fails(), triggers=[schedule("@hourly", stopAfter=["FAILED"], allowConcurrent=is_concurrent)])
    )
    board = Board(workspace)
    async with scheduling(workspace, clock := SetClock("2020-01-01T00:30Z")) as scheduler:
        await clock.settled()
        clock.jump("2020-01-01T01:00Z")
        await eventually(lambda: not scheduler.triggers)
        (status,) = board.triggers()
        assert "ended as FAILED" in status.off_reason

        clock.jump("2020-01-01T05:30Z")
        board.set_enabled(status, True)
        await clock.settled()
        assert dates_of(workspace) == ["2020-01-01T01:00:00Z"]


async def test_a_date_that_cannot_start_fails_visibly_and_holds_up_nothing(workspace):
    broken = schedule("@hourly", "broken", inputs={"n": "{{ nothing }}"})
    workspace.save_flow(
        flow(STAMP, inputs=[{"id": "n", "type": "INT", "defaults": 1}], triggers=[broken, schedule("@hourly")])
    )
    async with scheduling(workspace, clock := SetClock("2030-01-01T00:30Z")):
        await clock.run_until("2030-01-01T02:30Z", sleepers=2)

    states = sorted((each.trigger_id, each.state) for each in executions_of(workspace))
    assert states == [("broken", "FAILED")] * 2 + [("tick", "SUCCESS")] * 2
    assert ["nothing" in (status.error or "") for status in Board(workspace).triggers()] == [True, False]


async def test_listed_dates_fire_once_each(workspace):
    dates = ["2030-01-02T10:00:00Z", "2029-01-01T00:00:00Z", "2030-01-01T10:00:00+01:00", "2031-01-01T00:00:00Z"]
    workspace.save_flow(flow(STAMP, triggers=[task("on", "trigger.ScheduleOnDates", dates=dates, timezone="UTC")]))
    async with scheduling(workspace, clock := SetClock("2030-01-01T00:00Z")):
        await clock.run_until("2030-02-01T00:00Z")

    assert dates_of(workspace) == ["2030-01-01T09:00:00Z", "2030-01-02T10:00:00Z"]


async def test_a_saved_change_takes_effect_and_brings_no_past_dates(workspace):
    workspace.save_flow(flow(STAMP, triggers=[schedule("@yearly")]))
    async with scheduling(workspace, clock := SetClock("2030-01-01T00:30Z")) as scheduler:
        await clock.run_until("2030-01-05T00:30Z")
        workspace.save_flow(flow(STAMP, triggers=[schedule("@hourly")]))
        await eventually(lambda: scheduler.triggers["demo/test/tick"].spec.properties.cron == "@hourly")
        await clock.run_until("2030-01-05T01:30Z")

    assert dates_of(workspace) == ["2030-01-05T01:00:00Z"]


@pytest.mark.parametrize("damage", ["id: test\nnamespace: demo\ntasks: [", ""])
async def test_the_last_good_revision_keeps_its_schedule_across_a_restart(workspace, damage, caplog):
    path = workspace.save_flow(flow(STAMP, triggers=[schedule("@hourly")]))
    async with scheduling(workspace, clock := SetClock("2030-01-01T00:30Z")) as scheduler:
        await clock.settled()
        path.write_text(damage)
        await scheduler.reload()
        await clock.run_until("2030-01-01T01:30Z")
    async with scheduling(workspace, clock) as scheduler:
        await clock.run_until("2030-01-01T02:30Z")
        assert "revision 1 stays in force" in Board(workspace).triggers()[0].error
        path.unlink()
        await scheduler.reload()
        assert not scheduler.triggers

    assert [(each.state, each.revision) for each in executions_of(workspace)] == [("SUCCESS", 1)] * 2
    assert "test.yaml:" in caplog.text


async def test_of_two_schedulers_one_fires_and_the_other_takes_over(workspace):
    workspace.save_flow(flow(STAMP, triggers=[schedule("@hourly")]))
    clock = SetClock("2030-01-01T00:30Z")
    async with scheduling(workspace, clock) as first, scheduling(workspace, clock) as second:
        await clock.run_until("2030-01-01T02:30Z")
        assert (first.is_leading, second.is_leading) == (True, False)
        await first.stop()
        await clock.run_until("2030-01-01T04:30Z")

    assert [date[11:13] for date in dates_of(workspace)] == ["01", "02", "03", "04"]


async def test_a_flow_can_switch_a_trigger_off(workspace):
    workspace.save_flow(flow(sleeps(), id="other", triggers=[schedule("@hourly")]))
    run = await workspace.run(flow(task("off", "trigger.Toggle", flowId="other", trigger="tick")))

    assert run.id in Board(workspace).triggers()[0].off_reason


@pytest.mark.parametrize(
    ("start", "end", "dates"),
    [
        ("03-26T23:00", "03-29T21:59", ["03-27T02:30:00+01:00", "03-28T03:00:00+02:00", "03-29T02:30:00+02:00"]),
        ("10-29T22:00", "11-01T22:59", ["10-30T02:30:00+02:00", "10-31T02:30:00+02:00", "11-01T02:30:00+01:00"]),
    ],
)
async def test_the_reported_daylight_saving_flow_runs_once_a_day(workspace, start, end, dates):
    workspace.write("flow.yaml", shared_flow("reports/daylight-saving"))
    async with scheduling(workspace, clock := SetClock(f"2027-{start}Z")):
        await clock.run_until(f"2027-{end}Z")

    assert dates_of(workspace, "daylight-saving") == [f"2027-{date}" for date in dates]


async def by_hand(workspace, text, **how):
    async with Engine(workspace) as engine:
        document = workspace.document(text)
        run = await engine.start(document, as_trigger(engine, document, Launch(), **how))
    return workspace.result(run.execution.id)


async def test_a_date_given_by_hand_is_in_the_triggers_zone(workspace):
    trigger = schedule("0 9 1 * *", timezone="Europe/Paris", inputs={"taxi": "green"})
    run = await by_hand(
        workspace, flow(STAMP, inputs=[{"id": "taxi", "type": "STRING"}], triggers=[trigger]), date="2026-02-01T09:00"
    )

    assert (run.outputs_of("stamp")["value"], run.inputs) == ("2026-02-01T09:00:00+01:00", {"taxi": "green"})
    assert run.trigger["next"] == "2026-03-01T09:00:00+01:00"


@pytest.mark.parametrize("event", [{"id": 7}, {"body": {"id": 7}}])
async def test_a_webhook_is_fired_by_hand_with_a_body(workspace, event):
    run = await by_hand(
        workspace, flow(returns("id", "{{ trigger.body.id }}"), triggers=[webhook()]), trigger_id="hook", event=event
    )

    assert run.outputs_of("id")["value"] == "7"


@pytest.mark.parametrize(
    ("trigger", "mentions"),
    [
        (schedule("0 0 9 * * *"), "withSeconds"),
        (schedule("0 9 * * *", withSeconds=True), "6 fields"),
        (schedule("@daily", timezone="Europe/Pariss"), "Europe/Paris"),
        (schedule("@daily", conditions=[condition("TimeBetween", after="08:00:00", before="09:00:00Z")]), "offset"),
        (
            webhook(conditions=[condition("MultipleCondition", conditions={"a": condition("Weekend")}) | {"id": "m"}]),
            "Flow trigger",
        ),
        (task("t", "trigger.Flow", mode="AT_LEAST"), "minSatisfied"),
        (
            task("t", "trigger.Flow", preconditions={"id": "p", "timeWindow": {"type": "DAILY_TIME_DEADLINE"}}),
            "deadline",
        ),
    ],
)
def test_a_faulty_trigger_is_an_error_that_says_why(workspace, trigger, mentions):
    (error,) = workspace.document(flow(STAMP, triggers=[trigger])).errors
    assert mentions in f"{error.message} {error.hint}"


@pytest.mark.parametrize(("compat", "severity"), [("1.3", "warning"), ("2.0", "error")])
def test_a_schedule_that_leaves_an_input_unset_is_reported(workspace, compat, severity):
    workspace.environment["FLOWDECK_COMPAT"] = compat
    (problem,) = workspace.document(
        flow(STAMP, inputs=[{"id": "who", "type": "STRING"}], triggers=[schedule("@daily")])
    ).problems
    assert (problem.severity, problem.code) == (severity, "missing-input")


def test_loading_a_scheduled_flow_does_not_import_croniter(workspace):
    path = workspace.save_flow(flow(STAMP, triggers=[schedule("*/5 8-18 * * MON-FRI")]))
    script = (
        "import sys, pathlib; from engine.workspace import Workspace; path = pathlib.Path(sys.argv[1]);"
        "print(Workspace(path.parent).flows.load(path).errors, 'croniter' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", script, path], text=True) == "[] False\n"
