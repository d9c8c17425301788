from decimal import Decimal

import pytest

from tests.support.data import login, outcome_of


@pytest.fixture
def run(workspace, snowflake):
    return lambda name, **properties: outcome_of(workspace, f"jdbc.snowflake.{name}", **login(snowflake) | properties)


async def test_a_script_binds_its_parameters_and_leaves_paths_alone(run):
    sql = """CREATE TABLE t (price NUMBER(5,2), doc VARIANT); // a comment; :no
             INSERT INTO t SELECT :price, PARSE_JSON('{"price": [1]}');
             SELECT price, doc:price AS inner_price FROM t"""

    done = await run("Queries", sql=sql, parameters={"price": "1.50"}, fetchType="STORE", queryTag="nightly")

    (output,) = done.outputs["outputs"]
    assert done.rows(output["uri"]) == [{"PRICE": Decimal("1.50"), "INNER_PRICE": [1]}]


async def test_a_failure_is_placed_and_rolled_back(run):
    await run("Query", sql="CREATE TABLE t (n INT)")

    failed = await run("Queries", sql="INSERT INTO t VALUES (1);\nSELECT * FROM nope")

    assert failed.error.startswith("Snowflake at 127.0.0.1:") and "line 2 of sql" in failed.error
    assert (await run("Query", sql="SELECT * FROM t", fetchType="FETCH")).outputs == {"rows": [], "size": 0}


@pytest.mark.parametrize(("compress", "name"), [(True, "raw/n.csv.gz"), (False, "raw/n.csv")])
async def test_an_uploaded_file_can_be_loaded_from_its_stage(run, workspace, compress, name):
    await run("Queries", sql="CREATE STAGE inbox; CREATE TABLE t (n INT)", transaction=False)

    source = workspace.put("1\n2\n")
    done = await run("Upload", from_=source, stageName="@inbox", prefix="raw/", fileName="n.csv", compress=compress)
    await run("Query", sql=f"COPY INTO t FROM @inbox/{name}")

    assert done.outputs == {"uri": name}
    assert (await run("Query", sql="SELECT n FROM t", fetchType="FETCH")).outputs["rows"] == [{"N": 1}, {"N": 2}]


async def test_a_stage_name_is_never_sql(run, workspace):
    failed = await run("Upload", from_=workspace.put("1"), stageName="@s; DROP TABLE t", prefix="", fileName="n")

    assert "is not the name of a stage" in failed.error
