"""`flowdeck test`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from textwrap import indent

from app.cli.common import open_workspace
from app.cli.output import harmless, paint
from engine.errors import FlowdeckError
from engine.testing.runner import DEFAULT_SECONDS, Outcome, run_file, tally
from engine.workspace import Workspace
from widgets import states, units

_EXAMPLES = """
examples:
  flowdeck test                         every test in the workspace
  flowdeck test etl.yaml                the tests of this flow
  flowdeck test --junit report.xml
  flowdeck test --record last           write a test that repeats the latest execution
"""


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="test files, flows or folders")
    parser.add_argument("-k", "--case", default="", metavar="TEXT", help="only the cases whose id holds this")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write the results as JUnit XML")
    parser.add_argument("--timeout", type=float, default=DEFAULT_SECONDS, metavar="SECONDS", help="for each case")
    parser.add_argument("--record", metavar="ID", help="instead, save this execution as a test")


def test(arguments: Namespace) -> int:
    workspace = open_workspace(arguments)
    if arguments.record:
        from engine.testing.recording import save_as_test

        print(save_as_test(workspace, arguments.record))
        return 0
    if not arguments.timeout > 0:
        raise FlowdeckError("--timeout must be more than zero")
    outcomes, files = [], _test_files(workspace, arguments.paths)
    for path in files:
        for outcome in run_file(workspace, path, arguments.case, arguments.timeout):
            outcomes.append(outcome)
            _report(outcome)
    if not files:
        raise FlowdeckError("no test was found", hint="write one from an execution with: flowdeck test --record last")
    if not outcomes:
        raise FlowdeckError(f'no case has "{arguments.case}" in its id')
    print(tally(outcomes))
    if arguments.junit:
        from engine.testing.junit import write_junit

        write_junit(outcomes, arguments.junit)
    return int(any(outcome.failures for outcome in outcomes))


def _test_files(workspace: Workspace, paths: list[Path]) -> list[Path]:
    tests = workspace.flows.scan(tests=True)
    flows = {file.path.resolve(): file.name for file in workspace.flows.scan()}
    found: list[Path] = []
    for path in (path.resolve() for path in paths or [workspace.root]):
        if path.is_dir():
            found += [file.path for file in tests if file.path.is_relative_to(path)]
        elif path in flows:
            found += [file.path for file in tests if file.name == flows[path]]
        else:
            found.append(path)
    return list(dict.fromkeys(found))


def _report(outcome: Outcome) -> None:
    mark = paint(
        states.glyph(outcome.state), "error" if outcome.failures else "dim" if outcome.is_skipped else "success"
    )
    took = paint(f"  {units.duration(outcome.seconds)}", "dim") if outcome.seconds else ""
    print(f"{mark} {harmless(outcome.name)}{took}", flush=True)
    for failure in outcome.failures:
        print(indent(harmless(failure), "    "))
