import pytest

from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.model.base import Later
from engine.model.data import to_data
from tests.support.shared_flows import shared_flow


@pytest.fixture
def run(workspace):
    """Runs a blueprint to SUCCESS. With `polled`, the flow's own trigger is polled once, and starts it."""

    async def to_success(name, replacements=None, *, polled=False, **launch):
        text, event = shared_flow(f"blueprints/{name}", replacements), None
        if polled:
            (spec,) = (document := workspace.document(text)).flow.triggers
            async with Engine(workspace) as engine:
                context = engine.prepare(document, Launch(**launch)).context(spec)
                event = await context.resolve(Later(spec.properties)).poll(context)
            launch["trigger"] = to_data(event.variables)
        execution = await workspace.run(text, **launch)
        assert execution.state == "SUCCESS", execution
        if event:
            await event.acknowledge()
        return execution

    return to_success
