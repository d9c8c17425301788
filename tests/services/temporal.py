"""Temporal's development server."""

import subprocess
from contextlib import contextmanager

import pytest

from tests.services.harness import HOST, find_module, find_program, free_port, running, service_folder


@contextmanager
def temporal_running():
    find_module("temporalio")
    program, port = find_program("temporal"), free_port()
    address = f"{HOST}:{port}"
    command = [program, "server", "start-dev", "--headless", "--ip", HOST, "--port", port]

    quiet = {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}

    def has_namespace():
        asking = [program, "operator", "namespace", "describe", "--namespace", "default", "--address", address]
        return subprocess.run(asking, capture_output=True, check=False).returncode == 0

    with service_folder("temporal") as folder, running(command, folder, ready=has_namespace, env=quiet):
        yield address


@pytest.fixture(scope="session")
def temporal():
    """Its address."""
    with temporal_running() as address:
        yield address
