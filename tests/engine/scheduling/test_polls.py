"""The loops, driven by two triggers of the tests' own. Each real trigger is tested beside its plugin."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from engine.errors import FlowdeckError
from engine.model import specs
from engine.model.plugin import Event, PollingTrigger, RealtimeTrigger
from engine.scheduling.board import Board
from tests.support.flows import flow, returns, task
from tests.support.serving import SetClock, executions_of, scheduling
from tests.support.workspace import eventually

ECHO = returns("echo", "{{ trigger.message }}")


class Broker:
    def __init__(self, workspace):
        self.workspace, self.messages, self.stored_when_acknowledged = workspace, [], []
        self.began = []

    def event(self):
        if isinstance(message := self.messages[0], Exception):
            raise self.messages.pop(0)
        return Event({"message": message}, self._acknowledge)

    async def _acknowledge(self):
        with closing(sqlite3.connect(self.workspace.state / "store.db")) as other:
            self.stored_when_acknowledged.append(other.execute("SELECT count(*) FROM executions").fetchone()[0])
        self.messages.pop(0)


@pytest.fixture
def broker(workspace, monkeypatch):
    broker = Broker(workspace)

    class Poller(PollingTrigger, tag="io.test.Poller"):
        async def poll(self, context):
            context.memory["polls"] = context.memory.get("polls", 0) + 1
            if event := broker.messages and broker.event():
                event.variables["polls"] = context.memory["polls"]
            return event or None

    class Stream(RealtimeTrigger, tag="io.test.Stream"):
        async def listen(self, context):
            broker.began.append(context.memory.setdefault("began", len(broker.began)))
            while await eventually(lambda: broker.messages):
                yield broker.event()

    class Hung(PollingTrigger, tag="io.test.Hung"):
        async def poll(self, context):
            await asyncio.Event().wait()

    own, find_type = {kind.__struct_config__.tag: kind for kind in (Poller, Stream, Hung)}, specs.find_type
    monkeypatch.setattr(specs, "find_type", lambda name: own.get(name) or find_type(name))
    return broker


async def test_a_poll_keeps_its_pace_and_its_memory_across_a_restart(workspace, broker):
    workspace.save_flow(
        flow(ECHO, triggers=[task("hung", "io.test.Hung"), task("watch", "io.test.Poller", interval="PT10M")])
    )
    async with scheduling(workspace, clock := SetClock("2030-01-01T00:00Z")):
        await clock.run_until("2030-01-01T00:15Z")
    broker.messages += ["{{ 1 }}"]
    async with scheduling(workspace, clock):
        await clock.settled()
        assert not executions_of(workspace)
        await clock.run_until("2030-01-01T00:25Z")

    (execution,) = executions_of(workspace)
    assert execution.trigger == {"message": "{{ 1 }}", "polls": 3}
    assert broker.stored_when_acknowledged == [1]


@pytest.mark.parametrize("fails_visibly", [False, True])
async def test_a_failed_poll_is_shown_forgotten_and_tried_again(workspace, broker, fails_visibly):
    workspace.save_flow(flow(ECHO, triggers=[task("watch", "io.test.Poller", failOnTriggerError=fails_visibly)]))
    broker.messages += [FlowdeckError("the broker is away"), "hello"]
    async with scheduling(workspace, clock := SetClock("2030-01-01T00:00Z")):
        await eventually(lambda: "the broker is away" in (Board(workspace).triggers()[0].error or ""))
        await clock.run_until("2030-01-01T00:01Z")

    executions = executions_of(workspace)
    assert [each.state for each in executions] == ["FAILED"] * fails_visibly + ["SUCCESS"]
    assert (executions[-1].trigger["polls"], Board(workspace).triggers()[0].error) == (1, None)


async def test_a_message_is_not_acknowledged_if_its_execution_is_refused(workspace, broker):
    workspace.save_flow(flow(ECHO, inputs=[{"id": "n", "type": "INT"}], triggers=[task("watch", "io.test.Stream")]))
    broker.messages += ["hello"]
    async with scheduling(workspace):
        await eventually(lambda: Board(workspace).triggers()[0].error)

    assert (broker.messages, executions_of(workspace)) == (["hello"], [])


async def test_a_stream_stores_each_message_first_and_is_opened_again_after_a_failure(workspace, broker):
    workspace.save_flow(flow(ECHO, triggers=[task("watch", "io.test.Stream")]))
    broker.messages += ["a", "b", OSError("reset"), "c"]
    async with scheduling(workspace):
        await eventually(lambda: not broker.messages)

    assert [each.trigger["message"] for each in executions_of(workspace)] == ["a", "b", "c"]
    assert broker.stored_when_acknowledged == [1, 2, 3]


async def test_a_stream_that_has_had_no_message_remembers_where_it_began(workspace, broker):
    workspace.save_flow(flow(ECHO, triggers=[task("watch", "io.test.Stream")]))
    for count in (1, 2):
        async with scheduling(workspace):
            await eventually(lambda count=count: len(broker.began) == count)

    assert broker.began == [0, 0]


async def test_the_http_trigger_starts_a_flow_with_its_response(workspace, http_server):
    trigger = task("watch", "http.Trigger", uri=http_server.reply("/price", "12"), stopAfter=["SUCCESS"])
    workspace.save_flow(flow(returns("price", "{{ trigger.body }}"), triggers=[trigger]))
    async with scheduling(workspace) as scheduler:
        await eventually(lambda: not scheduler.triggers)

    (execution,) = executions_of(workspace)
    assert workspace.result(execution.id).outputs_of("price") == {"value": "12"}
