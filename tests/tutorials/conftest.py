import pytest

from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.scheduling.by_hand import as_trigger
from tests.support.shared_flows import shared_flow


@pytest.fixture
def tutorial(workspace):
    """Runs a tutorial's flow. With a `date`, it runs as the schedule named by `trigger` would on that date."""

    async def run(name, replacements=None, *, expect="SUCCESS", clock=None, date=None, trigger=None, **launch):
        document = workspace.document(shared_flow(f"tutorials/{name}", replacements))
        async with Engine(workspace, clock) as engine:
            asked = as_trigger(engine, document, Launch(**launch), trigger, date) if date else Launch(**launch)
            started = await engine.start(document, asked)
        execution = workspace.result(started.execution.id)
        assert execution.state == expect, execution
        return execution

    return run


@pytest.fixture
def stored_files(workspace):
    return lambda: [path for path in workspace.store.storage.root.rglob("*") if path.is_file()]
