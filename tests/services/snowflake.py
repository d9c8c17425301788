"""fakesnow, an emulator of Snowflake's HTTP protocol over DuckDB, which Snowflake's own connector then speaks to."""

from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import pytest

from tests.services.harness import HOST, TOOLS, find_module, find_program, free_port, running, service_folder

# Adds what Snowflake's answers to a login and a PUT hold, the emulator leaves out, and the connector requires.
SERVE = """
import sys, uvicorn, fakesnow.server as server

class Response(server.JSONResponse):
    def render(self, content):
        data = content.get("data") or {}
        if "token" in data:
            data |= {"masterToken": "master", "sessionId": 1}
        if "stageInfo" in data:
            data["stageInfo"]["region"] = "local"
            data["overwrite"] = True
        return super().render(content)

server.JSONResponse = Response
uvicorn.run(server.app, host=sys.argv[1], port=int(sys.argv[2]))
"""


class Snowflake(NamedTuple):
    """How to reach one database. Any password passes."""

    port: int
    database: str
    username: str = "test"
    password: str = "snow-s3cret"

    @property
    def url(self):
        return f"jdbc:snowflake://{HOST}:{self.port}/?ssl=off&account=test&db={self.database}&schema=public"


@pytest.fixture(scope="session")
def snowflake_port():
    find_module("snowflake.connector")
    emulator = find_program("fakesnow", TOOLS / "snowflake/bin")
    port = free_port()
    command = [Path(emulator).with_name("python"), "-c", SERVE, HOST, port]
    with service_folder("snowflake") as folder, running(command, folder, ready=port, env={"TMPDIR": folder}):
        yield port


@pytest.fixture
def snowflake(snowflake_port):
    """An empty database, which the emulator makes at the first login."""
    return Snowflake(snowflake_port, f"test_{uuid4().hex}")
