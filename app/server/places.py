"""Where flows and files from elsewhere may go in a workspace, whether a request or `pull` brings them."""

from pathlib import Path, PurePosixPath

from engine.errors import FlowdeckError
from engine.workspace import SETTINGS_FILE, Workspace


def path_for_new_flow(workspace: Workspace, namespace: str, flow_id: str) -> Path:
    """In the workspace's `flows` folder if it has one, under a folder for the namespace."""
    folder = workspace.root / "flows" if (workspace.root / "flows").is_dir() else workspace.root
    path = folder / namespace / f"{flow_id}.yaml"
    if path.exists():
        raise FlowdeckError(f"{path} exists, and holds something other than the flow {namespace}.{flow_id}")
    return path


def is_exchanged(name: str) -> bool:
    """Hidden files and the settings may hold credentials or be run by other tools, so they neither come nor go."""
    return not any(part.startswith(".") or part.casefold() == SETTINGS_FILE for part in PurePosixPath(name).parts)
