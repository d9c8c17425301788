"""The flows for Google Cloud, in the articles' and in the Zoomcamp's version."""

import pytest

from engine.execution.launch import Refusal
from tests.services.gcp import GcsBucket
from tests.services.harness import find_program
from tests.support.shared_flows import set_secrets
from tests.support.taxi import RELEASES, TOTALS, publish_trips, trips

KEY = "the emulators ask for no credentials"
SERIES = {
    "gcp-etl": ("kestra-156156", "kestra-156156-zoomcamp-demo"),
    "zoomcamp": ("kestra-sandbox", "your-name-kestra"),
}


def keys_of(workspace, namespace):
    return {each.key: each.value for each in workspace.store.kv.entries(namespace)}


def set_key(workspace, namespace, key, value):
    assert workspace.cli("kv", "set", namespace, key, value).returncode == 0


def filling_the_external_table(taxi):
    """The emulator makes an external table an ordinary empty one, so the flow's copy loads it as its next step."""
    step = f"      - id: bq_{taxi}_table_tmp\n"
    return {
        step: """      - id: fill
        type: io.kestra.plugin.gcp.bigquery.LoadFromGcs
        from: ["{{render(vars.gcs_file)}}"]
        destinationTable: "{{render(vars.table)}}_ext"
        csvOptions: {skipLeadingRows: 1}
"""
        + step
    }


async def test_the_setup_fails_on_the_key_that_the_article_forgets_and_passes_with_it(
    workspace, tutorial, gcs, bigquery
):
    set_secrets(workspace, GCP_CREDS=KEY)
    await tutorial("gcp-etl/01_gcp_kv")
    assert keys_of(workspace, "examplepipeline") == {
        "GCP_PROJECT_ID": "kestra-sandbox",
        "GCP_LOCATION": "europe-west2",
        "GCP_BUCKET_NAME": "your-name-kestra",
    }

    without = await tutorial("gcp-etl/02_gcp_setup", expect="FAILED")
    assert without.outputs_of("create_gcs_bucket")["bucket"]["name"] == gcs.get_bucket("your-name-kestra").name
    assert "GCP_DATASET" in without.task_run("create_bq_dataset").error

    set_key(workspace, "examplepipeline", "GCP_DATASET", "example")
    for _ in range(2):
        await tutorial("gcp-etl/02_gcp_setup")
    assert bigquery.client.get_dataset("kestra-sandbox.example").location == "europe-west2"


async def test_the_import_uploads_the_month_of_its_trigger(workspace, tutorial, http_server, gcs, stored_files):
    find_program("wget")
    flow, local = "gcp-etl/03_gcp_taxi_data_import", {RELEASES: http_server.url}
    bucket, name = GcsBucket(gcs, "your-name-kestra"), publish_trips(http_server, "yellow", "2021-01")
    set_secrets(workspace, GCP_SERVICE_ACCOUNT=KEY)
    await tutorial("gcp-etl/01_gcp_kv")

    execution = await tutorial(flow, local, date="2021-01-01T10:00:00Z")
    by_hand = await tutorial(flow, local, expect="FAILED")

    assert execution.labels.items() >= {"file": name, "taxi": "yellow"}.items()
    assert bucket.contents()[name] == trips("yellow", "2021-01")
    assert stored_files() == []
    assert "trigger" in by_hand.task_run("set_label").error
    assert "backfill" in by_hand.task_run("set_label").error


@pytest.fixture(params=SERIES)
async def series(request, workspace, tutorial, gcs, bigquery):
    """The folder of a series whose keys are set, and whose bucket and dataset are made."""
    find_program("wget")
    folder = request.param
    await tutorial(f"{folder}/06_gcp_kv")
    assert len(keys := keys_of(workspace, "zoomcamp")) == 4
    assert (keys["GCP_PROJECT_ID"], keys["GCP_BUCKET_NAME"], keys["GCP_DATASET"]) == (*SERIES[folder], "zoomcamp")
    if folder == "gcp-etl":
        set_key(workspace, "zoomcamp", "GCP_CREDS", KEY)
    else:
        set_secrets(workspace, GCP_CREDS=KEY)
    for _ in range(2):
        await tutorial(f"{folder}/07_gcp_setup")
    assert gcs.lookup_bucket(SERIES[folder][1])
    return folder


def merged(bigquery, series, taxi, name):
    table = f"`{SERIES[series][0]}.zoomcamp.{taxi}_tripdata`"
    return [
        float(total)
        for (total,) in bigquery.query(f"SELECT total_amount FROM {table} WHERE filename = '{name}' ORDER BY 1")
    ]


async def test_taxi_trips_are_uploaded_and_merged_once(tutorial, http_server, gcs, bigquery, series):
    taxi = "yellow" if series == "gcp-etl" else "green"
    name, local = publish_trips(http_server, taxi, "2019-01"), {RELEASES: http_server.url}
    for _ in range(2):
        await tutorial(f"{series}/08_gcp_taxi", local | filling_the_external_table(taxi))

    assert GcsBucket(gcs, SERIES[series][1]).contents()[name] == trips(taxi, "2019-01")
    assert merged(bigquery, series, taxi, name) == [*TOTALS]


async def test_scheduled_taxi_trips_are_those_of_the_triggers_month(tutorial, http_server, bigquery, series):
    flow, name = f"{series}/09_gcp_taxi_scheduled", publish_trips(http_server, "yellow", "2020-03")
    local = {RELEASES: http_server.url} | filling_the_external_table("yellow")
    await tutorial(flow, local, trigger="yellow_schedule", date="2020-03-01T10:00:00Z")
    by_hand = await tutorial(flow, local, expect="FAILED")

    assert merged(bigquery, series, "yellow", name) == [*TOTALS]
    assert "trigger" in by_hand.task_run("extract" if series == "gcp-etl" else "set_label").error


@pytest.mark.parametrize("series", ["gcp-etl"], indirect=True)
async def test_green_trips_are_only_uploaded_in_the_articles_flow(tutorial, http_server, gcs, series):
    name = publish_trips(http_server, "green", "2019-01")
    execution = await tutorial("gcp-etl/08_gcp_taxi", {RELEASES: http_server.url}, inputs={"taxi": "green"})

    assert GcsBucket(gcs, SERIES[series][1]).contents()[name] == trips("green", "2019-01")
    assert [each.task_id for each in execution.task_runs] == ["extract", "upload_to_gcs", "if_yellow_taxi"]


@pytest.mark.parametrize("series", ["zoomcamp"], indirect=True)
async def test_another_year_is_accepted_but_no_thirteenth_month(tutorial, http_server, bigquery, series):
    name = publish_trips(http_server, "green", "2021-01")
    local = {RELEASES: http_server.url} | filling_the_external_table("green")
    await tutorial("zoomcamp/08_gcp_taxi", local, inputs={"year": "2021"})

    assert merged(bigquery, series, "green", name) == [*TOTALS]
    with pytest.raises(Refusal, match="month"):
        await tutorial("zoomcamp/08_gcp_taxi", local, inputs={"month": "13"})
