"""`flowdeck graph`: a flow's topology as text or Mermaid."""

import sys
from argparse import ArgumentParser, Namespace

from app.cli.common import find_flow, open_workspace
from app.cli.output import harmless, print_problems
from engine.analysis import diagnose
from engine.analysis.graph import as_mermaid, as_text
from engine.analysis.topology import topology


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = "examples:\n  flowdeck graph etl.yaml --data\n  flowdeck graph company.etl --format mermaid"
    parser.add_argument("flow", metavar="FILE or NAMESPACE.ID", help="the flow to draw")
    parser.add_argument("--format", choices=("text", "mermaid"), default="text", help="a tree, or a Mermaid flowchart")
    parser.add_argument("--mermaid", dest="format", action="store_const", const="mermaid", help="--format mermaid")
    parser.add_argument("--data", action="store_true", help="also show the data that flows between tasks")


def graph(arguments: Namespace) -> int:
    document = find_flow(open_workspace(arguments), arguments.flow)
    if document.errors:
        print_problems(document.source, (each for each in diagnose(document) if each.severity == "error"), sys.stderr)
    if (rows := topology(document)) is not None:
        if arguments.format == "mermaid":
            print(as_mermaid(rows, data=arguments.data))
        else:
            is_ascii = not sys.stdout.encoding.lower().startswith("utf")
            print(harmless(as_text(document.flow.name, rows, data=arguments.data, is_ascii=is_ascii)))
    return int(bool(document.errors))
