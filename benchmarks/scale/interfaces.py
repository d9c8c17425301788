"""Timing one job through each interface, from the user's action until the answer is whole."""

import asyncio
import os
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import httpx
from lsprotocol import types
from pygls.lsp.client import LanguageClient

from app.server import control
from benchmarks.editor import FLOWDECK, Terminal
from engine.workspace import Workspace

ESCAPE = "\x1b"
_ENOUGH_SECONDS = 2.0
# A child starts as a copy of its parent, so only a small parent can read the child's own peak of memory.
_STOPWATCH = """
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), status)
"""


class Keys(NamedTuple):
    """`before` is typed first, untimed."""

    pressed: str
    awaited: str
    before: str = ""


def process(folder: Path, command: list[str], rounds: int = 5) -> tuple[float, float]:
    """The median seconds and megabytes of a whole process. A slow one is run fewer times."""
    samples: list[tuple[float, float]] = []
    while len(samples) < rounds and sum(seconds for seconds, _ in samples) < _ENOUGH_SECONDS:
        report = subprocess.check_output([sys.executable, "-ISc", _STOPWATCH, *command], cwd=folder)
        seconds, megabytes, status = map(float, report.split())
        if status:
            raise SystemExit(f"{' '.join(command)} failed")
        samples.append((seconds, megabytes))
    return statistics.median_low(samples)


def app(folder: Path, keys: Keys) -> float:
    with closing(Terminal([*FLOWDECK, "flow.yaml"], folder)) as terminal:
        terminal.until("namespace")
        terminal.rest(1.5)
        for key in ESCAPE + keys.before:
            terminal.send(key)
            terminal.rest(0.6)
        terminal.send(keys.pressed)
        return terminal.until(keys.awaited) / 1000


def http(folder: Path, request: str) -> float:
    """`request` is a method and a route, in which LAST stands for the newest execution."""
    with closing(Workspace(folder)) as workspace:
        if "LAST" in request:
            request = request.replace("LAST", workspace.store.executions.find("last").id)
        method, route = request.split()
        body = (folder / "flow.yaml").read_bytes() if route.endswith("validate") else None
        server = control.start(workspace, "--port=0", "--host=127.0.0.1")
        headers = {"Authorization": f"Bearer {control.api_token(workspace)}"}
        try:
            with httpx.Client(base_url=f"{server.url}/api/v1/main", headers=headers, trust_env=False) as client:
                client.get("/flows/bench/flow").raise_for_status()
                times: list[float] = []
                while len(times) < 5 and sum(times) < _ENOUGH_SECONDS:
                    started = time.perf_counter()
                    client.request(method, route, content=body, timeout=None).raise_for_status()
                    times.append(time.perf_counter() - started)
                return statistics.median_low(times)
        finally:
            control.stop(workspace)
            os.waitpid(server.pid, 0)


def language_server(folder: Path, job: str) -> float:
    """After a change to the open flow, its `diagnostics`, or `completion` in its last expression."""
    return asyncio.run(_ask_language_server(folder, job))


async def _ask_language_server(folder: Path, job: str) -> float:
    client, published = LanguageClient("bench", "1"), asyncio.Queue[object]()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    await client.start_io(*FLOWDECK, "lsp", cwd=folder)
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities(), root_uri=folder.as_uri()))
    client.initialized(types.InitializedParams())
    uri, text = (folder / "flow.yaml").as_uri(), (folder / "flow.yaml").read_text()
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "yaml", 1, text)))
    await published.get()

    *above, last = text.replace("misspelt", "").splitlines()
    change = types.TextDocumentContentChangeWholeDocument("\n".join([*above, last, ""]))
    started = time.perf_counter()
    client.text_document_did_change(
        types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(2, uri), [change])
    )
    if job == "completion":
        cursor = types.Position(len(above), last.index(" }}"))
        await client.text_document_completion_async(types.CompletionParams(types.TextDocumentIdentifier(uri), cursor))
    else:
        await published.get()
    seconds = time.perf_counter() - started
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return seconds
