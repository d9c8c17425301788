from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from engine import limits
from tests.services.harness import free_port
from tests.support.data import login, outcome_of, put_rows


@pytest.fixture
def run(workspace, postgres):
    return lambda name, **properties: outcome_of(workspace, f"jdbc.postgresql.{name}", **login(postgres) | properties)


@pytest.mark.parametrize(
    ("fetching", "outputs"),
    [
        ({}, {}),
        ({"fetchType": "FETCH_ONE"}, {"row": {"n": 1}, "size": 1}),
        ({"fetchType": "FETCH"}, {"rows": [{"n": 1}, {"n": 2}], "size": 2}),
        ({"fetch": True}, {"rows": [{"n": 1}, {"n": 2}], "size": 2}),
    ],
)
async def test_the_fetch_type_decides_the_outputs(run, fetching, outputs):
    assert (await run("Query", sql="SELECT generate_series(1, 2) n;", **fetching)).outputs == outputs


async def test_stored_rows_keep_their_exact_types(run):
    sql = """SELECT 12345678901234567890.10 AS price, 9007199254740993 AS id, DATE '2024-03-15' AS day,
             TIMESTAMP '2024-03-15 14:05:09.123456' AS local, TIMESTAMPTZ '2024-03-15 14:05+02' AS instant,
             '{"a": [1, null]}'::jsonb AS doc, ARRAY[1.5, NULL] AS prices, '\\x00ff'::bytea AS raw,
             INTERVAL '1 year 2 days -03:00:04.5' AS span, 'infinity'::date AS never, 1 AS twin, 2 AS twin"""

    stored = await run("Query", sql=sql, fetchType="STORE", timeZoneId="Asia/Tokyo")

    assert stored.rows() == [
        {
            "price": Decimal("12345678901234567890.10"),
            "id": 9007199254740993,
            "day": date(2024, 3, 15),
            "local": datetime(2024, 3, 15, 14, 5, 9, 123456),
            "instant": datetime(2024, 3, 15, 12, 5, tzinfo=UTC),
            "doc": {"a": [1, None]},
            "prices": [Decimal("1.5"), None],
            "raw": b"\x00\xff",
            "span": "P1Y0M2DT-3H0M-4.5S",
            "never": "infinity",
            "twin_1": 1,
            "twin": 2,
        }
    ]
    assert "2024-03-15T21:05:00.000+09:00" in stored.text()


async def test_rarer_types_come_as_jdbc_gives_them_whatever_the_date_style(run, postgres):
    postgres.query("CREATE EXTENSION hstore; CREATE TYPE mood AS ENUM ('up', 'down')")
    sql = """SELECT 'a=>1, b=>NULL'::hstore AS pairs, '{up,down}'::mood[] AS moods, (-1234.5)::money AS owed,
             pg_sleep(0) AS nothing, TIMETZ '10:00+02' AS at, TIME '24:00' AS late,
             TIMESTAMPTZ '2024-03-15 14:05+02' AS instant"""
    url = login(postgres)["url"] + "?options=-c%20DateStyle=German%20-c%20lc_monetary=C"

    assert (await run("Query", url=url, sql=sql, fetchType="STORE", timeZoneId="Asia/Tokyo")).rows() == [
        {
            "pairs": {"a": "1", "b": None},
            "moods": ["up", "down"],
            "owed": Decimal("-1234.50"),
            "nothing": None,
            "at": time(17),
            "late": "24:00:00",
            "instant": datetime(2024, 3, 15, 12, 5, tzinfo=UTC),
        }
    ]


async def test_a_query_with_no_rows_still_gives_its_file_and_size(run):
    stored = await run("Query", sql="SELECT 1 WHERE false", fetchType="STORE")

    assert (stored.outputs["size"], stored.rows()) == (0, [])


@pytest.mark.parametrize("name", ["Query", "Queries"])
async def test_parameters_are_bound_and_take_the_type_that_each_place_needs(run, postgres, name):
    postgres.query("CREATE TABLE t (n int, note text)")
    hostile = "'); DROP TABLE t; -- :n 100%"

    done = await run(
        name,
        sql="INSERT INTO t SELECT :n, concat(:note, ':n', '1'::text) /* :gone */ WHERE :n IS NOT NULL AND :n > 1",
        parameters={"n": "{{ 3 + 4 }}", "note": hostile},
    )

    assert done.error is None
    assert postgres.query("SELECT * FROM t") == [(7, hostile + ":n1")]


async def test_queries_gives_an_output_for_each_result_set(run):
    sql = "CREATE TABLE t (n int); INSERT INTO t VALUES (1) RETURNING n; DO $$ BEGIN PERFORM 1; END $$; SELECT ';' s"

    done = await run("Queries", sql=sql, fetchType="FETCH")

    assert done.outputs == {"outputs": [{"rows": [{"n": 1}], "size": 1}, {"rows": [{"s": ";"}], "size": 1}]}


@pytest.mark.parametrize(("transaction", "left"), [(True, []), (False, [(1,)])])
async def test_a_failure_names_its_line_and_undoes_the_transaction(run, postgres, transaction, left):
    postgres.query("CREATE TABLE t (n int)")

    failed = await run("Queries", sql="INSERT INTO t VALUES (1);\nSELECT n,\n  nope FROM t", transaction=transaction)

    assert failed.error.endswith(f'/{postgres.database}: line 3 of sql: column "nope" does not exist')
    assert postgres.query("SELECT * FROM t") == left


async def test_query_refuses_a_second_statement_before_it_runs_the_first(run, postgres):
    failed = await run("Query", sql="CREATE TABLE t (n int);\nSELECT 1")

    assert "another starts on its line 2; use the Queries task" in failed.error
    assert postgres.query("SELECT to_regclass('t')") == [(None,)]


async def test_a_query_and_its_after_sql_stand_or_fall_together(run, postgres):
    postgres.query("CREATE TABLE t AS SELECT 1 n")

    failed = await run("Query", sql="DELETE FROM t RETURNING n", afterSQL="SELECT 1 / 0", fetchType="FETCH")
    done = await run("Query", sql="SELECT n FROM t", afterSQL="UPDATE t SET n = 2", fetchType="FETCH_ONE")

    assert "line 1 of afterSQL: division by zero" in failed.error
    assert (done.outputs["row"], postgres.query("SELECT n FROM t")) == ({"n": 1}, [(2,)])


async def test_fetching_more_than_outputs_hold_stops_early(run, monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_BYTES", limits.MIB)

    failed = await run("Query", sql="SELECT repeat('x', 1000), generate_series(1, 1000000000)", fetchType="FETCH")

    assert failed.error.endswith("use fetchType: STORE")


async def test_a_timeout_cancels_the_statement_on_the_server(run, postgres):
    postgres.query("CREATE TABLE t (n int)")

    failed = await run("Queries", sql="LOCK t; INSERT INTO t VALUES (1); SELECT pg_sleep(600)", timeout="PT0.5S")

    assert "timed out" in failed.error
    assert postgres.query("SELECT * FROM t") == []  # this would wait for the lock if the statement still ran


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda db: {"password": "wrong-s3cret"}, 'password authentication failed for user "test"'),
        (lambda db: {"url": f"{db.url}x?password={db.password}"}, "does not exist"),
        (lambda db: {"url": db._replace(port=free_port()).url + "?password=s3cret"}, "Connection refused"),
        (lambda db: {"url": db.dsn}, 'the url must start with "jdbc:postgresql:"'),
        (lambda db: {"url": f"jdbc:{db.dsn}"}, "set username and password instead"),
        (lambda db: {"ssl": True}, "server does not support SSL"),
    ],
)
async def test_a_failed_connection_gives_its_cause_and_no_credential(run, postgres, change, cause):
    failed = await run("Query", sql="SELECT 1", **change(postgres))

    assert cause in failed.error
    assert "s3cret" not in failed.error + str(failed.warnings)


async def test_the_url_can_carry_the_login_and_the_schema(workspace, postgres):
    postgres.query("CREATE SCHEMA sales")
    url = f"{postgres.url}?user=test&password={postgres.password}&currentSchema=sales&tcpNoDelay=true"

    done = await outcome_of(workspace, "jdbc.postgresql.Query", url=url, sql="SELECT current_schema s", fetchOne=True)

    assert done.outputs["row"] == {"s": "sales"}
    assert done.warnings == ["these options of the url have no effect in flowdeck: tcpnodelay"]


async def test_a_csv_file_goes_in_and_comes_out_again(run, workspace, postgres):
    postgres.query('CREATE TABLE trips (VendorID text, "unit price" numeric, note text)')
    source = workspace.put("\ufeff1;2.50;'a;b'\r\n2;NA;''\r\n")
    layout = {"format": "CSV", "delimiter": ";", "quote": "'", "nullString": "NA"}

    loaded = await run(
        "CopyIn", from_=source, table="public.trips", columns=["VendorID", "unit price", "note"], **layout
    )
    dumped = await run("CopyOut", sql="SELECT * FROM trips; -- all", format="CSV", header=True, forceQuote=["note"])

    assert (loaded.outputs, dumped.outputs["rowCount"]) == ({"rowCount": 2}, 2)
    assert dumped.text() == 'vendorid,unit price,note\n1,2.50,"a;b"\n2,,""\n'


async def test_a_bad_line_leaves_the_table_as_it_was(run, workspace, postgres):
    postgres.query("CREATE TABLE t (n int)")

    failed = await run("CopyIn", from_=workspace.put("1\n" * 100_000 + "x\n" + "2\n" * 500_000), table="t")

    assert 'invalid input syntax for type integer: "x"; COPY t, line 100001' in failed.error
    assert postgres.query("SELECT count(*) FROM t") == [(0,)]


async def test_a_table_name_is_never_sql(run, workspace, postgres):
    postgres.query("CREATE TABLE t (n int)")

    failed = await run("CopyOut", table="t TO STDOUT; DROP TABLE t; --")

    assert "does not exist" in failed.error


async def test_batch_matches_fields_to_a_table_by_name(run, workspace, postgres):
    postgres.query("CREATE TABLE t (id serial, name text, n int, tags text[], doc jsonb)")
    rows = [{"n": "1", "Name": "a", "tags": ["x"], "doc": [1]}, {"doc": {"k": None}, "n": 2, "spare": 0}, {"n": 3}]

    done = await run("Batch", from_=put_rows(workspace, rows), table="t", chunk=2)

    assert done.outputs == {"rowCount": 3, "updatedCount": 3}
    assert done.warnings == ["t has no column for these fields: spare"]
    assert postgres.query("SELECT * FROM t") == [
        (1, "a", 1, ["x"], [1]),
        (2, None, 2, None, {"k": None}),
        (3, None, 3, None, None),
    ]


async def test_batch_loads_all_of_its_rows_or_none(run, workspace, postgres):
    postgres.query("CREATE TABLE t (n int PRIMARY KEY, note text)")
    source = put_rows(workspace, [[1], [2], [3], [1]])

    failed = await run("Batch", from_=source, sql="INSERT INTO t VALUES (?, 'why?');", chunk=2)

    assert "Key (n)=(1) already exists" in failed.error
    assert postgres.query("SELECT * FROM t") == []


async def test_batch_refuses_rows_that_would_load_as_nothing_but_nulls(run, workspace, postgres):
    postgres.query("CREATE TABLE t (n int)")

    failed = await run("Batch", from_=put_rows(workspace, [{"number": 1}]), table="t", columns=["n"])

    assert failed.error == "no row has any of the fields n; they have number"


async def test_redshift_runs_a_script_over_the_same_protocol(workspace, postgres):
    properties = login(postgres) | {"url": postgres.url.replace("postgresql", "redshift") + "?ssl=false"}
    sql = "CREATE TABLE t (n int); INSERT INTO t VALUES (:n); SELECT n FROM t"

    done = await outcome_of(workspace, "jdbc.redshift.Query", sql=sql, parameters={"n": "4"}, fetch=True, **properties)

    assert done.outputs["rows"] == [{"n": 4}]
