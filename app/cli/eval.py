"""`flowdeck eval`."""

import sys
from argparse import ArgumentParser, Namespace

from app.cli.common import find_execution, find_flow, open_workspace
from app.cli.output import harmless, print_problems
from engine.errors import FlowdeckError, did_you_mean
from engine.execution.console import as_template
from engine.execution.context import RunContext
from engine.execution.inspection import draft_context, stored_context
from engine.expressions import ExpressionError
from engine.model.problems import Problem, Source

_EXAMPLES = """
examples:
  flowdeck eval "now() | dateAdd(-1, 'DAYS') | date('yyyy-MM-dd')"
  flowdeck eval '{{ outputs.extract.uri }}' --execution last
  flowdeck eval taskrun.value --execution 7fTz --task load
"""


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("expression", metavar="EXPRESSION", help="a template, or one expression without its braces")
    parser.add_argument("--execution", metavar="ID", help="see this execution's inputs and outputs")
    parser.add_argument("--task", metavar="ID", help="with --execution, see what this task's last run saw")
    parser.add_argument("--flow", metavar="FLOW", help="see this flow's variables, and its namespace's keys")


def eval(arguments: Namespace) -> int:
    template = as_template(arguments.expression)
    context = _context(arguments)
    try:
        result = context.run.masker.mask(context.render(template))
    except ExpressionError as error:
        start, end = (error.start, error.end) if error.template == template else (0, len(template))
        print_problems(
            Source(template), [Problem("error", "expression", error.message, start, end, error.hint)], sys.stderr
        )
        return 1
    print(harmless(result) if sys.stdout.isatty() else result)
    return 0


def _context(arguments: Namespace) -> RunContext:
    workspace = open_workspace(arguments)
    if not arguments.execution:
        if arguments.task:
            raise FlowdeckError("--task needs --execution")
        blank = Source("id: eval\nnamespace: flowdeck\n")
        return draft_context(
            workspace, find_flow(workspace, arguments.flow) if arguments.flow else workspace.load(blank)
        )
    execution = find_execution(arguments)
    numbers = {task_run.task_id: task_run.number for task_run in workspace.store.executions.task_runs(execution.id)}
    if arguments.task and arguments.task not in numbers:
        raise FlowdeckError(
            f'no task "{arguments.task}" ran in this execution', hint=did_you_mean(arguments.task, numbers)
        )
    return stored_context(workspace, execution.id, numbers.get(arguments.task))
