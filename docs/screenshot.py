"""Makes screenshot.svg: the real app after a run, offering to mend a slip. Run it as `python -m docs.screenshot`."""

import asyncio
import os
import re
import shutil
import tempfile
from pathlib import Path

from engine.workspace import Workspace
from tests.support.pilot import opened, press, sees, until

DOCS = Path(__file__).parent
RUN_BEFORE = ("daily_report", "hello", "order", "retries", "sales_etl")
FONTS = "Menlo, 'DejaVu Sans Mono', 'Cascadia Mono', Consolas, monospace"


async def photograph(folder: Path) -> str:
    flows = shutil.copytree(DOCS.parent / "flows", folder / "flows")
    workspace = Workspace(folder, os.environ | {"XDG_CONFIG_HOME": str(folder / ".config")})
    async with opened(workspace, size=(160, 42)) as app:
        for name in (*RUN_BEFORE, "parallel_work"):
            await app.show("flows", flows / f"{name}.yaml")
            await app.flows.assistant.caught_up()
            await press(app, "ctrl+r")
            await until(app, lambda: app.flows.live and app.flows.live.execution.ended)
        await sees(app, "4 regions surveyed")
        await press(app, "ctrl+end", "ctrl+l", *"25", "enter", "end", *["left"] * 5, "backspace")
        await sees(app, "Problems 1")
        await press(app, "ctrl+@")
        await sees(app, "did you mean", " fix ")
        return app.export_screenshot()


def self_contained(svg: str) -> str:
    """A picture in a page may fetch no font, and some viewers drop the spaces that a text starts with."""
    svg = re.sub(r"@font-face {[^}]*}\s*", "", svg).replace("Fira Code, monospace", FONTS)
    return svg.replace("<text ", '<text xml:space="preserve" ')


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        (DOCS / "screenshot.svg").write_text(self_contained(asyncio.run(photograph(Path(name)))), "utf-8")
