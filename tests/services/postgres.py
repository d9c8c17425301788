"""PostgreSQL: one server for the session, and an empty database for each test."""

import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import pytest

from tests.services.harness import HOST, find_program, free_port, prepare, running, service_folder


class Postgres(NamedTuple):
    """How to reach one database. The user is a superuser."""

    port: int
    database: str = "postgres"
    host: str = HOST
    username: str = "test"
    password: str = "pg-s3cret"

    @property
    def url(self):
        """The address as a flow gives it."""
        return f"jdbc:postgresql://{self.host}:{self.port}/{self.database}"

    @property
    def dsn(self):
        """The address as psycopg and psql take it."""
        return f"postgresql://{self.username}:{self.password}@{self.host}:{self.port}/{self.database}"

    def query(self, sql, parameters=None):
        """Run and commit `sql`; return its rows as tuples, if it has any."""
        import psycopg

        with psycopg.connect(self.dsn, autocommit=True) as connection:
            cursor = connection.execute(sql, parameters)
            return cursor.fetchall() if cursor.description else None


def postgres_program(name):
    return find_program(name, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))


@contextmanager
def postgres_running(*settings):
    """A server of its own, with each `name=value` of `settings` set."""
    initdb, postgres, is_ready = map(postgres_program, ("initdb", "postgres", "pg_isready"))
    server = Postgres(free_port())
    with service_folder("pg", user="nobody") as folder:
        (folder / "password").write_text(server.password)
        (folder / "password").chmod(0o644)
        login = ["-U", server.username, "--pwfile=password", "-A", "scram-sha-256"]
        prepare([initdb, "-D", "data", *login, "-E", "UTF8", "--locale=C", "--no-sync"], folder, user="nobody")
        address = ["-h", HOST, "-p", str(server.port)]
        options = [f"--{setting}" for setting in ("fsync=off", "timezone=UTC", *settings)]
        with running(
            [postgres, "-D", "data", *address, "-k", folder, *options],
            folder,
            user="nobody",
            ready=lambda: subprocess.run([is_ready, "-q", *address]).returncode == 0,
            stop=signal.SIGQUIT,  # at once, but it still ends its backends and frees its shared memory
        ):
            yield server


@pytest.fixture(scope="session")
def postgres_server():
    with postgres_running() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """An empty database."""
    database = f"test_{uuid4().hex}"
    postgres_server.query(f"CREATE DATABASE {database}")
    yield postgres_server._replace(database=database)
    postgres_server.query(f"DROP DATABASE {database} WITH (FORCE)")
