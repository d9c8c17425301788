"""`flowdeck kv`."""

import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from app.cli.common import add_json_option, open_workspace
from app.cli.output import harmless, print_error, print_json, print_table
from engine.errors import FlowdeckError, did_you_mean
from engine.expressions import to_json, to_text
from engine.model.times import format_instant
from engine.store.kv import KvEntry, KvStore, KvType

_EXAMPLES = """
examples:
  flowdeck kv set demo.etl BASE_URL https://example.com
  flowdeck kv set demo.etl ZIP 01234 --type STRING --ttl 7d
  flowdeck kv get demo.etl BASE_URL
"""


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    actions = parser.add_subparsers(dest="action", required=True)
    summaries = {"set": "store a value", "get": "print a value", "list": "list the keys", "delete": "remove a key"}
    for action, summary in summaries.items():
        each = actions.add_parser(action, help=summary)
        each.add_argument("-w", "--workspace", type=Path, default=SUPPRESS, help=SUPPRESS)
        each.add_argument("namespace", metavar="NAMESPACE", nargs="?" if action == "list" else None)
        if action != "list":
            each.add_argument("key", metavar="KEY")
        if action in ("get", "list"):
            add_json_option(each)
    setter = actions.choices["set"]
    setter.add_argument("value", metavar="VALUE", help='"-" reads it from stdin')
    setter.add_argument(
        "--type", type=str.upper, choices=get_args(KvType), help="by default, what the value looks like"
    )
    setter.add_argument("--ttl", metavar="DURATION", help="let it expire after this long, such as 12h or PT12H")
    setter.add_argument("--description", help="a note for readers")


def kv(arguments: Namespace) -> int:
    store = open_workspace(arguments).store.kv
    if arguments.action == "set":
        _set(store, arguments)
    elif arguments.action == "list":
        _list(store.entries(arguments.namespace), arguments.json)
    elif arguments.action == "delete":
        return 0 if store.delete(arguments.namespace, arguments.key) else _missing(store, arguments)
    elif (entry := store.get(arguments.namespace, arguments.key, inherit=True)) is None:
        return _missing(store, arguments)
    elif arguments.json:
        print_json(_as_json(entry))
    else:
        print(harmless(_text(entry)) if sys.stdout.isatty() else _text(entry))
    return 0


def _set(store: KvStore, arguments: Namespace) -> None:
    from engine.model.kv_values import typed_value
    from engine.store.typed_in import time_to_live, utf8_text

    if arguments.value == "-":
        text = utf8_text(sys.stdin.buffer.read()).removesuffix("\n").removesuffix("\r")
    else:
        text = utf8_text(os.fsencode(arguments.value))
    ttl = time_to_live(arguments.ttl or "")
    value, kind = typed_value(text, arguments.type)
    store.set(arguments.namespace, arguments.key, value, kind, ttl=ttl, description=arguments.description)


def _list(entries: list[KvEntry], as_json: bool) -> None:
    if as_json:
        print_json([_as_json(entry) for entry in entries])
    elif entries:
        rows = (
            (
                each.namespace,
                each.key,
                each.type,
                format_instant(int(each.expires)) if each.expires else "never",
                _text(each)[:80],
            )
            for each in entries
        )
        print_table(("NAMESPACE", "KEY", "TYPE", "EXPIRES", "VALUE"), rows)
    else:
        print("no keys yet; try: flowdeck kv set NAMESPACE KEY VALUE", file=sys.stderr)


def _missing(store: KvStore, arguments: Namespace) -> int:
    hint = did_you_mean(arguments.key, (entry.key for entry in store.entries(arguments.namespace)))
    print_error(FlowdeckError(f'no key "{arguments.key}" in {arguments.namespace}', hint=hint))
    return 1


def _text(entry: KvEntry) -> str:
    return to_json(entry.value, keep_nulls=True) if entry.type == "JSON" else to_text(entry.value)


def _as_json(entry: KvEntry) -> dict[str, object]:
    return {
        "namespace": entry.namespace,
        "key": entry.key,
        "type": entry.type,
        "value": entry.value,
        "description": entry.description,
        "updateDate": format_instant(entry.updated),
        "expirationDate": entry.expires and format_instant(entry.expires),
    }
