from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.support.data import login, outcome_of, put_rows
from tests.support.workspace import eventually


@pytest.fixture
def run(workspace, clickhouse):
    return lambda name, **properties: outcome_of(workspace, f"jdbc.clickhouse.{name}", **login(clickhouse) | properties)


async def test_rows_go_in_and_come_back_with_their_types(run, workspace, clickhouse):
    clickhouse.query(
        """CREATE TABLE t (id Int64, note Nullable(String), price Decimal(18, 2), ratio Float64, day Date, at DateTime,
           ids Array(UInt64)) ENGINE = Memory"""
    )
    row = {
        "id": -9007199254740993,
        "note": "it's 5% \\ é\n",
        "price": Decimal("1.10"),
        "ratio": 2.0,
        "day": date(2024, 3, 15),
        "at": datetime(2024, 3, 15, 9),
        "ids": [2**63],
    }
    source = put_rows(workspace, [row, row | {"id": 2, "note": None, "at": row["at"].replace(tzinfo=UTC)}])

    loaded = await run("BulkInsert", from_=source, table="t")
    stored = await run("Query", sql="SELECT * FROM t ORDER BY id", fetchType="STORE")

    assert loaded.outputs == {"rowCount": 2, "updatedCount": 2}
    assert repr(stored.rows()) == repr([row, row | {"id": 2, "note": None}])


async def test_parameters_stay_values_and_statements_share_a_session(run):
    parameters = {"text": "\\'; DROP TABLE t --", "n": -1}
    sql = "CREATE TEMPORARY TABLE t AS SELECT :text AS text, 1-:n AS n, 7 % 4 AS m; SELECT * FROM t"

    done = await run("Queries", sql=sql, parameters=parameters, fetchType="FETCH_ONE")

    assert done.outputs["outputs"][-1]["row"] == {"text": parameters["text"], "n": 2, "m": 3}


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"sql": "\nSELECT nope"}, "line 2 of sql: Unknown identifier: nope"),
        ({"sql": "SELECT 1 FORMAT CSV"}, "remove the FORMAT clause"),
        ({"sql": "SELECT 1", "password": "wrong-s3cret"}, "cannot connect to ClickHouse at 127.0.0.1"),
    ],
)
async def test_a_failure_gives_its_cause(run, properties, message):
    failed = await run("Query", **properties)

    assert message in failed.error and "s3cret" not in failed.error


async def test_a_timeout_ends_the_query_on_the_server(run, clickhouse):
    failed = await run("Query", sql="SELECT count() FROM system.numbers", timeout="PT0.5S")

    assert "timed out" in failed.error
    await eventually(lambda: clickhouse.query("SELECT count() FROM system.processes") == "1\n")
