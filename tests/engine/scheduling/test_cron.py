from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import FlowdeckError
from engine.model.times import format_temporal
from engine.scheduling.cron import Cron, read_fields
from engine.scheduling.cron_words import describe_cron

BERLIN = ZoneInfo("Europe/Berlin")


def following(line, start, count, zone=UTC):
    cron, dates = Cron(line, zone), [datetime.fromisoformat(start)]
    for _ in range(count):
        dates.append(cron.after(dates[-1]))
    assert [cron.before(date).timestamp() for date in dates[2:]] == [date.timestamp() for date in dates[1:-1]]
    return [format_temporal(date) for date in dates[1:]]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("@daily", ["2026-01-02T00:00:00Z", "2026-01-03T00:00:00Z"]),
        ("@WEEKLY", ["2026-01-04T00:00:00Z", "2026-01-11T00:00:00Z"]),
        ("0 0 * * 7", ["2026-01-04T00:00:00Z", "2026-01-11T00:00:00Z"]),
        ("0 0 * * sat-sun", ["2026-01-03T00:00:00Z", "2026-01-04T00:00:00Z"]),
        ("*/20 * * * * *", ["2026-01-01T00:00:20Z", "2026-01-01T00:00:40Z"]),
        ("50/5 0 * * *", ["2026-01-01T00:50:00Z", "2026-01-01T00:55:00Z"]),
        ("0 0 6 * MON", ["2026-01-05T00:00:00Z", "2026-01-06T00:00:00Z"]),
        ("0 0 1-31 * MON", ["2026-01-02T00:00:00Z", "2026-01-03T00:00:00Z"]),
        ("0 0 29 feb *", ["2028-02-29T00:00:00Z", "2032-02-29T00:00:00Z"]),
    ],
)
def test_a_line_names_the_dates_that_kestra_gives_it(line, expected):
    assert following(line, "2026-01-01T00:00:00Z", 2) == expected


def test_a_date_that_never_comes_gives_none():
    assert Cron("0 0 30 2 *", UTC).after(datetime(2026, 1, 1, tzinfo=UTC)) is None


@pytest.mark.parametrize(
    ("line", "mentions"),
    [
        ("0 9 * *", "has 4"),
        ("60 * * * *", "0 to 59"),
        ("0 0 L * *", 'no "L"'),
        ("0 0 ? * MON", 'no "?"'),
        ("0 0 * * MON#1", "DayWeekInMonth"),
        ("0 22-2 * * *", "22-23,0-2"),
        ("*/0 * * * *", "step"),
        ("H * * * *", "minute"),
        ("@dayly", "@daily"),
        ("@reboot", "nickname"),
        ("“0 9 * * *”", "curly"),
        ("٣ * * * *", "minute"),
    ],
)
def test_what_kestra_refuses_is_refused_with_advice(line, mentions):
    with pytest.raises(FlowdeckError) as refusal:
        read_fields(line)
    assert mentions in str(refusal.value)


def test_times_that_the_clocks_skip_fire_once_as_the_gap_ends():
    assert following("*/30 2 * * *", "2027-03-27T12:00:00Z", 2, BERLIN) == [
        "2027-03-28T03:00:00+02:00",
        "2027-03-29T02:00:00+02:00",
    ]


def test_a_time_that_the_clocks_repeat_fires_the_first_time_only():
    assert following("30 2 * * *", "2027-10-30T12:00:00Z", 2, BERLIN) == [
        "2027-10-31T02:30:00+02:00",
        "2027-11-01T02:30:00+01:00",
    ]


@pytest.mark.parametrize("start", ["2027-03-27T22:30:00Z", "2027-10-30T22:30:00Z"])
@pytest.mark.parametrize(("line", "minutes"), [("30 * * * *", 60), ("*/15 * * * *", 15)])
def test_a_line_for_every_hour_keeps_its_pace_through_both_changes(start, line, minutes):
    dates = [datetime.fromisoformat(text) for text in following(line, start, 20, BERLIN)]
    assert dates == [datetime.fromisoformat(start) + timedelta(minutes=minutes * step) for step in range(1, 21)]


def field(low, high):
    number = st.integers(low, high)
    term = st.one_of(
        number.map(str),
        st.tuples(number, number).map(lambda ends: f"{min(ends)}-{max(ends)}"),
        st.integers(1, high).map("*/{}".format),
    )
    return st.just("*") | st.lists(term, min_size=1, max_size=3).map(",".join)


@settings(max_examples=150)
@given(st.tuples(field(0, 59), field(0, 23), field(1, 28), field(1, 12), field(0, 7)), st.integers(0, 10**6))
def test_the_next_date_is_the_first_that_matches(parts, minutes):
    line, start = " ".join(parts), datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes)
    _, mins, hours, days, months, weekdays = (
        terms and sorted({value for term in terms for value in term.values}) for terms in read_fields(line)
    )

    def matches(day):
        by_day = [day.day in days] if days else []
        by_weekday = [day.isoweekday() % 7 in [each % 7 for each in weekdays]] if weekdays else []
        return (not months or day.month in months) and any(by_day + by_weekday or [True])

    every_day = (start + timedelta(days=count) for count in range(800))
    times = (
        day.replace(hour=hour, minute=minute)
        for day in filter(matches, every_day)
        for hour in hours or range(24)
        for minute in mins or range(60)
    )
    assert Cron(line, UTC).after(start) == next(each for each in times if each > start)
    assert describe_cron(line)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("0 9 * * 1-5", "at 09:00 on Monday to Friday"),
        ("@hourly", "every hour"),
        ("*/30 8-18 * * *", "every 30 minutes, from 08:00 to 18:59"),
        ("0 14 25 12 *", "at 14:00 on day 25 of the month in December"),
        ("*/5 * * * * *", "every 5 seconds"),
        ("*/45 * * * *", "at minute 0 and 45, every hour"),
    ],
)
def test_a_line_is_put_into_words(line, words):
    assert describe_cron(line) == words


@pytest.mark.parametrize(
    ("line", "days", "is_sure"),
    [("* * * * *", 365, True), ("* * * * *", 69, False), ("* * 1 * *", 365, False), ("* * 30 2 *", 9999, False)],
)
def test_a_range_of_far_too_many_dates_is_told_without_listing_them(line, days, is_sure):
    start = datetime(2020, 1, 1, tzinfo=UTC)

    assert Cron(line, UTC).surely_exceeds(100_000, start, start + timedelta(days)) == is_sure
