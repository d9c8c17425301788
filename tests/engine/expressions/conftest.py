from datetime import UTC, datetime

import pytest

from engine.errors import FlowdeckError
from engine.expressions import Host
from engine.masking import Masker


class FolderHost(Host):
    """A host whose secrets and keys are dicts, and whose files are in a folder."""

    def __init__(self, folder):
        self.folder = folder
        self.masker = Masker()
        self.secrets = {}
        self.keys = {}
        self.subflows = []

    def secret(self, key, namespace=None):
        if key not in self.secrets:
            raise FlowdeckError(f'there is no secret "{key}"')
        return self.secrets[key]

    def kv(self, key, namespace=None):
        return self.keys[namespace, key]

    def file(self, path, namespace=None):
        return file if (file := self.folder / path).is_file() else None

    def subflow(self, namespace, flow_id, inputs, revision, labels, timeout):
        self.subflows.append((namespace, flow_id, inputs, revision, labels, timeout))
        return {"id": "x1", "state": inputs.get("end", "SUCCESS"), "outputs": {"n": 2}, "labels": labels}

    def now(self):
        return datetime(2024, 3, 15, 14, 5, 9, tzinfo=UTC)


@pytest.fixture
def host(tmp_path):
    return FolderHost(tmp_path)


@pytest.fixture(autouse=True)
def _in_utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
