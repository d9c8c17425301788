"""`flowdeck validate`: the faults of flows, for people, scripts and CI."""

import sys
from argparse import ArgumentParser, Namespace
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from app.cli.common import add_json_option, open_workspace
from app.cli.output import harmless, paint, print_json, print_problems, shown_path
from engine.analysis import diagnose
from engine.errors import FlowdeckError
from engine.model.problems import Problem, Severity, Source
from engine.workspace import Workspace
from engine.workspace.flows import FlowFile, identify_file, yaml_files

_GITHUB_LEVELS = {"error": "error", "warning": "warning", "hint": "notice"}
_EXAMPLES = """
examples:
  flowdeck validate                     every flow in the workspace
  flowdeck validate --fix pasted.yaml   straighten quotes, restore indentation, update old names
  flowdeck validate --portable 2.0      what Kestra 2.0 would refuse or do differently
  flowdeck validate --strict --format github flows/

It exits 1 if there is an error or, with --strict, a warning.
"""

Report = tuple[Source, list[Problem]]


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="files or folders; by default, the workspace"
    )
    add_json_option(parser)
    parser.add_argument(
        "--format", choices=("text", "json", "github"), default="text", help="github prints annotations"
    )
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument("--fix", action="store_true", help="apply the fixes that cannot change what was meant")
    parser.add_argument("--portable", choices=("1.3", "2.0"), help="also list what that Kestra would not run as it is")
    parser.add_argument("--no-hints", action="store_true", help="print only errors and warnings")
    parser.add_argument("--only-flows", action="store_true", help="pass over named files that are not flows")


def validate(arguments: Namespace) -> int:
    workspace = open_workspace(arguments)
    files = dict(_files(arguments.paths or [workspace.root], arguments.only_flows))
    named = {path.resolve() for path in files}
    flows = [file for file in files.values() if file and not file.is_test]
    flows += (file for file in workspace.flows.scan() if file.path.resolve() not in named)
    reports = [_report(path, file, workspace, flows, arguments) for path, file in files.items()]
    if arguments.no_hints:
        reports = [(source, [each for each in problems if each.severity != "hint"]) for source, problems in reports]
    counts = Counter(problem.severity for _, problems in reports for problem in problems)
    if arguments.json or arguments.format == "json":
        print_json([entry for report in reports for entry in _entries(*report)])
    else:
        for source, problems in reports:
            if arguments.format == "github":
                sys.stdout.writelines(map(_annotation, _entries(source, problems)))
            else:
                print_problems(source, problems, sys.stdout)
        print(_summary(counts, reports))
    return int(bool(counts["error"] or (arguments.strict and counts["warning"])))


def _files(paths: list[Path], only_flows: bool) -> Iterator[tuple[Path, FlowFile | None]]:
    """A named file is checked whatever it holds. In a folder, only flows and flow tests are."""
    seen = set()
    for given in paths:
        if not given.exists():
            raise FlowdeckError(f"there is no file or folder {given}")
        for path in sorted(yaml_files(given)) if given.is_dir() else [given]:
            file = identify_file(path)
            if (file or (path is given and not only_flows)) and path.resolve() not in seen:
                seen.add(path.resolve())
                yield path, file


def _report(
    path: Path, file: FlowFile | None, workspace: Workspace, flows: list[FlowFile], arguments: Namespace
) -> Report:
    def problems_of(source: Source) -> list[Problem]:
        if file and file.is_test:
            from engine.testing.suite import read_suite

            return read_suite(source)[1]
        return diagnose(workspace.load(source), workspace, portable=arguments.portable, flows=flows)

    try:
        source = Source.read(path)
    except FlowdeckError as error:
        return Source("", path), [Problem("error", "unreadable", error.message, 0, 0, error.hint)]
    if arguments.fix:
        from engine.analysis.fixing import fix_all

        text, count = fix_all(source.text, lambda text: problems_of(Source(text, path)))
        if count:
            _rewrite(path, text)
            source = Source(text, path)
            print(f"{shown_path(source)}: applied {_counted(count, 'fix', 'fixes')}", file=sys.stderr)
    return source, problems_of(source)


def _rewrite(path: Path, text: str) -> None:
    """The file keeps its line ends and its BOM."""
    from engine.workspace.saving import write_atomically

    try:
        before = path.read_bytes()
        line_end = max((b"\r\n", b"\n", b"\r"), key=before.count) if b"\r" in before else b"\n"
        write_atomically(path, BOM_UTF8 * before.startswith(BOM_UTF8) + text.encode().replace(b"\n", line_end))
    except OSError as error:
        raise FlowdeckError(f"cannot write {path}: {error.strerror}") from None


def _entries(source: Source, problems: list[Problem]) -> Iterator[dict[str, object]]:
    file = shown_path(source)
    for problem in problems:
        (line, column), (end_line, end_column) = source.position(problem.start), source.position(problem.end)
        yield {
            "file": file,
            "line": line,
            "column": column,
            "endLine": end_line,
            "endColumn": end_column,
            "severity": problem.severity,
            "code": problem.code,
            "message": problem.message,
            "hint": problem.hint,
        }


def _annotation(entry: dict[str, object]) -> str:
    """One of GitHub's workflow commands. It takes columns only for a span on one line."""

    def escaped(value: object, marks: str) -> str:
        return "".join(f"%{ord(each):02X}" if each in marks else each for each in harmless(str(value)))

    keys = {"file": "file", "line": "line", "endLine": "endLine", "title": "code"}
    if entry["line"] == entry["endLine"]:
        keys |= {"col": "column", "endColumn": "endColumn"}
    properties = ",".join(f"{name}=" + escaped(entry[key], "%\n:,") for name, key in keys.items())
    message = escaped("\n".join(str(entry[key]) for key in ("message", "hint") if entry[key]), "%\n")
    return f"::{_GITHUB_LEVELS[str(entry['severity'])]} {properties}::{message}\n"


def _summary(counts: Counter[Severity], reports: list[Report]) -> str:
    if not reports:
        return "no flows found"
    found = [paint(_counted(counts[each], each), each) for each in ("error", "warning", "hint") if counts[each]]
    fixable = sum(bool(problem.fix and problem.fix.safe) for _, problems in reports for problem in problems)
    advice = f"; --fix mends {fixable}" if fixable else ""
    return f"{_counted(len(reports), 'file')}: {', '.join(found) or paint('no problems', 'success')}{advice}"


def _counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"
