import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.services.aws import S3Bucket
from tests.support.workspace import SHARED, needs_shared


@needs_shared
@pytest.mark.timeout(1200)
def test_kestras_flow_cases_agree_with_every_runnable_task_on_a_worker(team, workspace, seaweedfs):
    """By default those on loops, which read the most of their surroundings. FLOWDECK_TEST_CASES="" runs all."""
    bucket = S3Bucket(seaweedfs.serve(workspace))
    command = str(Path(sys.executable).with_name("flowdeck"))
    workspace.environment |= {"FLOWDECK_BUCKET": f"s3://{bucket.name}", "FLOWDECK_DISPATCH": "all", "FLOWDECK": command}
    worker = team.start_worker(slots=16)
    only = os.environ.get("FLOWDECK_TEST_CASES", "each/each-s")
    checking = [sys.executable, SHARED / "checks/conform", "flows", "--only", only]

    done = subprocess.run(checking, env=workspace.environment, capture_output=True, text=True, check=False)

    print(done.stdout)
    assert done.returncode == 0, done.stdout
    assert worker.stdout.readline().endswith(": done\n")
