"""Errors say where, what was there instead, and what to do."""

import pytest

from engine.expressions import ExpressionError, limits, render

CONTEXT = {
    "outputs": {"extract": {"uri": "u", "size": 1}, "each": {"a": {"value": 1}}, "call": {"body": '{"id": 1}'}},
    "items": [1, 2],
    "name": "Ada",
    "again": "{{ render(again) }}",
    "growing": "{{ growing }}.",
    "broken": "{{ nmae }}",
}


def failure(template):
    with pytest.raises(ExpressionError) as caught:
        render(template, CONTEXT)
    assert caught.value.template == template
    return caught.value


def test_a_missing_key_lists_those_that_exist():
    error = failure("See {{ outputs.extract.url }}")

    assert error.message == 'outputs.extract has no "url"; it has uri, size'
    assert (error.start, error.end) == (23, 26)


@pytest.mark.parametrize(
    ("template", "place", "words"),
    [
        ("{{ outputs.extrct.uri }}", "extrct", 'did you mean "extract"'),
        ("{{ outputs.each.value }}", "value", "outputs.each[taskrun.value].value"),
        ("{{ outputs.call.body.id }}", "id", "fromJson(outputs.call.body)"),
        ("{{ items[2] }}", "2", "items has no item 2; it is a list of 2"),
        ("{{ trigger.date }}", "trigger", "flowdeck run --date or flowdeck backfill"),
        ("{{ render(broken) }}", "render(broken)", 'did you mean "name"'),
        ("echo ${#files[@]}", "{#", "{% raw %}"),
        ("docker ps --format '{{.Names}}'", ".", "{% raw %}"),
        ("printf '{%s}'", "{%s", "{% raw %}"),
        ("a {% if name %}b", "{% if name %}", "{% endif %}"),
        ("{% if name %}{% elif name %}{% endif %}", "{% elif", '"elseif"'),
        ("{% if items %}{% endif %}", "items", "is not empty"),
        ("{{ 1 not in items }}", "not", "not (list contains item)"),
        ("{{ 'a' if name else 'b' }}", "if", "condition ? a : b"),
        ("{{ items | first.id }}", ".", "(rows | first).name"),
        ("{{ name | slice(0, {{ n }}) }}", "}", "no braces inside"),
        ("{{ name | replace('a', 'b') }}", "replace('a', 'b')", "replace({'old': 'new'})"),
        ("{{ name | dateFormat('y') }}", "dateFormat", "| date("),
        ("{{ name | truncate(2) }}", "truncate", "abbreviate"),
        ("{{ name | ternary(1, 2) }}", "ternary", "? a : b"),
        ("{{ name | fromJson }}", "fromJson", "fromJson(text)"),
        ("{{ secrets('A') }}", "secrets", "secret('NAME')"),
        ("{{ name | uper }}", "uper", 'did you mean "upper"'),
        ("{{ items | join(sep='-') }}", "join(sep='-')", "separator"),
        ("{{ 1 + name * 2 }}", "name * 2", 'cannot multiply the text "Ada" and the number 2'),
        ("{{ 0 | dateAdd(1, 'DAY') }}", "dateAdd(1, 'DAY')", 'did you mean "DAYS"'),
        ("{{ 0 | date(timeZone='Europe/Pariss') }}", "date(timeZone='Europe/Pariss')", '"Europe/Paris"'),
        ("{{ items | jq('.[') }}", "jq('.[')", "jq: syntax error"),
        ("{{ '1 2' | jq('. + 1') }}", "jq('. + 1')", "is not JSON"),
    ],
)
def test_an_error_points_at_its_cause_and_advises(template, place, words):
    error = failure(template)

    assert template[error.start : error.end] == place
    assert words in str(error)


@pytest.mark.parametrize(
    "expression",
    [
        *("name.__class__", "name['__class__']", "items.__len__()", "outputs.items()", "name.format(1)", "name.encode"),
        *("frame", "slots", "lipsum", "self.x", "range.__globals__", "(1).real", "name.getClass()"),
    ],
)
def test_python_objects_are_out_of_reach(expression):
    assert "no " in failure(f"{{{{ {expression} }}}}").message


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("{{ render(again) }}", "more than 50 deep"),
        ("{{ render(growing) }}", "100 passes"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "more than 50 deep"),
        ("{% block b %}{{ block('b') }}{% endblock %}", "more than 50 deep"),
        ("{{ range(1, 10000000000) }}", "limit is 1,000,000"),
        ("{{ 1 | jq('[range(1e10)]') }}", "up to 1,000,000 items"),
        ("{{ " + "(" * 5000 + " }}", "limit of 64"),
        ("{% if true %}" * 5000, "limit of 64"),
        ("{{ 1" + " + 1" * 5000 + " }}", "more than 256"),
        ("{{ name | nindent(99999999999) }}", "longer than the limit"),
        ("{% set n = 9 %}{% for i in 1..99 %}{% set n = n * n %}{% endfor %}", "4,000 digits"),
        ("{% set a = [1] %}{% for i in 1..99 %}{% set a = a + a %}{% endfor %}", "limit is 1,000,000"),
        ("{% set a = [] %}{% for i in 1..5000 %}{% set a = [a] %}{% endfor %}{{ a }}", "nested too deeply"),
        ("{{ fromJson('['.repeat(100000)) }}", "nested"),
    ],
    ids=lambda value: value[:40],
)
def test_what_is_too_large_or_endless_is_refused(template, words):
    assert words in failure(template).message


@pytest.mark.parametrize(
    ("limit", "value", "template"),
    [
        ("MAX_ITERATIONS", 500, "{% for a in 1..99 %}{% for b in 1..99 %}{% endfor %}{% endfor %}"),
        ("MAX_TEXT", 500, "{% for a in 1..999 %}x{% endfor %}"),
        ("MAX_TEXT", 500, "{% set s = 'x' %}{% for a in 1..99 %}{% set s = s ~ s %}{% endfor %}"),
        ("MAX_TEXT", 500, "{% set a = [] %}{% for i in 1..99 %}{% set a = [a, a] %}{% endfor %}{{ a }}"),
        ("MAX_SECONDS", 0.02, "{% for a in 1..99999 %}{{ (1..99999) | length }}{% endfor %}"),
        ("MAX_SECONDS", 0.02, "{{ ('a'.repeat(99) ~ '!') | regexMatch('^(a|aa)+$') }}"),
        ("MAX_SECONDS", 0.2, "{{ 1 | jq('until(false; .)') }}"),
        ("MAX_SECONDS", 0.2, "{{ 1 | jq('range(1e6) | range(1e6) | empty') }}"),
    ],
)
def test_runaway_work_stops_at_its_limit(monkeypatch, limit, value, template):
    monkeypatch.setattr(limits, limit, value)

    assert f"limit of {value}" in failure(template).message
