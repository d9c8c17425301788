from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

import pytest

from engine.plugins.gcp.bigquery import jobs
from tests.services.gcp import PROJECT, GcsBucket
from tests.services.harness import find_module
from tests.services.http_server import Canned
from tests.support.tasks import failure, kill_when, outputs, poll, stored_rows
from tests.support.workspace import eventually

QUERY = "gcp.bigquery.Query"
SCHEMA = {"fields": [{"name": "n", "type": "INT64"}, {"name": "word", "type": "STRING"}]}


async def test_a_dataset_is_created_updated_and_deleted(workspace, bigquery):
    async def run(kind, **properties):
        return await outputs(workspace, f"gcp.bigquery.{kind}", **properties)

    name = f"d{uuid4().hex}"
    made = await run("CreateDataset", name=name, location="EU", description="Of {{ flow.id }}")
    assert made == {"dataset": name, "project": PROJECT, "location": "EU", "description": "Of test"}
    assert await run("CreateDataset", name=name, ifExists="SKIP", friendlyName="no") == made
    assert (await run("CreateDataset", name=name, ifExists="UPDATE", friendlyName="yes"))["friendlyName"] == "yes"
    await run("UpdateDataset", name=name, labels={"a": "b"})
    assert bigquery.client.get_dataset(name).labels == {"a": "b"}
    assert "already exists" in await failure(workspace, "gcp.bigquery.CreateDataset", name=name)
    bigquery.query(f"CREATE TABLE {name}.t (n INT64)")
    await run("DeleteTable", dataset=name, table="t")
    await run("DeleteDataset", name=name)
    assert name not in [each.dataset_id for each in bigquery.client.list_datasets()]


async def test_a_query_gives_typed_rows_in_each_way(workspace, bigquery):
    sql = """SELECT n, NUMERIC '1.234567' AS price, DATE '2024-01-31' AS day, DATETIME '2024-01-31 09:00:00' AS moment,
        STRUCT([1, 2] AS items) AS box FROM UNNEST([1, 2, 3]) AS n ORDER BY n"""
    stored = await outputs(workspace, QUERY, sql=sql, fetchType="STORE", maxResults=2)
    one = await outputs(workspace, QUERY, sql=sql, fetchOne=True)

    row = {"price": Decimal("1.234567"), "day": date(2024, 1, 31), "moment": datetime(2024, 1, 31, 9, tzinfo=UTC)}
    assert stored_rows(workspace, stored["uri"]) == [{"n": n, **row, "box": {"items": [1, 2]}} for n in (1, 2, 3)]
    assert (one["row"]["n"], one["row"]["day"], one["size"]) == (1, "2024-01-31", 3)
    assert (await poll(workspace, "gcp.bigquery.Trigger", sql="SELECT 1 AS n")).variables["rows"] == [{"n": 1}]
    assert await poll(workspace, "gcp.bigquery.Trigger", sql="SELECT n FROM UNNEST([1]) AS n WHERE n > 1") is None


async def test_a_file_is_loaded_queried_into_a_table_extracted_and_loaded_again(workspace, bigquery, gcs):
    dataset, bucket = bigquery.new_dataset(), GcsBucket(gcs)
    csv = {"format": "CSV", "schema": SCHEMA, "csvOptions": {"skipLeadingRows": 1, "fieldDelimiter": ";"}}
    file, address = workspace.put("n;word\n1;a\n2;b\n"), f"gs://{bucket.name}/out.csv"

    loaded = await outputs(workspace, "gcp.bigquery.Load", from_=file, destinationTable=f"{dataset}.a", **csv)
    await outputs(
        workspace, QUERY, sql="SELECT * FROM a WHERE n > 1", defaultDataset=dataset, destinationTable=f"{dataset}.b"
    )
    extract = {"sourceTable": f"{PROJECT}.{dataset}.b", "destinationUris": [address], "fieldDelimiter": ";"}
    await outputs(workspace, "gcp.bigquery.ExtractToGcs", **extract)
    await outputs(workspace, "gcp.bigquery.LoadFromGcs", from_=[address], destinationTable=f"{dataset}.c", **csv)

    assert (loaded["rows"], loaded["destinationTable"]) == (2, f"{PROJECT}.{dataset}.a")
    assert bigquery.query(f"SELECT * FROM {dataset}.c") == [(2, "b")]


async def test_faults_name_the_cause(workspace, bigquery):
    table = f"{bigquery.new_dataset()}.t"
    load = {"destinationTable": table, "schema": SCHEMA}

    assert "absent" in await failure(workspace, QUERY, sql=f"SELECT * FROM {table}_absent")
    assert "is empty" in await failure(workspace, "gcp.bigquery.Load", from_=workspace.put(""), **load)
    assert await outputs(workspace, "gcp.bigquery.Load", from_=workspace.put(""), failedOnEmpty=False, **load) == {
        "rows": 0
    }
    assert (await failure(workspace, "gcp.bigquery.Load", from_=workspace.put("1,a\nx,b\n"), **load)).startswith(
        f"BigQuery table {table}: "
    )


@pytest.fixture
def job_states(workspace, http_server):
    """A list of the statuses of the jobs to come, on a server that only echoes."""
    find_module("google.cloud.bigquery")
    statuses, made = [], []

    def answer(asked):
        if asked.path.endswith("/jobs"):
            made.append(asked.json | {"status": statuses.pop(0)})
        return Canned(json={"job": made[-1]} if asked.path.endswith("/cancel") else made[-1] | {"jobComplete": False})

    workspace.environment["BIGQUERY_EMULATOR_HOST"] = http_server.handle("*", answer)
    return statuses


async def test_a_job_carries_its_settings_and_is_run_again_after_a_passing_fault(
    workspace, http_server, job_states, monkeypatch
):
    monkeypatch.setattr(jobs, "FIRST_RETRY_SECONDS", 0)
    job_states += [
        {"state": "DONE", "errorResult": {"reason": "rateLimitExceeded", "message": "slow down"}},
        {"state": "DONE"},
    ]
    settings = {"location": "EU", "timePartitioningField": "day", "maximumBytesBilled": 9, "labels": {"team": "a"}}
    await outputs(workspace, QUERY, sql="SELECT 1", projectId="p", jobTimeout="PT1M", **settings)

    first, second = (asked.json for asked in http_server.requests if asked.method == "POST")
    assert first["jobReference"]["jobId"] != second["jobReference"]["jobId"]
    assert (second["jobReference"]["location"], second["configuration"]["jobTimeoutMs"]) == ("EU", 60_000)
    assert second["configuration"]["labels"].items() >= {"team": "a", "kestra_flow_id": "test"}.items()
    assert second["configuration"]["query"] == {
        "query": "SELECT 1",
        "useLegacySql": False,
        "priority": "INTERACTIVE",
        "maximumBytesBilled": 9,
        "timePartitioning": {"type": "DAY", "field": "day"},
    }


async def test_a_kill_cancels_the_job(workspace, http_server, job_states):
    job_states.append({"state": "RUNNING"})
    await kill_when(workspace, lambda: http_server.requests, QUERY, sql="SELECT 1")

    assert await eventually(lambda: http_server.requests[-1:] and http_server.requests[-1].path.endswith("/cancel"))


async def test_a_table_is_created_changed_and_described(workspace, bigquery):
    async def run(kind, **properties):
        return await outputs(workspace, f"gcp.bigquery.{kind}", **place | properties)

    place = {"dataset": bigquery.new_dataset(), "table": "t"}
    fields = [{"name": "day", "type": "DATE"}, {"name": "box", "type": "STRUCT", "subFields": SCHEMA["fields"]}]
    layout = {"timePartitioning": {"type": "DAY", "field": "day"}}
    await run(
        "CreateTable",
        tableDefinition={"type": "TABLE", "schema": {"fields": fields}, "standardTableDefinition": layout},
    )
    await run("UpdateTable", expirationDuration="PT48H", description="Kept for two days")
    found, table = await run("TableMetadata"), bigquery.client.get_table(f"{place['dataset']}.t")

    assert (table.time_partitioning.field, round((table.expires - datetime.now(UTC)) / timedelta(days=1))) == ("day", 2)
    assert (found["description"], found["numRows"]) == ("Kept for two days", 0)
    assert [each["type"] for each in found["definition"]["schema"]["fields"][1]["subFields"]] == ["INT64", "STRING"]
    assert not await run("TableMetadata", table="absent", ifNotExists="SKIP")
    assert "there is no" in await failure(workspace, "gcp.bigquery.TableMetadata", **place | {"table": "absent"})


@pytest.mark.parametrize(
    ("definition", "sent"),
    [
        ({"type": "VIEW", "viewDefinition": {"query": "q"}}, {"view": {"query": "q", "useLegacySql": False}}),
        (
            {"type": "MATERIALIZED_VIEW", "materializedViewDefinition": {"query": "q", "refreshInterval": "PT1M"}},
            {"materializedView": {"query": "q", "refreshIntervalMs": 60_000}},
        ),
        (
            {"type": "EXTERNAL", "externalTableDefinition": {"sourceUris": ["gs://b/a"], "formatType": "JSON"}},
            {"externalDataConfiguration": {"sourceUris": ["gs://b/a"], "sourceFormat": "NEWLINE_DELIMITED_JSON"}},
        ),
    ],
)
async def test_views_and_external_tables_are_sent_in_the_apis_form(workspace, http_server, definition, sent):
    find_module("google.cloud.bigquery")
    workspace.environment["BIGQUERY_EMULATOR_HOST"] = http_server.handle("*", lambda asked: Canned(json=asked.json))
    await outputs(workspace, "gcp.bigquery.CreateTable", dataset="d", table="t", tableDefinition=definition)

    assert http_server.requests[0].json.items() >= sent.items()


async def test_a_copy_names_its_tables(workspace, http_server, job_states):
    job_states.append({"state": "DONE"})
    tables = {"sourceTables": ["d.a", "other.d.b"], "destinationTable": "d.c"}
    await outputs(workspace, "gcp.bigquery.Copy", projectId="p", operationType="CLONE", **tables)

    copy = http_server.requests[0].json["configuration"]["copy"]
    assert [each["projectId"] for each in copy["sourceTables"]] == ["p", "other"]
    assert (copy["destinationTable"]["tableId"], copy["operationType"]) == ("c", "CLONE")


@pytest.mark.parametrize("span", ["1-2 3 4:5:6.5", "-0-5 -3 -0:0:10", "0-0 0 0:0:0"])
async def test_an_interval_stays_bigquerys_text(workspace, http_server, span):
    """The emulator has no such type."""
    find_module("google.cloud.bigquery")
    job = {
        "jobReference": {"projectId": "p", "jobId": "j"},
        "status": {"state": "DONE"},
        "configuration": {"query": {}},
    }
    schema = {"fields": [{"name": "span", "type": "INTERVAL"}]}
    answer = job | {"jobComplete": True, "totalRows": "1", "schema": schema, "rows": [{"f": [{"v": span}]}]}
    workspace.environment["BIGQUERY_EMULATOR_HOST"] = http_server.reply("*", json=answer)

    assert (await outputs(workspace, QUERY, sql="SELECT span", fetchType="FETCH"))["rows"] == [{"span": span}]
