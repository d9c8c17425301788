"""Pebble's syntax, and Kestra's printing."""

import json
import subprocess
import sys
from collections import ChainMap
from decimal import Decimal
from pathlib import Path
from types import MappingProxyType

import pytest

from engine.expressions import (
    ExpressionError,
    Host,
    compiler,
    evaluate,
    is_template,
    may_block,
    parse,
    render,
    render_value,
    tree,
)
from engine.expressions.catalogue import builtins
from tests.support.workspace import SHARED, needs_shared

CASES = SHARED / "cases/expressions/cases.jsonl"
CONTEXT = {
    "city": "Oslo",
    "count": 9,
    "nothing": None,
    "sizes": [4, 2, 8],
    "ship": {"crew": 12, "flag": None, "ports": ["Bergen", "Kiel"]},
    "outputs": {"fetch-data": {"body": "ok"}, "fetch": {"body": 1}, "get-and-2nd": {"n": 3}},
    "greeting": "Hello {{ city }}",
    "price": Decimal("19.90"),
    "job": 2**53 + 1,
}


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ ship.ports[count - 8] }}", "Kiel"),
        ("{{ ship }}", '{"crew":12,"ports":["Bergen","Kiel"]}'),
        ("{{ nothing }}|{{ 'is ' ~ ship }}", "|is {crew=12, flag=null, ports=[Bergen, Kiel]}"),
        ("{{ [25000000.0, 0.0005, 2.0] }}", "[2.5E7,5.0E-4,2.0]"),
        ("{{ -count / 2 }} {{ -count % 4 }} {{ count / 2.0 }} {{ 1.0 / 0 }}", "-4 -1 4.5 Infinity"),
        ("{{ price * 3 }} {{ price + 0.1 }} {{ [price] }} {{ price == 19.9 }}", "59.70 20.00 [19.90] true"),
        ("{{ job + 2 }} {{ job * job > job }}", "9007199254740995 true"),
        ("{{ 'in ' ~ city | upper }} {{ not count == 9 }} {{ count + 1 is even }}", "IN OSLO false true"),
        ("{{ ship.mast.height ?? 0 }} {{ nothing ?? 1 }} {{ nothing ??? 2 }}{{ (gone + 1) ?? 3 }}", "0 1 3"),
        ("{{ gone is defined }} {{ ship.flag is defined }} {{ gone | default('-') }}", "false false -"),
        (
            "{{ sizes contains 2 }} {{ '8' isIn sizes }} {{ sizes == [4, 2, 8] }} {{ true == 1 }}",
            "true true true false",
        ),
        ("{{ '2024-03-01' < '2024-11-01' }} {{ '6' * 7 }}", "true 42"),
        ('{{ "#{city} has \\"#{count + 1}\\"" }}', 'Oslo has "10"'),
        ("{{ count > 9 ? 'many' : count > 5 ? 'some' : 'few' }}", "some"),
        ("{% if count < 5 %}a{% elseif count < 10 %}b{% else %}c{% endif %}", "b"),
        ("{% for e in ship %}{{ loop.index }}{{ e.key }}{{ loop.last ? '' : ',' }}{% endfor %}", "0crew,1flag,2ports"),
        ("{% for x in [] %}{% else %}none{% endfor %}{% for x in nothing %}{% else %}null{% endfor %}", "none"),
        ("{% set sum = 0 %}{% for n in sizes %}{% set sum = sum + n %}{% endfor %}{{ sum }}", "14"),
        ("{{ twice(n=2) }}{% macro twice(n, by='x') %}{{ n }}{{ by }}{{ n }}{% endmacro %}", "2x2"),
        ("{% filter upper | trim %} {{ city }} {% endfilter %}{% block b %}!{% endblock %}{{ block('b') }}", "OSLO!!"),
        ("a \n {{- count -}} \n b {#- note -#} c\r\n", "a9bc\r\n"),
        ("{% raw %}${#x}\n{{ a }}{% endraw %}{% verbatim %}{% if %}{% endverbatim %}", "${#x}\n{{ a }}{% if %}"),
        ("{{ greeting }} / {{ render(greeting) }}", "Hello {{ city }} / Hello Oslo"),
        ("{{ render('{% raw %}{{ city }}{% endraw %}') }}", "{{ city }}"),
        ("{{ city.substring(1, 3) }} {{ city.length }} {{ ship.containsKey('crew') }}", "sl 4 true"),
        ("{{ sizes | sort }} {{ sizes + 1 }} {{ sizes }}", "[2,4,8] [4,2,8,1] [4,2,8]"),
    ],
)
def test_templates_render_as_in_kestra(template, text):
    assert render(template, CONTEXT) == text


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ outputs.fetch-data.body | upper }}", "OK"),
        ("{{ outputs.get-and-2nd.n-1 }}", "2"),
        ("{{ ship.crew-count*2 }}", "-6"),
        ("{{ ship.crew-1.5 }} {{ ship.crew-max(1, 2) }} {{ sizes.size-1 }}", "10.5 10 2"),
        ("{{ outputs.not-run.body ?? 'skipped' }}", "skipped"),
    ],
)
def test_a_hyphen_is_part_of_a_key_if_that_key_exists_and_else_subtracts(template, text):
    assert render(template, CONTEXT) == text


def test_the_generation_decides_how_far_a_fallback_reaches():
    newer = Host()
    newer.compat = "2.0"

    assert render("{{ city ?? 'x' | upper }}", CONTEXT) == "OSLO"
    assert render("{{ city ?? 'x' | upper }}", CONTEXT, newer) == "Oslo"


def test_only_a_lone_expression_keeps_its_type():
    assert evaluate("{{ sizes }}", CONTEXT) == [4, 2, 8]
    assert evaluate("{{ count > 1 }}", CONTEXT) is True
    assert evaluate("{{ nothing }}", CONTEXT) is None
    assert evaluate("{{ count }}{{ count }}", CONTEXT) == "99"


def test_keys_and_nested_text_are_rendered():
    assert render_value({"{{ city }}": ["{{ count }}", 1, None]}, CONTEXT) == {"Oslo": ["9", 1, None]}


def test_any_mapping_serves_as_a_map():
    context = ChainMap({"a": MappingProxyType({"b": MappingProxyType({"c": 1})})})

    assert render("{{ a.b.c }} {{ a }} {{ a | keys }} {{ a | jq('.b.c + 1') }}", context) == '1 {"b":{"c":1}} ["b"] [2]'


def test_long_lists_chains_and_bodies_render():
    assert evaluate("{{ [" + ", ".join(f"count + {n}" for n in range(500)) + "] }}", CONTEXT) == list(range(9, 509))
    assert render("{{ " + " + ".join(["1"] * 250) + " }}", {}) == "250"
    assert render("{% for n in [1] %}" * 40 + "{{ n }}" * 50 + "{% endfor %}" * 40, {}) == "1" * 50


def test_templates_of_one_shape_share_their_code():
    render("{{ (sizes | first) + 1 }}", CONTEXT)
    compiled = compiler._compile.cache_info().misses

    assert render("It is {{ (ship.ports | length) * 21 }}.", CONTEXT) == "It is 42."
    assert compiler._compile.cache_info().misses == compiled


def test_a_plain_path_loads_no_heavy_module():
    script = """
import sys
from engine.expressions import render
assert render("{{ a.b[0] }} {{ a.c ?? 'x' }}", {"a": {"b": [1]}}) == "1 x"
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=Path(__file__).parents[3]).split()

    assert not {"jinja2", "jq", "babel", "amazon", "regex", "engine.expressions.builtins"} & set(loaded)


def test_only_text_with_an_opener_is_a_template():
    assert [is_template(text) for text in ("a", '{"a": {}}', "{{", "{% x", "${#x}")] == [False, False, True, True, True]


def test_calls_that_wait_are_known_beforehand():
    blocking = [name for name, function in builtins("function").items() if function.blocks]

    assert blocking
    assert all(may_block(f"{{% if x %}}{{{{ {name} ('a').b }}}}{{% endif %}}") for name in blocking)
    assert not may_block("http('x') {{ 'http(' | upper() }}")


def test_each_node_knows_its_text():
    source = "a {% for r in outputs.q['rows'] %}{{ r.n | abs }}{% endfor %}"
    found = [(type(node).__name__, source[node.start : node.end]) for node in tree.walk(parse(source))]

    assert found[3:] == [
        ("Path", "outputs.q['rows']"),
        ("Key", "q"),
        ("Literal", "'rows'"),
        ("Print", "{{ r.n | abs }}"),
        ("Filter", "r.n | abs"),
        ("Path", "r.n"),
        ("Key", "n"),
    ]


def test_the_catalogue_describes_everything():
    assert builtins("filter")["split"].usage == "split(delimiter, limit=0)"
    assert builtins("function")["kv"].usage == "kv(key, namespace=null, errorOnMissing=true)"
    assert builtins("filter")["json"].generations == ("1.3",)
    assert all(each.doc for kind in ("filter", "function", "test", "method") for each in builtins(kind).values())


def test_the_manual_names_every_filter_function_and_test():
    manual = (Path(__file__).parents[3] / "docs/expressions.md").read_text()
    names = [name for kind in ("filter", "function", "test") for name in builtins(kind)]

    assert [name for name in names if f"`{name}`" not in manual and f"`{name}(" not in manual] == []


@needs_shared
def test_results_recorded_from_kestra_are_reproduced():
    def outcome(case):
        try:
            return render(case["template"], case["context"])
        except ExpressionError:
            return None

    cases = [json.loads(line) for line in CASES.read_text().split("\n") if line]

    assert [c["name"] for c in cases if not c["topic"].startswith("jvm-") and outcome(c) != c.get("expect")] == []
