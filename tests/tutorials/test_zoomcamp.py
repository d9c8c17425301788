"""The Data Engineering Zoomcamp's flows that need no cloud."""

import asyncio
import json
from hashlib import md5
from importlib.metadata import distribution
from zipfile import ZipFile

import pytest

from engine.execution.clock import Clock
from engine.execution.engine import Engine
from engine.execution.launch import Launch
from tests.services.harness import find_module, find_program
from tests.support.flows import HastyClock
from tests.support.programs import offer_packages
from tests.support.shared_flows import shared_flow
from tests.support.tasks import stored_rows
from tests.support.taxi import RELEASES, TOTALS, publish_trips


async def test_hello_world_logs_three_errors_around_a_sleep(tutorial):
    execution = await tutorial("zoomcamp/01_hello_world", clock=(clock := HastyClock()))

    assert clock.waits == [15]
    assert execution.log(level="ERROR") == [
        "Hello, Will!",
        "This is an output: I was generated during this workflow.",
        "Goodbye, Will!",
    ]


async def test_a_third_hello_world_fails_while_two_are_running(workspace):
    class HeldClock(Clock):
        async def sleep_until(self, due):
            await released.wait()

    released, document = asyncio.Event(), workspace.document(shared_flow("tutorials/zoomcamp/01_hello_world"))
    async with Engine(workspace, HeldClock()) as engine:
        runs = [await engine.start(document, Launch()) for _ in range(3)]
        await runs[2].wait()
        released.set()

    assert [run.execution.state for run in runs] == ["SUCCESS", "SUCCESS", "FAILED"]


def pack(name, folder):
    """A wheel of a package that is installed here, for a script's environment to be built from."""
    installed = distribution(name)
    with ZipFile(folder / f"{name}-{installed.version}-py3-none-any.whl", "w") as wheel:
        for file in installed.files:
            if file.parts[0] != ".." and file.suffix not in (".pyc", ".so"):
                wheel.write(file.locate(), file)


async def test_a_script_with_dependencies_reports_the_downloads(workspace, tutorial, http_server, docker):
    wheels = offer_packages(workspace, ("jsonconversion", "9.0"))  # the real one brings numpy, and is not imported
    for name in (
        "kestra",
        "amazon_ion",
        "python_dateutil",
        "tzdata",
        "requests",
        "urllib3",
        "idna",
        "certifi",
        "charset_normalizer",
    ):
        pack(name, wheels)
    http_server.reply("/v2/repositories/kestra/kestra/", json={"pull_count": 1234567})
    runner = "type: io.kestra.plugin.scripts.runner.docker.Docker"
    addresses = {"https://hub.docker.com": http_server.url, runner: f"{runner}\n      networkMode: host"}

    execution = await tutorial("zoomcamp/02_python", addresses)

    assert execution.outputs_of("collect_stats")["vars"] == {"downloads": 1234567}


async def test_products_are_filtered_in_docker_and_averaged_in_duckdb(workspace, tutorial, http_server, docker):
    find_module("duckdb")
    products = [{"brand": "A", "price": 1}, {"brand": "B", "price": 5}, {"brand": "A", "price": 2}]
    address = http_server.reply("/products", json={"products": [each | {"title": "x"} for each in products]})

    execution = await tutorial("zoomcamp/03_getting_started_data_pipeline", {"https://dummyjson.com/products": address})

    filtered = workspace.path_of(execution.outputs_of("transform")["outputFiles"]["products.json"])
    assert json.loads(filtered.read_text()) == products
    assert stored_rows(workspace, execution.outputs_of("query")["outputs"][-1]["uri"]) == [
        {"brand": "B", "avg_price": 5},
        {"brand": "A", "avg_price": 1.5},
    ]


@pytest.fixture
def local(http_server, postgres):
    find_program("wget")
    return {
        RELEASES: http_server.url,
        "jdbc:postgresql://pgdatabase:5432/ny_taxi": postgres.url,
        "username: root": f"username: {postgres.username}",
        "password: root": f"password: {postgres.password}",
    }


async def test_taxi_trips_are_merged_into_postgres_once(tutorial, http_server, postgres, local, stored_files):
    name = publish_trips(http_server, "yellow", "2019-01")
    for _ in range(2):
        execution = await tutorial("zoomcamp/04_postgres_taxi", local)

    rows = postgres.query("SELECT filename, total_amount, unique_row_id FROM public.yellow_tripdata ORDER BY 2")
    assert [row[:2] for row in rows] == [(name, total) for total in TOTALS]
    assert rows[0][2] == md5(b"12019-01-01 09:00:002019-01-01 09:30:001111").hexdigest()
    assert not [task_id for task_id in execution.states() if "green_" in task_id.replace("if_green_", "")]
    assert stored_files() == []


async def test_scheduled_taxi_trips_are_those_of_the_triggers_month(tutorial, http_server, postgres, local):
    flow, name = "zoomcamp/05_postgres_taxi_scheduled", publish_trips(http_server, "green", "2020-03")
    await tutorial(flow, local, trigger="green_schedule", date="2020-03-01T09:00:00Z")
    by_hand = await tutorial(flow, local, expect="FAILED")

    assert postgres.query("SELECT filename, total_amount FROM green_tripdata ORDER BY 2") == [(name, n) for n in TOTALS]
    assert "trigger" in by_hand.task_run("set_label").error
