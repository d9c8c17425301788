"""Which flows name which KV keys and secrets. A name that is itself an expression is not known until a run."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from engine.errors import FlowdeckError
from engine.expressions import ExpressionError, parse, tree
from engine.model.document import Document
from engine.model.nodes import Scalar, scalars_in
from engine.plugins.aliases import current_name
from engine.workspace import Workspace

_KV_TASKS = "io.kestra.plugin.core.kv."
_PARAMETERS = ("key", "namespace", "errorOnMissing")


class KeyUse(Struct, frozen=True):
    """`namespace` is where the key is looked for, and with `inherits` its parents are tried too.

    A use `needs` the key if it fails without it, and `sets` the key if it writes it.
    """

    kind: Literal["kv", "secret"]
    name: str
    namespace: str
    flow_namespace: str
    flow_id: str
    line: int
    inherits: bool = False
    needs: bool = False
    sets: bool = False


def uses_in_workspace(workspace: Workspace) -> list[KeyUse]:
    """Of the saved flows. One that cannot be read is passed over."""
    uses: list[KeyUse] = []
    for file in workspace.flows.scan():
        try:
            text = file.path.read_bytes()
            if b"kv" in text or b"secret" in text:
                uses += uses_in(workspace.flows.load(file.path))
        except (FlowdeckError, OSError):
            continue
    return uses


def uses_in(document: Document) -> Iterator[KeyUse]:
    flow = document.flow
    for scalar in scalars_in(document.root) if document.root else ():
        for call in _calls(scalar.text):
            given = {each.name or _PARAMETERS[min(place, 2)]: each.value for place, each in enumerate(call.arguments)}
            known = {name: node.value for name, node in given.items() if isinstance(node, tree.Literal)}
            if not isinstance(key := known.get("key"), str):
                continue
            place = flow.namespace, flow.id, _line(document, scalar, call.start)
            if call.name == "secret":
                yield KeyUse("secret", key.upper(), flow.namespace, *place, needs=True)
            elif "namespace" in known or "namespace" not in given or _is_own_namespace(given["namespace"]):
                owner = str(known.get("namespace") or flow.namespace)
                inherits = "namespace" not in given or known.get("namespace", "") is None
                yield KeyUse("kv", key, owner, *place, inherits, known.get("errorOnMissing") is not False)
    for spec in document.tasks:
        key, namespace = spec.node.text("key"), spec.node.text("namespace")
        kind = current_name(spec.node.text("type") or "")
        if namespace and "".join(namespace.split()) == "{{flow.namespace}}":
            namespace = None
        if kind.startswith(_KV_TASKS) and key and "{{" not in key + (namespace or ""):
            place = flow.namespace, flow.id, document.source.position(spec.node.entries["key"].start)[0]
            action, needs = kind.removeprefix(_KV_TASKS), (spec.node.text("errorOnMissing") or "").lower() == "true"
            inherits = action == "Get" and namespace is None
            yield KeyUse("kv", key, namespace or flow.namespace, *place, inherits, needs, action in ("Set", "Put"))


def _calls(text: str) -> list[tree.Call]:
    try:
        nodes = tree.walk(parse(text)) if "kv" in text or "secret" in text else ()
    except ExpressionError:
        return []
    return [node for node in nodes if isinstance(node, tree.Call) and node.name in ("kv", "secret")]


def _is_own_namespace(node: tree.Expression) -> bool:
    return isinstance(node, tree.Path) and [node.name, *map(tree.constant_key, node.steps)] == ["flow", "namespace"]


def _line(document: Document, scalar: Scalar, offset: int) -> int:
    """Only a literal block keeps its lines as they are written."""
    first = document.source.position(scalar.start)[0]
    return first + 1 + scalar.text.count("\n", 0, offset) if scalar.style == "|" else first
