"""Remote workers for a test or a benchmark."""

import subprocess
import uuid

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

    def home_of(self, number):
        return self._folder / f"worker{number}"

    def start_worker(self, group=None, slots=4, **environment):
        home = self.home_of(len(self.workers))
        home.mkdir()
        own = {"FLOWDECK_WORKSPACE": str(home), "TMPDIR": str(home), "WORKER": home.name} | environment
        worker = subprocess.Popen(
            [*FLOWDECK, "worker", "--group", group or self.group, "--slots", str(slots)],
            cwd=home, env=self.workspace.environment | own, stdout=subprocess.PIPE, text=True,
        )  # fmt: skip
        self.workers.append(worker)
        assert "serves the group" in worker.stdout.readline()
        return worker

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.communicate()
