"""Makes screenshot.svg: the real app, just after it has run an example. Run it as `python -m docs.screenshot`."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

from engine.workspace import Workspace
from tests.support.pilot import opened, press, sees

DOCS = Path(__file__).parent


async def photograph(folder: Path) -> str:
    shutil.copytree(DOCS.parent / "flows", folder / "flows")
    workspace = Workspace(folder, os.environ | {"XDG_CONFIG_HOME": str(folder / ".config")})
    async with opened(workspace, folder / "flows/parallel_work.yaml", size=(160, 42)) as app:
        await press(app, "ctrl+r")
        await sees(app, "4 regions surveyed", "SUCCESS")
        await press(app, "ctrl+l", *"25", "enter", "end", *["left"] * 6)
        await sees(app, "in the last run")
        return app.export_screenshot()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        (DOCS / "screenshot.svg").write_text(asyncio.run(photograph(Path(name))))
