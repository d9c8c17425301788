"""ClickHouse: one server for the session, and an empty database for each test."""

from typing import NamedTuple
from uuid import uuid4

import httpx
import pytest

from tests.services.harness import HOST, find_program, free_port, running, service_folder

CONFIG = """<yandex>
  <listen_host>{host}</listen_host> <http_port>{port}</http_port> <path>{folder}/</path> <timezone>UTC</timezone>
  <logger><console>1</console><level>warning</level></logger> <mark_cache_size>16777216</mark_cache_size>
  <profiles><default/></profiles> <quotas><default/></quotas>
  <users><{username}>
    <password>{password}</password> <networks><ip>{host}</ip></networks>
    <profile>default</profile> <quota>default</quota>
  </{username}></users>
</yandex>"""


class ClickHouse(NamedTuple):
    """How to reach one database."""

    port: int
    database: str = "default"
    host: str = HOST
    username: str = "test"
    password: str = "click-s3cret"

    @property
    def url(self):
        return f"jdbc:clickhouse://{self.host}:{self.port}/{self.database}"

    def query(self, sql):
        """The answer, as tab-separated text."""
        address = f"http://{self.host}:{self.port}/?database={self.database}"
        return httpx.post(address, content=sql, auth=(self.username, self.password)).raise_for_status().text


@pytest.fixture(scope="session")
def clickhouse_server():
    program, server = find_program("clickhouse-server"), ClickHouse(free_port())
    with service_folder("clickhouse") as folder:
        (folder / "config.xml").write_text(CONFIG.format(folder=folder, **server._asdict()))
        with running([program, f"--config-file={folder}/config.xml"], folder, ready=server.port):
            yield server


@pytest.fixture
def clickhouse(clickhouse_server):
    """An empty database."""
    database = f"test_{uuid4().hex}"
    clickhouse_server.query(f"CREATE DATABASE {database}")
    return clickhouse_server._replace(database=database)
