from datetime import date
from decimal import Decimal

import pytest

from tests.services.harness import find_module
from tests.support.data import outcome_of, put_rows


@pytest.fixture
def run(workspace):
    find_module("jsonata")
    return lambda name, **properties: outcome_of(workspace, f"transform.jsonata.Transform{name}", **properties)


async def test_a_value_is_transformed(run):
    order = '{"lines": [{"price": 1.5, "n": 2}, {"price": 1, "n": 1}], "note": null}'

    done = await run("Value", from_=order, expression='{"total": $sum(lines.(price * n)), "note": note}')

    assert done.outputs == {"value": {"total": 4, "note": None}}


@pytest.mark.parametrize(("explode", "rows"), [(True, ["2024:3", "2024:4"]), (False, [["2024:3", "2024:4"]])])
async def test_each_row_gives_its_results_and_a_row_with_none_is_left_out(run, workspace, explode, rows):
    source = put_rows(workspace, [{"day": date(2024, 3, 15), "prices": [Decimal("1.5"), 2]}, {"day": None}])
    expression = 'prices.($substring($$.day, 0, 4) & ":" & $ * 2)'

    done = await run("Items", from_=source, expression=expression, explodeArray=explode)

    assert (done.rows(), done.outputs["processedItemsTotal"]) == (rows, len(rows))


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("a +", "is not valid"),
        ("a + 1", "fails on row 2"),
        ("($f := function($n) { 1 + $f($n) }; $f(1))", "nests too deeply on row 1"),
    ],
)
async def test_a_bad_expression_says_where_it_failed(run, workspace, expression, message):
    assert (
        message in (await run("Items", from_=put_rows(workspace, [{"a": 1}, {"a": "x"}]), expression=expression)).error
    )


async def test_an_endless_loop_ends_at_the_timeout(run):
    failed = await run("Value", from_="1", expression="($f := function($n) { $f($n) }; $f(1))", timeout="PT0.2S")

    assert "timed out" in failed.error
