"""MongoDB: one server for the session, and an empty collection for each test."""

from uuid import uuid4

import pytest

from tests.services.harness import HOST, find_module, find_program, free_port, running, service_folder


@pytest.fixture(scope="session")
def mongodb_uri():
    find_module("pymongo")
    mongod, port = find_program("mongod"), free_port()
    command = [
        mongod,
        "--dbpath",
        ".",
        "--bind_ip",
        HOST,
        "--port",
        port,
        "--nounixsocket",
        "--wiredTigerCacheSizeGB",
        0.25,
    ]
    with service_folder("mongo") as folder, running(command, folder, ready=port):
        yield f"mongodb://{HOST}:{port}/"


@pytest.fixture
def collection(mongodb_uri):
    with find_module("pymongo").MongoClient(mongodb_uri, tz_aware=True) as client:
        yield client["test"][f"c{uuid4().hex}"]
