from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.services.harness import find_module
from tests.support.data import outcome_of


@pytest.fixture(params=["duckdb", "sqlite"])
def product(request):
    if request.param == "duckdb":
        find_module("duckdb")
    return request.param


@pytest.fixture
def duckdb(workspace):
    find_module("duckdb")
    return lambda name, **properties: outcome_of(workspace, f"jdbc.duckdb.{name}", **properties)


async def test_only_statements_that_return_rows_have_an_output(workspace, product):
    sql = "CREATE TABLE t (n int, s text); INSERT INTO t VALUES (:n, :s || ':n'); SELECT * FROM t"

    done = await outcome_of(workspace, f"jdbc.{product}.Queries", sql=sql, parameters={"n": 1, "s": "';"}, fetch=True)

    assert done.outputs["outputs"] == [{"rows": [{"n": 1, "s": "';:n"}], "size": 1}]


async def test_a_named_database_lasts_in_the_workspace_and_a_failure_changes_nothing(workspace, product):
    def run(name, sql):
        return outcome_of(workspace, f"jdbc.{product}.{name}", url=f"jdbc:{product}:shop.db", sql=sql, fetch=True)

    await run("Query", "CREATE TABLE t AS SELECT 1 n")
    failed = await run("Queries", "DELETE FROM t;\nSELECT * FROM nope")

    assert "database shop.db: line 2 of sql" in failed.error
    assert (await run("Query", "SELECT * FROM t")).outputs["rows"] == [{"n": 1}]


async def test_a_stored_database_is_worked_on_as_a_copy(workspace, product):
    kind, given = f"jdbc.{product}.Queries", {"duckdb": "databaseUri", "sqlite": "sqliteFile"}[product]
    made = await outcome_of(workspace, kind, sql="CREATE TABLE t AS SELECT 1 n", outputDbFile=True)
    database = {given: made.outputs["databaseUri"]}

    await outcome_of(workspace, kind, sql="DELETE FROM t", **database)
    done = await outcome_of(workspace, kind, sql="SELECT n FROM t", fetchOne=True, **database)

    assert done.outputs["outputs"][0]["row"] == {"n": 1}


async def test_a_timeout_interrupts_the_query(workspace, product):
    endless = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT 1 FROM t) SELECT count(*) FROM t"
    url = f"jdbc:{product}:shop.db"

    failed = await outcome_of(
        workspace, f"jdbc.{product}.Queries", url=url, sql=f"CREATE TABLE a (n int); {endless}", timeout="PT0.5S"
    )
    again = await outcome_of(workspace, f"jdbc.{product}.Query", url=url, sql="CREATE TABLE a (n int)")

    assert ("timed out" in failed.error, again.error) == (True, None)


async def test_duckdb_reads_input_files_and_writes_output_files(duckdb, workspace):
    done = await duckdb(
        "Queries",
        inputFiles={"a.json": workspace.put('[{"n": 1}]'), "b.csv": "n\n2\n"},
        outputFiles=["all.csv"],
        sql="""INSTALL json; LOAD json;
               CREATE TABLE t AS FROM read_json_auto('{{ workingDir }}/a.json') UNION ALL FROM 'b.csv';
               COPY t TO '{{ outputFiles["all.csv"] }}' (HEADER);
               SELECT sum(n) AS "Count" FROM t;""",
        fetchType="FETCH",
    )

    assert done.outputs["outputs"] == [{"rows": [{"Count": 3}], "size": 1}]
    assert done.text(done.outputs["outputFiles"]["all.csv"]) == "n\n1\n2\n"


async def test_duckdb_values_keep_their_types(duckdb):
    sql = """SELECT 1.10 d, {'a': [1]} s, '{"k": 1}'::json j, TIMESTAMP '2024-03-15 09:00' t,
             TIMESTAMPTZ '2024-03-15 09:00+01' z"""

    done = await duckdb("Query", sql=sql, fetchType="STORE", timeZoneId="Europe/Paris")

    instant = datetime(2024, 3, 15, 8, tzinfo=UTC)
    assert done.rows() == [{"d": Decimal("1.10"), "s": {"a": [1]}, "j": {"k": 1}, "t": instant, "z": instant}]


async def test_an_output_file_that_the_sql_never_wrote_is_reported(duckdb):
    assert 'wrote no file for the output "out"' in (await duckdb("Query", sql="SELECT 1", outputFiles=["out"])).error


async def test_duckdb_names_an_input_file_without_the_working_folder(duckdb):
    sql = "SELECT * FROM read_csv('in.csv', filename = true)"

    done = await duckdb("Query", inputFiles={"in.csv": "n\n1\n"}, sql=sql, fetchType="FETCH_ONE")

    assert done.outputs["row"] == {"n": 1, "filename": "in.csv"}
