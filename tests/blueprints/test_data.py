"""Kestra's blueprints for databases and file formats, changed only in their addresses and credentials."""

import io
import zipfile
from datetime import UTC, datetime

from engine.formats import ion
from tests.services.harness import find_module
from tests.support.data import login, outcome_of
from tests.support.shared_flows import set_secrets

DATASETS = "https://huggingface.co/datasets/kestra/datasets"
ORDERS = (
    "order_id,name,email,product_id,price,quantity,total\n1,Zoë,z@example.org,20,1.5,2,3\n2,Al,a@example.org,9,4,1,4\n"
)


def file_of(workspace, execution, task_id):
    return workspace.path_of(execution.outputs_of(task_id)["uri"])


def sheets_of(path):
    return {sheet.title: list(sheet.values) for sheet in find_module("openpyxl").load_workbook(path)}


async def test_business_automation(run, workspace):
    find_module("openpyxl")

    execution = await run("business-automation")

    assert file_of(workspace, execution, "to_csv").read_text().splitlines()[1].startswith("1,Worker Groups,")
    assert len(sheets_of(file_of(workspace, execution, "to_excel"))["Sheet"]) == 6


async def test_load_multiple_csv_files_into_excel(run, workspace, http_server):
    find_module("openpyxl")
    http_server.reply("/raw/main/csv/products.csv", "name\nsoap\n")
    http_server.reply("/raw/main/csv/fruit.csv", "name,price\nfig,2\n")

    execution = await run("load-multiple-csv-files-into-excel", {DATASETS: http_server.url})

    assert sheets_of(file_of(workspace, execution, "write_to_excel")) == {
        "Sheet_1": [("name",), ("soap",)],
        "Sheet_2": [("name", "price"), ("fig", "2")],
    }


async def test_file_processing(run, workspace, http_server):
    fastavro = find_module("fastavro")
    header = "ride_id,rideable_type,started_at,ended_at,start_station_name,start_station_id,end_station_name,"
    header += "end_station_id,start_lat,start_lng,end_lat,end_lng,member_casual"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        ride = "A1,bike,2024-03-01 08:00:00,2024-03-01 08:10:00,,,Pier,7,41.9,-87.6,,,member"
        archive.writestr("202403-divvy-tripdata.csv", f"{header}\n{ride}\n")
    http_server.reply("/202403-divvy-tripdata.zip", content.getvalue())

    execution = await run("file-processing", {"https://divvy-tripdata.s3.amazonaws.com": http_server.url})

    (row,) = fastavro.reader(io.BytesIO(file_of(workspace, execution, "to_parquet").read_bytes()))
    assert (row["start_lat"], row["end_lat"], row["start_station_name"]) == (41.9, None, "")
    assert row["started_at"] == datetime(2024, 3, 1, 8).astimezone(UTC)


async def test_duckdb_query(run, workspace, http_server):
    find_module("duckdb")
    http_server.reply("/raw/main/csv/salaries.csv", "job_title,salary\n" + "Cook,10\nCook,15\n" * 6 + "Chef,99\n")

    execution = await run("duckdb-query", {DATASETS: http_server.url})

    assert file_of(workspace, execution, "result").read_text() == "job_title,avg_salary\nCook,12.5\n"


async def test_caching(run, workspace, http_server):
    find_module("duckdb")
    folder = "/resolve/main/csv/cache_demo"
    http_server.reply(f"{folder}/products.csv", "product_id,product_name,category,cost_price,supplier_id\n1,a,b,2,3\n")
    sales = "transaction_id,timestamp,product_id,quantity,sale_price\n7,2024-03-15 09:00:00,1,3,5\n"
    http_server.reply(f"{folder}/transactions.csv", sales)

    await run("caching", {DATASETS: http_server.url})
    again = await run("caching", {DATASETS: http_server.url})

    assert [row["profit"] for row in ion.read_rows(file_of(workspace, again, "duckdb"))] == [9]
    assert len(http_server.asked(f"{folder}/products.csv")) == 1


async def test_extract_load_postgres(run, workspace, http_server, postgres):
    http_server.reply("/raw/main/csv/orders.csv", ORDERS)
    set_secrets(workspace, DB_PASSWORD=postgres.password)
    database = {
        "jdbc:postgresql://host.docker.internal:5432/postgres": postgres.url,
        "username: postgres": "username: test",
    }

    await run("extract-load-postgres", {DATASETS: http_server.url, **database})

    assert postgres.query("SELECT customer_name, total FROM orders") == [("Zoë", 3), ("Al", 4)]


async def test_csv_url_to_postgres(run, workspace, http_server, postgres):
    postgres.query("CREATE TABLE raw_data (name text, age int)")
    set_secrets(
        workspace, POSTGRES_URL=postgres.url, POSTGRES_USER=postgres.username, POSTGRES_PASSWORD=postgres.password
    )
    inputs = {"csv_url": http_server.reply("/people.csv", "name;age\nLee, Ann;\nBo;7\n"), "field_separator": ";"}

    await run("csv-url-to-postgres", inputs=inputs)

    assert postgres.query("SELECT * FROM raw_data") == [("Lee, Ann", None), ("Bo", 7)]


async def test_extract_load_mysql(run, workspace, http_server, mariadb):
    http_server.reply("/raw/main/csv/orders.csv", ORDERS)
    set_secrets(workspace, DB_PASSWORD=mariadb.password)
    database = {"jdbc:mysql://host.docker.internal:3306/stage": mariadb.url, "username: root": "username: test"}

    await run("extract-load-mysql", {DATASETS: http_server.url, **database})

    assert mariadb.query("SELECT customer_name, total FROM new") == [("Zoë", 3), ("Al", 4)]


async def test_snowflake_query(run, workspace, snowflake):
    sample = "CREATE DATABASE snowflake_sample_data; CREATE SCHEMA snowflake_sample_data.tpch_sf1;"
    sample += "CREATE TABLE snowflake_sample_data.tpch_sf1.customer AS SELECT 'Ann' AS c_name"
    await outcome_of(workspace, "jdbc.snowflake.Queries", sql=sample, transaction=False, **login(snowflake))
    set_secrets(workspace, SNOWFLAKE_PASSWORD=snowflake.password)
    database = {"jdbc:snowflake://accountID.snowflakecomputing.com?warehouse=COMPUTE_WH": snowflake.url}

    execution = await run("snowflake-query", database)

    assert execution.outputs_of("query")["row"] == {"C_NAME": "Ann"}
