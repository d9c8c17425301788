import subprocess
import uuid

import pytest

from tests.support.workspace import FLOWDECK


class Team:
    """A workspace that sends tasks to Temporal, and workers that share nothing with it but the key."""

    def __init__(self, workspace, address, folder):
        self.workspace, self.group, self.workers = workspace, f"group-{uuid.uuid4().hex[:8]}", []
        self._folder = folder
        workspace.environment |= {
            "FLOWDECK_TEMPORAL": address,
            "FLOWDECK_KEY": "a key that the whole team has",
            "FLOWDECK_DEFAULT_GROUP": self.group,
        }

    def start_worker(self, group=None, **environment):
        home = self._folder / f"worker{len(self.workers)}"
        home.mkdir()
        own = {"FLOWDECK_WORKSPACE": str(home), "TMPDIR": str(home), "WORKER": home.name} | environment
        worker = subprocess.Popen(
            [*FLOWDECK, "worker", "--group", group or self.group],
            cwd=home, env=self.workspace.environment | own, stdout=subprocess.PIPE, text=True,
        )  # fmt: skip
        self.workers.append(worker)
        assert "serves the group" in worker.stdout.readline()
        return worker


@pytest.fixture
def team(workspace, temporal, tmp_path):
    team = Team(workspace, temporal, tmp_path)
    yield team
    for worker in team.workers:
        worker.kill()
        worker.communicate()
