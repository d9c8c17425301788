"""Opening the app on the screens that watch."""

from contextlib import asynccontextmanager
from pathlib import Path

from engine.execution.detached import FlowText, Start
from engine.model.records import RunOptions
from tests.support.pilot import opened, sees

HOSTILE = "[/][red]x \x1b[2J\x1b]0;title\x07 漢字"


@asynccontextmanager
async def watching(workspace, section, target=None, size=(120, 36)):
    async with opened(workspace, size=size) as app:
        await app.show(section, target)
        yield app


async def start(app, path: Path, **options):
    """Start a saved flow in the app's engine, and open its execution."""
    request = Start(FlowText(path.read_text(), str(path)), options=RunOptions(**options))
    execution_id = await app.runner.ask(request)
    await app.show("executions", execution_id)
    await sees(app, execution_id[:8])
    return execution_id
