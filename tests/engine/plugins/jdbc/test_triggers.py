import pytest

from tests.services.harness import find_module
from tests.support import tasks
from tests.support.data import login, outcome_of


@pytest.fixture
def poll(workspace):
    return lambda product, **properties: tasks.poll(workspace, f"jdbc.{product}.Trigger", **properties)


async def test_rows_are_marked_as_handled_only_once_their_execution_is_stored(poll, postgres):
    postgres.query("CREATE TABLE t AS SELECT 1 n")
    properties = login(postgres) | {"sql": "SELECT n FROM t", "afterSQL": "DELETE FROM t"}

    assert await poll("postgresql", **properties)  # and dropped, as in a crash
    event = await poll("postgresql", **properties)
    assert (event.variables, postgres.query("SELECT n FROM t")) == ({"rows": [{"n": 1}], "size": 1}, [(1,)])

    await event.acknowledge()

    assert await poll("postgresql", **properties) is None


@pytest.mark.parametrize(
    ("product", "server"),
    [
        ("sqlite", None),
        ("duckdb", None),
        ("mysql", "mariadb"),
        ("mariadb", "mariadb"),
        ("redshift", "postgres"),
        ("snowflake", "snowflake"),
        ("clickhouse", "clickhouse"),
    ],
)
async def test_each_database_fires_only_when_there_are_rows(poll, workspace, request, product, server):
    if product == "duckdb":
        find_module("duckdb")
    properties = login(request.getfixturevalue(server)) if server else {"url": f"jdbc:{product}:shop.db"}
    properties["url"] = f"jdbc:{product}:{properties['url'].split(':', 2)[2]}" + "?ssl=false" * (product == "redshift")
    table = "t ENGINE = Memory" if product == "clickhouse" else "t"
    await outcome_of(workspace, f"jdbc.{product}.Queries", sql=f"CREATE TABLE {table} AS SELECT 1 AS n", **properties)
    properties |= {"sql": "SELECT n FROM t WHERE n = :n", "fetchType": "FETCH_ONE"}

    assert await poll(product, parameters={"n": 2}, **properties) is None
    assert [*(await poll(product, parameters={"n": 1}, **properties)).variables["row"].values()] == [1]
