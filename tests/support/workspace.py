"""A throwaway workspace that runs real flows, and the finished execution as a test wants to read it."""

import asyncio
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import pytest

from engine.errors import FlowdeckError
from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.model.problems import Source
from engine.store.signals import Signal
from engine.workspace import Workspace

SHARED = Path(__file__).parents[3] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the shared cases are not beside this checkout")
FLOWDECK = [sys.executable, "-P", "-m", "app"]


def flow_text(text):
    """A flow may leave out its id and namespace, which are then `test` and `demo`."""
    text = dedent(text).lstrip("\n")
    keys = {line.partition(":")[0] for line in text.splitlines()}
    return (
        text
        + "".join(f"\n{key}: {value}" for key, value in (("id", "test"), ("namespace", "demo")) if key not in keys)
        + "\n"
    )


def wait_until(condition, seconds=60):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


async def eventually(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value


class Result:
    """A stored execution, masked as users see it. The execution's own fields are attributes too."""

    def __init__(self, workspace, execution_id):
        self._workspace = workspace
        self.execution = workspace.store.executions.get(execution_id)
        self.task_runs = workspace.store.executions.task_runs(execution_id)

    def __getattr__(self, name):
        return getattr(self.execution, name)

    def __repr__(self):
        return f"<{self.execution.state}: {self.execution.error}; log: {self.log()[-10:]}>"

    def task_run(self, task_id, value=None):
        (found,) = (each for each in self.task_runs if each.task_id == task_id and value in (None, each.value))
        return found

    def outputs_of(self, task_id, value=None):
        """The outputs of a task, which must have passed."""
        task_run = self.task_run(task_id, value)
        assert task_run.state in ("SUCCESS", "WARNING"), self
        return task_run.outputs

    def states(self):
        return {each.address: each.state.value for each in self.task_runs}

    def log(self, task_id=None, level=None):
        return [
            message
            for chunk, messages in self._workspace.store.logs.messages(self.execution.id)
            if task_id in (None, chunk.task_id) and level in (None, chunk.level.name)
            for message in messages
        ]


class ScratchWorkspace(Workspace):
    def write(self, name, text):
        """Save any file in the workspace."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def save_flow(self, text):
        return self.write(f"{self.document(text).flow.id}.yaml", flow_text(text))

    def document(self, text):
        return self.load(Source(flow_text(text)))

    def put(self, content, name="input.txt"):
        """The URI of a new file in internal storage."""
        source = self.root.parent / "upload"
        source.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.store.storage.put(source, f"uploads/{time.monotonic_ns()}/{name}")

    def path_of(self, uri):
        return self.store.storage.path(uri)

    def kill_leftovers(self):
        """A detached engine outlives the app by design, and must not outlive its test."""
        with suppress(FlowdeckError, OSError):
            for execution in self.store.executions.unfinished() if (self.state / "store.db").exists() else ():
                self.store.signals.send(Signal(execution.id, "kill"))

    def result(self, execution_id):
        return Result(self, execution_id)

    async def run(self, text, clock=None, **launch):
        """Run a flow to its end. The keywords are those of `Launch`, such as `inputs`."""
        async with Engine(self, clock) as engine:
            run = await engine.start(self.document(text), Launch(**launch))
        return self.result(run.execution.id)

    def cli(self, *arguments, stdin=None):
        """Run the real command to its end."""
        return subprocess.run(
            [*FLOWDECK, *map(str, arguments)],
            cwd=self.root, env=self.environment, input=stdin or "", capture_output=True, text=True, check=False,
        )  # fmt: skip

    def spawn(self, *arguments, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen(
            [*FLOWDECK, *map(str, arguments)], cwd=self.root, env=self.environment, text=True, **options
        )
