import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.workspace import ScratchWorkspace

# Each module of tests/services gives the fixture of one server, which starts on first use.
pytest_plugins = [
    f"tests.services.{path.stem}"
    for path in sorted((Path(__file__).parent / "services").glob("[a-z]*.py"))
    if path.stem != "harness" and not path.stem.startswith("test_")
]

# A shell ignores SIGINT for what it starts in the background, and the tests of Ctrl+C would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# No client may look for a cloud's metadata service, or report home.
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true", "DO_NOT_TRACK": "1"}
os.environ.pop("NO_COLOR", None)  # the snapshots are in colour


@pytest.fixture
def workspace(tmp_path, tmp_path_factory, monkeypatch):
    """An empty workspace with its own key, which finds no Docker daemon unless a test gives it one."""
    root = tmp_path / "workspace"
    root.mkdir()
    for name in [name for name in os.environ if name.startswith(("SECRET_", "ENV_", "FLOWDECK_"))]:
        if not name.startswith(("FLOWDECK_TEST_", "FLOWDECK_REQUIRE_", "FLOWDECK_TRACEBACK")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-docker.sock")
    scratch = ScratchWorkspace(root, {**os.environ, "FLOWDECK_WORKSPACE": str(root)})
    yield scratch
    scratch.kill_leftovers()
    scratch.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where every service is required, a missing program is no reason to skip."""
    report = yield
    if report.skipped and os.environ.get("FLOWDECK_REQUIRE_SERVICES") == "1" and "not installed" in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report
