"""Each of flowdeck's own parsers as a function of any text. It returns, unless the parser breaks its promise."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

from engine.analysis import diagnose
from engine.errors import FlowdeckError, TaskError
from engine.expressions import ExpressionError, Host, render
from engine.expressions.catalogue import builtins
from engine.masking import Masker
from engine.model.document import Document
from engine.model.kv_values import typed_value
from engine.model.problems import Source
from engine.model.times import format_duration, parse_duration
from engine.plugins.jdbc.drivers.mysql import MySqlSession
from engine.plugins.jdbc.drivers.postgresql import PostgresSession
from engine.plugins.jdbc.drivers.sqlite import SqliteSession
from engine.plugins.jdbc.scanner import bind_names, bind_positions, split
from engine.runners.output import Printed
from engine.scheduling.cron import Cron
from engine.store.codec import encode

_OFFLINE = Host()
_OFFLINE.may_wait = False


def _renders(template, **context):
    try:
        render(template, context, _OFFLINE)
    except ExpressionError as error:
        assert 0 <= error.start <= error.end <= len(error.template or template)


def pebble(text):
    _renders(text, a={"b": [1, "x", None], "c-d": 2.5}, s="text", n=3)


def flow(text):
    for problem in diagnose(Document(Source(text))):
        assert 0 <= problem.start <= len(text)


def date_pattern(text):
    pattern, _, written = text.partition("|")
    _renders("{{ 1710504000 | date(pattern, 'Asia/Tehran') }}", pattern=pattern)
    _renders("{{ written | date(existingFormat=pattern) }}", pattern=pattern, written=written)
    _renders("{{ 1234.5 | numberFormat(pattern) }}", pattern=pattern)


def typed_text(text):
    """Durations, and the other values that people type."""
    with suppress(ValueError):
        duration = parse_duration(text)
        assert abs((parse_duration(format_duration(duration)) - duration).total_seconds()) < 0.001
    for kind in (None, "NUMBER", "BOOLEAN", "DATETIME", "DATE", "DURATION", "JSON"):
        with suppress(FlowdeckError):
            encode(typed_value(text, kind))


def cron(text):
    with suppress(FlowdeckError):
        Cron(text, UTC).after(datetime(2026, 3, 1, tzinfo=UTC))


def sql(text):
    for dialect in (PostgresSession.dialect, SqliteSession.dialect, MySqlSession.dialect):
        with suppress(TaskError):
            assert all(statement.text in text for statement in split(text, dialect))
            bind_positions(text, dialect)
            bind_names(text, {"a": 1}, dialect)


def script_output(text):
    def ignore(*_):
        pass

    log = SimpleNamespace(lines=ignore, message=ignore, warn=ignore)
    printed = Printed(SimpleNamespace(log=log, run=SimpleNamespace(masker=Masker()), metric=ignore))
    for write in text.encode(errors="replace").split(b"|"):
        printed.stdout.feed(write)
    printed.close()
    encode(printed.vars)


_EXAMPLES = sorted((Path(__file__).parents[2] / "flows").rglob("*.yaml"))

SAMPLES = {
    pebble: [
        "{{ a.b[0] + n * 2 ?? 'x' }} {{ s | upper | slice(1, 3) ~ \"#{n}\" }} {{ {'k': [1..3]} | toJson | jq('.k') }}",
        "{% for x in a.b %}{% if x is not null and n > 2 %}{{ loop.index }}{% else %}-{% endif %}{% endfor %}",
        "{% macro m(x=1) %}{{ x }}{% endmacro %}{% set y = m() %}{# note #}{% raw %}{{ y }}{% endraw %}",
        "{{ now() | dateAdd(-1, 'DAYS') | date('yyyy') }}",
        "{{ s | replace({'t.': '$0'}, regexp=true) }} {{ s.length() }}",
        *(f"{{{{ s | {name}(n, 'x') }}}} {{{{ a.b | {name} }}}}" for name in builtins("filter")),
        *(f"{{{{ {name}(s, n) }}}}" for name in builtins("function")),
        *(f"{{{{ s.{name}(1) }}}}" for name in builtins("method")),
    ],
    flow: [path.read_text(encoding="utf-8") for path in _EXAMPLES],
    date_pattern: [
        "yyyy-MM-dd'T'HH:mm:ss.SSSXXX|2024-03-15T10:00:00.123+01:00",
        "EEE, d MMM uu h a[ z]|Fri, 5 Mar 24 1 PM",
        "#,##0.00;(#)%",
    ],
    typed_text: ["P1W2DT3H4M5.5S", "90", "2024-03-15", "2024-03-15T10:00:00.1+01:00", '{"a": [1.10, 1e9]}', "true"],
    cron: ["*/15 9-17 1,15 JAN-MAR MON#2", "0 0 L * *", "@daily", "0 0 12 15W * ?"],
    sql: [
        "SELECT :a::int, '?', $t$ ; $t$ /* ; */ -- ;\n; BEGIN; CREATE TRIGGER t BEGIN SELECT `a`, E'\\''; END; SELECT ?"
    ],
    script_output: [
        'line\r\n::{"outputs": {"a": [1.5]}, "lo|gs": [{"level": "WARN", "message": 1}]}::\n',
        '::{"metrics": [{"name": "n", "type": "timer", "value": "PT1S", "tags": {"a": 1}}]}::',
    ],
}
"""Sound input for each parser, from which fuzzing starts."""
