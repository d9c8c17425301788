"""What one task gives or fails with, and what one trigger fires with."""

from contextlib import aclosing, asynccontextmanager

from msgspec import structs

from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.formats import ion
from engine.model.base import Later
from engine.model.data import to_data
from engine.model.records import State
from tests.support.data import flow_of
from tests.support.workspace import eventually


async def run_task(workspace, kind, /, **properties):
    return await workspace.run(flow_of({"type": kind, **properties}))


async def outputs(workspace, kind, /, **properties):
    return (await run_task(workspace, kind, **properties)).outputs_of("task")


async def failure(workspace, kind, /, **properties):
    run = await run_task(workspace, kind, **properties)
    assert run.state == "FAILED", run
    return run.task_run("task").error


async def kill_when(workspace, condition, kind, /, **properties):
    async with Engine(workspace) as engine:
        run = await engine.start(workspace.document(flow_of({"type": kind, **properties})), Launch())
        await eventually(condition)
        run.stop(State.KILLED)


@asynccontextmanager
async def trigger(workspace, kind, /, **properties):
    """The trigger, with its properties rendered, and its context."""
    written = {"id": "watch", "type": kind, **properties}
    document = workspace.document(flow_of({"type": "core.debug.Return", "format": "x"}, triggers=[written]))
    assert not document.errors
    (spec,) = document.flow.triggers
    async with Engine(workspace) as engine:
        context = engine.prepare(document).context(spec)
        yield context.resolve(Later(spec.properties)), context


def as_data(event):
    return event and structs.replace(event, variables=to_data(event.variables))


async def poll(workspace, kind, /, **properties):
    async with trigger(workspace, kind, **properties) as (watcher, context):
        return as_data(await watcher.poll(context))


@asynccontextmanager
async def listening(workspace, kind, /, **properties):
    """Gives a function that waits for a realtime trigger's next event."""
    async with (
        trigger(workspace, kind, **properties) as (watcher, context),
        aclosing(watcher.listen(context)) as events,
    ):

        async def next_event():
            return as_data(await anext(events))

        yield next_event


def stored_rows(workspace, uri):
    return list(ion.read_rows(workspace.path_of(uri)))
