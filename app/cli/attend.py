"""Staying with an execution that a command has started, or handing it to a detached engine."""

import asyncio
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress

from app.cli.common import add_json_option, open_workspace
from app.cli.output import print_json, print_problems
from engine.execution.detached import DetachedEngine, Refused, Request
from engine.execution.engine import Engine
from engine.execution.kestra_json import execution_json
from engine.execution.launch import Refusal
from engine.execution.requests import carry_out
from engine.execution.run import Run
from engine.model.document import Document
from engine.model.records import Execution, State
from engine.store.recorder import masked
from engine.workspace import Workspace

_REFRESH_SECONDS = 0.05


def add_attend_options(parser: ArgumentParser) -> None:
    parser.add_argument("-d", "--detach", action="store_true", help="print the execution's id and leave it running")
    parser.add_argument("-v", "--verbose", action="store_true", help="also show DEBUG and TRACE lines")
    add_json_option(parser)


def exit_status(execution: Execution) -> int:
    return 0 if execution.state in (State.SUCCESS, State.WARNING) else 1


def attend(arguments: Namespace, request: Request, document: Document | None = None) -> int:
    workspace = open_workspace(arguments)
    try:
        if arguments.detach:
            return _detach(arguments, workspace, request)
        return asyncio.run(_see_through(arguments, workspace, request, document))
    except Refusal as refusal:
        print_problems(refusal.document.source, refusal.problems, sys.stderr)
    except Refused as refused:
        if not (document and refused.problems):
            raise
        print_problems(document.source, refused.problems, sys.stderr)
    return 2


def _detach(arguments: Namespace, workspace: Workspace, request: Request) -> int:
    engine = DetachedEngine(workspace)
    try:
        execution = workspace.store.executions.find(engine.ask(request))
    finally:
        engine.close()
    if arguments.json:
        print_json(execution_json(execution, []))
    else:
        print(execution.id)
    return 0


async def _see_through(arguments: Namespace, workspace: Workspace, request: Request, document: Document | None) -> int:
    async with Engine(workspace) as engine:
        run: Run | None = await carry_out(engine, request, document)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                engine.loop.add_signal_handler(number, _on_signal(engine, arguments, number))
        while run:
            last = run
            await (run.wait() if arguments.json else _show(run, arguments.verbose))
            run = last.successor
        if engine.runs and not arguments.json:
            print(f"waiting for the subflows that are still running: {len(engine.runs)}", file=sys.stderr)
    if arguments.json:
        task_runs = (masked(task_run, last.masker) for task_run in last.task_runs.values())
        print_json(execution_json(masked(last.execution, last.masker), task_runs))
    return exit_status(last.execution)


def _on_signal(engine: Engine, arguments: Namespace, number: int) -> Callable[[], None]:
    def kill() -> None:
        arguments.was_interrupted = True
        engine.stop_all(State.KILLED)

    return kill


async def _show(run: Run, verbose: bool) -> None:
    from app.cli.progress import Progress

    assert run.task is not None
    journal = run.engine.journal
    journal.commit()
    with Progress(run.engine.workspace, run.execution.id, verbose) as progress:
        while not run.task.done():
            await asyncio.wait([run.task], timeout=_REFRESH_SECONDS)
            # A reader that has gone, such as `head` or a closed terminal, is no reason to abandon the work.
            with suppress(OSError):
                progress.refresh()
        await journal.sync()
