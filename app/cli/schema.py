"""`flowdeck schema`: the JSON Schema of a flow."""

from argparse import ArgumentParser, Namespace

from app.cli.output import print_json


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = "example:\n  flowdeck schema > flow.schema.json"


def schema(arguments: Namespace) -> int:
    from engine.analysis.schema import flow_schema

    print_json(flow_schema())
    return 0
