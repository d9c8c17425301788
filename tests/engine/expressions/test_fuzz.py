"""Whatever the input, the outcome is a result or an ExpressionError with a place."""

from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from engine.expressions import ExpressionError, parse, render, tree
from engine.expressions.catalogue import builtins
from engine.expressions.parser import TAGS

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=400)
CONTEXT = {"a": {"b": [1, "x", None], "c-d": 2.5}, "s": "text", "n": 3}
SYMBOLS = "( ) [ ] { } . , : ? | = + - * / % ~ .. ?? ??? == < 0 1.5 7L a b c-d s n 'x' null true"
KEYWORDS = "not and or is in contains isIn defined upper default first range else elseif"
OPERATORS = "+ - * / % ~ .. ?? == < and or contains isIn"
WORDS = [
    *("{{", "}}", "{%", "%}", "{#", "#}", "{{- ", " -}}", "#{", " ", "\n", "'", '"', "\\", "é", "²"),
    *SYMBOLS.split(),
    *(f" {word} " for word in KEYWORDS.split()),
    *(f" {end}{tag} " for tag in (*TAGS, "raw") for end in ("", "end")),
]
SOUP = st.lists(st.sampled_from(WORDS), max_size=14).map("".join)
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "a.b", "a.c-d", "s", "n", "gone", "null", "0", "2.0", "'7'", "true", "[]"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                *(f"({{}} {op} {{}})" for op in OPERATORS.split()),
                *("({})[{}]", "[{}, {}]", "{{{}: {}}}", "not {}", "-{}", "({} ? {} : n)", '"#{{{}}}#{{{}}}"'),
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=6,
)
PATTERNS = st.lists(
    st.builds(str.__mul__, st.sampled_from("GuyDMLdgQqYwWEecFaBhKkHmsSAnNVvzOXxZpf'[]#-:0.,%; "), st.integers(1, 5)),
    max_size=6,
).map("".join)
ODD_VALUES = [
    *(None, True, 0, -1, 2, 10**30, 1.5, float("nan"), float("inf"), Decimal("1.50"), Decimal("NaN")),
    *("", "a", "(", "%s$1", "\ud800", "\0", "2024-03-15", "0001-01-01", "9999-12-31T23:59:59Z", "DAYS", "[1]"),
    *([], [1, "a", None], [[2.5], {}], {}, {"a": None, 1: [1]}),
]
# Those that wait for the outside are left out: these arguments name no server.
CALLABLE = [
    (kind, name)
    for kind in ("filter", "function", "test", "method")
    for name, builtin in builtins(kind).items()
    if not builtin.blocks
]


def renders_or_says_where(template, context):
    try:
        assert isinstance(render(template, context), str)
    except ExpressionError as error:
        assert error.template == template
        assert 0 <= error.start < error.end <= len(template)


@SEEDED
@given(st.sampled_from(["", "{{ ", "{% ", "{% if n %}"]), SOUP | st.text(), st.sampled_from(["", " }}", " %}"]))
def test_any_text(opening, middle, closing):
    renders_or_says_where(opening + middle + closing, CONTEXT)


@SEEDED
@given(EXPRESSIONS)
def test_any_expression(expression):
    template = f"{{{{ {expression} }}}}"

    renders_or_says_where(template, CONTEXT)
    for node in tree.walk(parse(template)):
        assert all(node.start <= child.start <= child.end <= node.end for child in tree.children(node))


@SEEDED
@given(PATTERNS | st.text(max_size=9), st.integers(-(10**11), 10**12), st.sampled_from(["UTC", "Asia/Tehran", "-03"]))
def test_any_date_or_number_pattern(pattern, number, zone):
    context = {"pattern": pattern, "number": number, "zone": zone}

    renders_or_says_where("{{ number | date(pattern, zone) | date(existingFormat=pattern) }}", context)
    renders_or_says_where("{{ number | string | date(existingFormat=pattern) }}", context)
    renders_or_says_where("{{ (number / 7.0) | numberFormat(pattern) }}", context)


@settings(SEEDED, max_examples=1500)
@given(st.sampled_from(CALLABLE), st.lists(st.sampled_from(ODD_VALUES), min_size=1, max_size=4))
def test_any_builtin_on_any_values(builtin, values):
    kind, name = builtin
    arguments = ", ".join(f"v[{index}]" for index in range(kind != "function", len(values)))
    operand = {"filter": "v[0] | ", "function": "", "test": "v[0] is ", "method": "v[0]."}[kind]

    renders_or_says_where(f"{{{{ {operand}{name}({arguments}) }}}}", {"v": values})
