from datetime import UTC, datetime, time
from decimal import Decimal

import pytest

from tests.support.data import login, outcome_of, put_rows


@pytest.fixture
def run(workspace, mariadb):
    return lambda name, **properties: outcome_of(workspace, f"jdbc.mysql.{name}", **login(mariadb) | properties)


async def test_values_are_bound_and_come_back_with_their_types(run):
    sql = """CREATE TABLE t (note text, price decimal(6,2), ok boolean, at datetime, seen timestamp, opens time);
             INSERT INTO t VALUES (concat(:note, '\\':x 5%'), :price, true, :at, :at, '09:30'); # :y;
             SELECT * FROM t"""
    parameters = {"note": "\\'; DROP TABLE t; -- %s", "price": "1.10", "at": "2024-03-15 14:05:00"}

    done = await run("Queries", sql=sql, parameters=parameters, fetchType="STORE")

    assert done.rows(done.outputs["outputs"][0]["uri"]) == [
        {
            "note": parameters["note"] + "':x 5%",
            "price": Decimal("1.10"),
            "ok": True,
            "at": datetime(2024, 3, 15, 14, 5),
            "seen": datetime(2024, 3, 15, 14, 5, tzinfo=UTC),
            "opens": time(9, 30),
        }
    ]


async def test_a_procedure_is_one_statement_and_gives_each_of_its_results(workspace, mariadb):
    properties = login(mariadb) | {"url": mariadb.url.replace("mysql", "mariadb"), "fetchType": "FETCH_ONE"}
    sql = "CREATE PROCEDURE p() BEGIN SELECT 1 a UNION SELECT 9; SELECT 2 b; END; CALL p()"

    done = await outcome_of(workspace, "jdbc.mariadb.Queries", sql=sql, **properties)

    assert [output["row"] for output in done.outputs["outputs"]] == [{"a": 1}, {"b": 2}]
    assert (await outcome_of(workspace, "jdbc.mariadb.Query", sql="CALL p()", **properties)).outputs["row"] == {"a": 1}


async def test_load_data_reads_the_input_file_and_no_other(run, workspace, mariadb, tmp_path):
    mariadb.query("CREATE TABLE t (n int)")
    (tmp_path / "private").write_text("9\n")
    source = workspace.put("1\nx\n")

    done = await run("Query", sql="LOAD DATA LOCAL INFILE '{{ inputFile }}' INTO TABLE t", inputFile=source)
    refused = await run("Query", sql=f"LOAD DATA LOCAL INFILE '{tmp_path}/private' INTO TABLE t", inputFile=source)

    assert "Incorrect integer value: 'x'" in done.warnings[0]
    assert "can read only the task's inputFile" in refused.error
    assert mariadb.query("SELECT n FROM t") == [(1,), (0,)]


async def test_batch_loads_all_of_its_rows_or_none(run, workspace, mariadb):
    mariadb.query("CREATE TABLE t (n int PRIMARY KEY, `order` text, `5%` int)")
    rows = [{"n": n, "order": "it's", "5%": 5} for n in (1, 2, 3)]

    failed = await run("Batch", from_=put_rows(workspace, rows + rows), table="t", chunk=2)
    done = await run("Batch", from_=put_rows(workspace, rows), table="t", chunk=2)

    assert "Duplicate entry '1'" in failed.error
    assert done.outputs == {"rowCount": 3, "updatedCount": 3}
    assert mariadb.query("SELECT * FROM t") == [(1, "it's", 5), (2, "it's", 5), (3, "it's", 5)]


async def test_a_timeout_ends_the_statement_on_the_server(run, mariadb):
    mariadb.query("CREATE TABLE t (n int)")

    failed = await run("Queries", sql="INSERT INTO t VALUES (1); SELECT sleep(600)", timeout="PT0.5S")

    assert "timed out" in failed.error
    assert mariadb.query("SELECT * FROM t FOR UPDATE") == []  # this would wait for the lock if the statement still ran


async def test_a_wrong_password_names_the_server_and_not_the_password(run, mariadb):
    failed = await run("Query", sql="SELECT 1", password="wrong-s3cret")

    assert failed.error.startswith(
        f"cannot connect to MySQL at 127.0.0.1:{mariadb.port}/{mariadb.database}: Access denied"
    )
    assert "s3cret" not in failed.error


async def test_required_tls_is_never_given_up(run, mariadb):
    assert "SSL is required" in (await run("Query", sql="SELECT 1", url=f"{mariadb.url}?sslMode=REQUIRED")).error
