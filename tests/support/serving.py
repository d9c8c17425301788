"""Triggers at work: a scheduler in this process on a clock that the test moves, or the real `flowdeck serve`."""

import asyncio
import signal
import subprocess
from contextlib import asynccontextmanager, contextmanager
from datetime import datetime

import httpx

from app.server import control
from engine.execution.clock import Clock
from engine.execution.engine import Engine
from engine.scheduling.scheduler import Scheduler
from tests.support.flows import task
from tests.support.workspace import eventually, wait_until


def schedule(cron, trigger_id="tick", **properties):
    return task(trigger_id, "trigger.Schedule", cron=cron, **{"timezone": "UTC"} | properties)


def webhook(trigger_id="hook", key="sesame", **properties):
    return task(trigger_id, "trigger.Webhook", key=key, **properties)


def condition(kind, **properties):
    return {key: value for key, value in task("", f"condition.{kind}", **properties).items() if value != ""}


def executions_of(workspace, flow_id="test"):
    """Oldest first."""
    return workspace.store.executions.select("WHERE flow_id = ? ORDER BY key", (flow_id,))


def dates_of(workspace, flow_id="test"):
    return [each.trigger["date"] for each in executions_of(workspace, flow_id)]


class SetClock(Clock):
    """Stands still until it is set."""

    def __init__(self, text):
        self._now = datetime.fromisoformat(text).timestamp()
        self._sleepers = {}

    def now(self):
        return self._now

    async def sleep_until(self, due):
        if due > self._now:
            self._sleepers[woken := asyncio.Event()] = due
            try:
                await woken.wait()
            finally:
                self._sleepers.pop(woken, None)

    async def settled(self, sleepers=1):
        """Wait until so many triggers or tasks wait for a later time."""
        await eventually(lambda: len(self._sleepers) >= sleepers)

    def jump(self, text):
        self._now = datetime.fromisoformat(text).timestamp() if isinstance(text, str) else text
        for woken in [woken for woken, due in self._sleepers.items() if due <= self._now]:
            del self._sleepers[woken]
            woken.set()

    async def run_until(self, text, sleepers=1):
        """Stop at each time that is waited for on the way."""
        end = datetime.fromisoformat(text).timestamp()
        await self.settled(sleepers)
        while self._now < end:
            self.jump(min(*self._sleepers.values(), end))
            await self.settled(sleepers)


@asynccontextmanager
async def scheduling(workspace, clock=None):
    async with Engine(workspace, clock) as engine:
        scheduler = Scheduler(engine)
        await scheduler.start()
        try:
            yield scheduler
        finally:
            await scheduler.stop()
            engine.stop_all(None)


class Server:
    """`api` sends the token and `stranger` does not. Both start at /api/v1/main."""

    def __init__(self, workspace, *options):
        self._log = workspace.root.parent / f"server-{id(self)}.log"
        with self._log.open("wb") as log:
            self.process = workspace.spawn("serve", "--port", "0", *options, stdout=log, stderr=subprocess.STDOUT)

        def listening():
            assert self.process.poll() is None, self.log
            return next((each for each in control.servers(workspace) if each.pid == self.process.pid), None)

        self.url, self.token = wait_until(listening).url, control.api_token(workspace)
        options = {"base_url": f"{self.url}/api/v1/main", "trust_env": False, "timeout": 60, "verify": False}
        self.api = httpx.Client(headers={"Authorization": f"Bearer {self.token}"}, **options)
        self.stranger = httpx.Client(**options)

    @property
    def log(self):
        return self._log.read_text()

    def end(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(60)
        self.api.close()
        self.stranger.close()


@contextmanager
def serving(workspace, *options):
    server = Server(workspace, "--drain", "0", *options)
    try:
        yield server
    finally:
        server.end()
    assert "Traceback" not in server.log, server.log
