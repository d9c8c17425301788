"""Filters, and the functions that need no execution."""

import re
from datetime import UTC, datetime
from itertools import product
from uuid import UUID

import pytest

from engine.expressions import ExpressionError, evaluate, render
from engine.expressions.java.date_format import format_date

CONTEXT = {
    "at": "2025-10-25T23:30:05.120Z",
    "rows": [{"id": 2**53 + 1, "tag": "a", "note": None}, {"id": 2, "tag": "b"}],
    "lines": "one\r\ntwo\r\n",
    "envs": {"stage": "dev"},
    "tasks": {"load": {"state": "FAILED"}, "each": {"x": {"state": "FAILED"}, "y": {"state": "SUCCESS"}}},
    "parents": [{"taskrun": {"value": "inner"}}, {"taskrun": {"value": "outer"}}],
    "taskrun": {"value": "own"},
}


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("'Ærø  smør_brød é' | slugify", "r-smr-brd-e"),
        ("'a.b.c' | substringAfterLast('.') ~ ('exactly' | abbreviate(7))", "cexactly"),
        ("'a,b,,' | split(',')", '["a","b"]'),
        ("'a1b22c' | split('\\d+', 2)", '["a","b22c"]'),
        ("{'k': ['ab', null]} | replace({'a': 'x'})", '{"k":["xb",null]}'),
        ("'é1' | regexReplace('(?<d>\\w)', '<${d}$1\\$>')", "é<11$>"),
        ("lines | regexExtract('.+') | length", "3"),
        ("lines | regexReplace('(?m)^', '> ')", "> one\r\n> two\r\n"),
        ("'abc' | regexReplace('[\\p{Lower}&&[^b]]', '-')", "-b-"),
        ("'%-4s|%,d|%06.2f|%2$x' | format('a', 12345, 2.675)", "a   |12,345|002.68|3039"),
        ("'08' | number", "8"),
        ("1234.5 | numberFormat('#,##0.00;(#)') ~ (0.125 | numberFormat('0.0%'))", "1,234.5012.5%"),
        ("12345 | numberFormat('##0.##E0')", "12.345E3"),
        ("[2, 1.5, 2] | distinct | sort", "[1.5,2]"),
        ("'aGk' | base64decode | urlencode | sha1 | slice(0, 6)", "c22b5f"),
        ("{'a': [{'b': 'no'}, '#x'], 'c': {}} | yaml", 'a:\n -\n  b: "no"\n - "#x"\nc: {}\n'),
        ("fromIon(rows | toIon)[0].id", "9007199254740993"),
        ("fromIon('{at:2024-04-21T23:00:00Z}').at | date('HH')", "23"),
        ("env('stage') ~ env('other', '!')", "dev!"),
        ("tasksWithState('failed') | jq('.[].taskId')", '["load","each"]'),
        ("currentEachOutput({'outer': {'inner': {'own': 5}}})", "5"),
    ],
)
def test_filters_and_functions(expression, text):
    assert render(f"{{{{ {expression} }}}}", CONTEXT) == text


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("at | date", "2025-10-25T23:30:05.120000Z"),
        ("at | date('iso_zoned_date_time', 'Europe/Oslo')", "2025-10-26T01:30:05.12+02:00[Europe/Oslo]"),
        ("at | dateAdd(2, 'HOURS', 'HH:mm XXX z', 'Europe/Oslo')", "02:30 +01:00 CET"),
        ("'2025-03-29T02:30' | dateAdd(1, 'DAYS', 'HH:mm', 'Europe/Oslo')", "03:30"),
        ("'2025-01-31' | dateAdd(1, 'MONTHS', 'iso_local_date')", "2025-02-28"),
        ("'2021-01-01' | date('YYYY-ww') ~ ('2021-01-01' | date(' YYYY-ww', locale='de_DE'))", "2021-01 2020-53"),
        ("at | date('EEEE d MMMM', locale='it')", "sabato 25 ottobre"),
        ("1761435005120000001 | timestampNano", "1761435005120000001"),
        ("'20251025233005120' | timestampMilli(existingFormat='yyyyMMddHHmmssSSS')", "1761435005120"),
        ("'Oct 25 2025 7:30 PM EDT' | date('sql_sec', existingFormat='MMM d yyyy h:mm a z')", "2025-10-25 23:30:00"),
        ("'2025-10-25' | date('sql_sec', existingFormat='yyyy-MM-dd[ HH:mm]')", "2025-10-25 00:00:00"),
        ("isPublicHoliday('2025-10-03', 'DE') ~ isPublicHoliday('2025-01-06', 'de', 'BE')", "truefalse"),
        ("isLastWorkingDay('2025-05-30') ~ isDayWeekInMonth(at, 'SATURDAY', 'LAST')", "truetrue"),
    ],
)
def test_dates(expression, text):
    assert render(f"{{{{ {expression} }}}}", CONTEXT) == text


def test_a_day_that_does_not_exist_is_refused():
    with pytest.raises(ExpressionError, match=r"day .* range"):
        render("{{ '30/02/2025' | date(existingFormat='dd/MM/yyyy') }}", {})


@pytest.mark.parametrize(("zone", "hour"), [("Asia/Tokyo", "08"), (":America/New_York", "19"), ("", "23")])
def test_dates_are_written_in_the_machines_zone(monkeypatch, zone, hour):
    monkeypatch.setenv("TZ", zone)

    assert render("{{ at | date('HH') }}", CONTEXT) == hour


def test_tasks_can_format_a_datetime():
    assert format_date(datetime(2025, 1, 2, tzinfo=UTC), "dd MMM uuuu VV") == "02 Jan 2025 UTC"


@pytest.mark.parametrize("program", [".[0].id", "map(.id) | max", "def f: .id; .[0] | f"])
def test_jq_keeps_every_digit(program):
    assert evaluate("{{ rows | jq(program) }}", CONTEXT | {"program": program}) == [2**53 + 1]


def test_jq_computes_with_whole_numbers_exactly():
    sizes = (1, 97, 1_700_000_001, 2**53 - 1, 2**53 + 1, 1_234_567_890_123_456_789, 10**19)
    pairs = list(product([0, *sizes, *(-size for size in sizes)], repeat=2))
    program = ".[] | [.[0] + .[1], .[0] - .[1], .[0] * .[1], .[0] % 1000, add, (.[0] | floor), (.[0] += 1)[0]]"

    assert evaluate("{{ pairs | jq(program) }}", {"pairs": pairs, "program": program}) == [
        [a + b, a - b, a * b, abs(a) % 1000 * (-1 if a < 0 else 1), a + b, a, a + 1] for a, b in pairs
    ]


@pytest.mark.parametrize("source", ["rows", "(rows | toJson)", '\'[{"id": 1.0, "note": null}]\''])
@pytest.mark.parametrize("path", [".", ".[]", ".[0][]", ".[].note", '.[5]["id"].x', ".[0]", ".id", ".[].id[]"])
def test_a_jq_path_gives_what_jq_itself_gives(source, path):
    def outcome(program):
        try:
            return repr(evaluate(f"{{{{ {source} | jq(program) }}}}", CONTEXT | {"program": program}))
        except ExpressionError:
            return "error"

    assert outcome(path) == outcome(f"{path} | .")


def test_jq_is_version_1_6_where_that_is_more_lenient():
    assert render("""{{ ['ab', 1] | jq('map(ltrimstr("a")), [range(3)]') }}""", {}) == '[["b",1],[0,1,2]]'


def test_jq_cannot_see_the_environment():
    assert render("{{ 1 | jq('env, $ENV, (def f: env; f)') }} {{ 1 | jq('env.PATH') }}", {}) == "[{},{},{}] [null]"


def test_encrypted_text_opens_only_with_its_key():
    context = {"key": "A" * 43 + "=", "other": "B" * 42 + "A="}

    assert render("{{ decrypt(key, encrypt(key, 'blå')) }}", context) == "blå"
    with pytest.raises(ExpressionError, match="not encrypted with this key"):
        render("{{ decrypt(other, encrypt(key, 'x')) }}", context)


def test_identifiers_have_their_forms():
    assert UUID(render("{{ uuid() }}", {})).version == 7
    made = render("{{ ksuid() }} {{ id() }} {{ nanoId(8, 'xyz') }} {{ randomInt(3, 4) }} {{ randomPort() }}", {})
    assert re.fullmatch(r"\w{27} \w{22} [xyz]{8} 3 \d+", made)
