import os
import shutil

import pytest

from tests.support.serving import serving
from tests.support.workspace import ScratchWorkspace


@pytest.fixture(scope="module")
def _served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (root := folder / "workspace").mkdir()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("FLOWDECK_", "SECRET_"))}
    own = {"XDG_CONFIG_HOME": str(folder / "config"), "DOCKER_HOST": f"unix://{folder}/no-docker.sock"}
    workspace = ScratchWorkspace(root, inherited | own | {"FLOWDECK_WORKSPACE": str(root)})
    with serving(workspace) as server:
        server.workspace = workspace
        yield server
    workspace.close()


@pytest.fixture
def server(_served):
    """One server for a whole module, which also shows that saved flows take effect without a restart."""
    yield _served
    for path in _served.workspace.root.iterdir():
        if path.name != ".flowdeck":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
