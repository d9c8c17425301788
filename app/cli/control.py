"""`flowdeck restart`, `replay`, `resume` and `kill`."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from app.cli.attend import add_attend_options, attend
from app.cli.common import (
    add_execution_argument,
    add_input_option,
    add_json_option,
    find_execution,
    open_workspace,
    settle,
)
from app.cli.output import print_json
from app.cli.progress import paint_state
from engine.execution import control
from engine.execution.detached import Adopt, DetachedEngine, FlowText, Replay, Restart
from engine.execution.kestra_json import execution_json
from engine.model.records import Execution, State
from engine.store.executions import UNCLAIMED

_PATIENCE_SECONDS = 30
_EXAMPLES = {
    "restart": "flowdeck restart last",
    "replay": "flowdeck replay last --from load --latest    after mending the file",
    "resume": "flowdeck resume 7fTz -i approved=true",
    "kill": "flowdeck kill 7fTz",
}


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = f"example:\n  {_EXAMPLES[name]}"
    add_execution_argument(parser)
    if name == "replay":
        parser.add_argument("--from", "--task", dest="start", metavar="TASK", help="keep what came before this task")
        parser.add_argument("--latest", action="store_true", help="run the saved file, not the revision that ran")
        add_input_option(parser, "another value for an input")
    if name == "resume":
        add_input_option(parser, "a value for one of the Pause's onResume inputs")
    if name in ("restart", "replay"):
        add_attend_options(parser)
    else:
        add_json_option(parser)


def restart(arguments: Namespace) -> int:
    return attend(arguments, Restart(find_execution(arguments).id))


def replay(arguments: Namespace) -> int:
    earlier = find_execution(arguments)
    document = open_workspace(arguments).flows.find(earlier.namespace, earlier.flow_id) if arguments.latest else None
    flow = FlowText(document.source.text, str(document.source.path)) if document else None
    return attend(arguments, Replay(earlier.id, arguments.start, flow, inputs=dict(arguments.input) or None), document)


def resume(arguments: Namespace) -> int:
    execution, workspace = find_execution(arguments), open_workspace(arguments)
    paused = control.held_task_run(workspace, execution, State.PAUSED)

    def ask() -> None:
        if control.resume(workspace, execution.id, dict(arguments.input)):
            engine = DetachedEngine(workspace)
            engine.ask(Adopt(execution.id))
            engine.close()

    def has_gone_on(now: Execution) -> bool:
        task_runs = workspace.store.executions.task_runs(execution.id)
        waits = any(each.number == paused.number and each.state is State.PAUSED for each in task_runs)
        if waits and now.owner == UNCLAIMED:  # its owner died before it acted
            ask()
        return not waits

    ask()
    return _report(arguments, execution.id, has_gone_on)


def kill(arguments: Namespace) -> int:
    execution = find_execution(arguments)
    control.kill(open_workspace(arguments), execution.id)
    return _report(arguments, execution.id, lambda killed: killed.ended is not None)


def _report(arguments: Namespace, execution_id: str, is_done: Callable[[Execution], bool]) -> int:
    """Wait until the owner has acted, and show the result."""
    workspace = open_workspace(arguments)
    executions, deadline = workspace.store.executions, time.monotonic() + _PATIENCE_SECONDS
    while not (done := is_done(executions.find(execution_id))) and time.monotonic() < deadline:
        time.sleep(0.02)
        settle(workspace)
    execution = executions.find(execution_id)
    if arguments.json:
        print_json(execution_json(execution, executions.task_runs(execution_id)))
    else:
        print(f"{paint_state(execution.state)}  {execution.flow_name}  {execution.id}")
    return 0 if done else 1
