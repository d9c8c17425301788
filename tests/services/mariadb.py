"""MariaDB, which also stands in for MySQL: one server for the session, and an empty database for each test."""

import os
from typing import NamedTuple
from uuid import uuid4

import pytest

from tests.services.harness import HOST, find_module, find_program, free_port, prepare, running, service_folder


class MariaDB(NamedTuple):
    """How to reach one database. The user may do anything."""

    port: int
    database: str = "mysql"
    host: str = HOST
    username: str = "test"
    password: str = "my-s3cret"

    @property
    def url(self):
        """The address as a flow gives it."""
        return f"jdbc:mysql://{self.host}:{self.port}/{self.database}"

    def query(self, sql, parameters=None):
        """Run and commit `sql`; return its rows as tuples."""
        login = {"user": self.username, "password": self.password, "database": self.database}
        with find_module("pymysql").connect(host=self.host, port=self.port, autocommit=True, **login) as connection:
            cursor = connection.cursor()
            cursor.execute(sql, parameters)
            return list(cursor.fetchall())


@pytest.fixture(scope="session")
def mariadb_server():
    install, mariadbd = find_program("mariadb-install-db"), find_program("mariadbd")
    server = MariaDB(free_port())
    with service_folder("mariadb") as folder:
        options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        options += ["--user=root"] if os.geteuid() == 0 else []
        prepare([install, *options, "--skip-test-db"], folder)
        # The server reads this file one statement a line.
        (folder / "init.sql").write_text(
            f"CREATE USER {server.username}@'{HOST}' IDENTIFIED BY '{server.password}';\n"
            f"GRANT ALL ON *.* TO {server.username}@'{HOST}';\n"
        )
        options += [f"--socket={folder}/socket", f"--bind-address={HOST}", f"--port={server.port}"]
        options += ["--skip-name-resolve", "--character-set-server=utf8mb4", f"--init-file={folder}/init.sql"]
        with running([mariadbd, *options], folder, ready=server.port):
            yield server


@pytest.fixture
def mariadb(mariadb_server):
    """An empty database."""
    database = f"test_{uuid4().hex}"
    mariadb_server.query(f"CREATE DATABASE {database}")
    return mariadb_server._replace(database=database)
