"""Commands that SIGKILL themselves at a chosen moment, and random flows for them to run."""

import json
import multiprocessing
import os
import signal
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from app.cli import main
from tests.support.flows import calls, flow, returns, shell, task

# Nothing that outlasts a process changes between two of these calls, so they are all the moments that there are.
_STORE_CALLS = {"execute", "executemany", "commit"}
_CHANGES = _STORE_CALLS | {"open", "write", "mkdir", "rename", "replace", "unlink", "rmdir", "flock", "fork_exec"}
_CALLERS = ("posix", "fcntl", "_posixsubprocess", "Connection", "BufferedWriter")

# Forked with the imports done, a command costs a tenth as much.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [
        __name__,
        *(f"app.cli.{name}" for name in ("run", "control", "kv", "purge", "secret", "progress")),
        *(f"engine.plugins.core.flow.{name}" for name in ("branches", "each", "groups", "subflow", "waits")),
        *("engine.plugins.scripts.shell", "engine.execution.reruns", "engine.expressions.compiler"),
    ]
)


def start(workspace, arguments, moment=None, work=main):
    """Start a command, or other `work`, that dies after its Nth write to the store or call that changes the system."""
    process = _processes.Process(
        target=_child, args=(workspace.root, workspace.environment, list(map(str, arguments)), moment, work)
    )
    process.start()
    return process


def exit_code(workspace, arguments, moment=None, work=main):
    process = start(workspace, arguments, moment, work)
    process.join(240)
    if process.exitcode is None:
        process.kill()
        raise AssertionError(f"{arguments} hangs")
    assert "Traceback" not in (said := output_of(workspace)), said
    return process.exitcode


def output_of(workspace):
    path = workspace.root.parent / "output"
    return path.read_text() if path.exists() else ""


def _child(root, environment, arguments, moment, work):
    os.chdir(root)
    os.environ.clear()
    os.environ.update(environment)
    output = os.open(root.parent / "output", os.O_CREAT | os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.argv = ["flowdeck", *arguments]
    calls_made = count(1)

    def watch(_frame, event, function):
        if event == "c_return" and function.__name__ in _CHANGES:
            owner = function.__self__
            if getattr(owner, "__name__", type(owner).__name__) in _CALLERS and next(calls_made) == moment:
                os.kill(os.getpid(), signal.SIGKILL)

    if moment:
        sys.setprofile(watch)
    work()


def processes_of(workspace):
    """Those that a command of this workspace started, and that still live."""

    def belongs(process):
        with suppress(psutil.Error):
            return process.environ().get("TMPDIR") == workspace.environment["TMPDIR"]

    return list(filter(belongs, psutil.process_iter()))


class RandomFlows:
    """Saves `main` and its subflows. Each script appends its task run's id to `effects`, and `scripts` counts them."""

    def __init__(self, workspace, random, manual_pauses=True):
        self._workspace, self._random, self._numbers = workspace, random, count()
        self._manual_pauses = manual_pauses
        self.effects = Path(workspace.root.parent, "effects")
        self.effects.write_text("")
        self.scripts = 0
        self._save("main", depth=2, times=1, at_least=3)

    def _save(self, flow_id, depth, times, at_least=1):
        limit = {"concurrency": {"limit": 1}} if self._random.random() < 0.4 else {}
        tasks = self._tasks(depth, times, at_least, is_top=flow_id == "main")
        self._workspace.write(f"{flow_id}.yaml", flow(*tasks, id=flow_id, namespace="demo", **limit))

    def _tasks(self, depth, times, at_least=1, is_top=False):
        return [self._task(depth, times, is_top) for _ in range(self._random.randint(at_least, at_least + 1))]

    def _task(self, depth, times, is_top):
        random, name = self._random, f"t{next(self._numbers)}"
        leaves = ["script", "script", "flaky", "kv", "return", "pause"]
        kind = random.choice(leaves + ["each", "parallel", "if", "until", "subflow", "subflow", "folder"] * depth)
        match kind:
            case "script" | "flaky":
                return self._script(name, times, is_flaky=kind == "flaky")
            case "kv":
                return task(name, "kv.Set", key=name, value="{{ taskrun.id }}")
            case "return":
                return returns(name)
            case "pause":
                is_manual = is_top and self._manual_pauses
                return task(name, "flow.Pause", **({} if is_manual else {"pauseDuration": "PT0.03S"}))
            case "each":
                tasks, limit = self._tasks(depth - 1, times * 2), random.choice([0, 1])
                return task(name, "flow.ForEach", values=json.dumps(["a", "b"]), concurrencyLimit=limit, tasks=tasks)
            case "parallel":
                return task(name, "flow.Parallel", tasks=self._tasks(depth - 1, times, at_least=2))
            case "if":
                # Asked again after a crash, the condition would give the other answer.
                then = [task(f"{name}-set", "kv.Set", key=f"{name}-{{{{ taskrun.parentId }}}}", value="1")]
                condition = f"{{{{ kv('{name}-' ~ taskrun.id, errorOnMissing=false) is null }}}}"
                tasks = then + self._tasks(depth - 1, times)
                return task(name, "flow.If", condition=condition, then=tasks, else_=[self._script(f"{name}-no", 0)])
            case "until":
                rounds = {"interval": "PT0S", "maxIterations": 2}
                tasks = self._tasks(depth - 1, times * 2)
                return task(name, "flow.LoopUntil", condition="false", checkFrequency=rounds, tasks=tasks)
            case "folder":
                # It counts as one task: its folder does not outlast a kill, so all its children run again.
                tasks = [self._script(f"{name}-a", times, whose="parentId"), shell(f"{name}-b", "test -f made")]
                return task(name, "flow.WorkingDirectory", tasks=tasks)
        self._save(name, depth - 1, times)
        return calls(name, name)

    def _script(self, name, times, is_flaky=False, whose="id"):
        self.scripts += times
        commands = [f"echo {{{{ taskrun.{whose} }}}} >> {self.effects}", "touch made"]
        if self._random.random() < 0.15:
            commands.append("sleep 600 >/dev/null 2>&1 &")
        if not is_flaky:
            return shell(name, *commands)
        commands.append(f"test $(grep -c {{{{ taskrun.id }}}} {self.effects}) -gt 1")
        return shell(name, *commands, retry={"type": "constant", "interval": "PT0.01S", "maxAttempts": 3})
