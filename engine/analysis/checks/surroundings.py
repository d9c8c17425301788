"""A flow against its workspace: subflows, other flows of the same name, KV keys, secrets and passwords."""

import re
from collections.abc import Iterator, Sequence
from time import monotonic
from weakref import WeakKeyDictionary

from engine.analysis.checks.inputs import check_given
from engine.analysis.outline import Outline, called_flow
from engine.analysis.reading import reading_of
from engine.analysis.spans import key_edit, key_span, span_in
from engine.errors import FlowdeckError, did_you_mean, nearest
from engine.expressions import is_template
from engine.model import nodes
from engine.model.document import Document, flat_inputs, maps_under
from engine.model.models import model_shape
from engine.model.nodes import Mapping, Node, Scalar
from engine.model.problems import Edit, Fix, Problem
from engine.model.reader import replacement
from engine.model.specs import TaskSpec
from engine.plugins.registry import find_type
from engine.workspace import Workspace
from engine.workspace.flows import FlowFile
from engine.workspace.key_uses import uses_in

_QUICK_SCAN = 0.01
_SCAN_SHARE = 20  # a slow search of the folder takes at most one part in this many of the time
_scans: WeakKeyDictionary[Workspace, tuple[float, list[FlowFile]]] = WeakKeyDictionary()

_CREDENTIAL_KEY = re.compile(r"(?i)(password|passwd|passphrase|secret|secret_?key(_?id)?|api_?key|token|access_?key)\Z")
# After a key and a space: nothing, a switch, a count of tokens, or an address with no part long enough to be a key.
_NO_SECRET = re.compile(r"(?i)\S+ (?:|true|false|https?://[^/@]*(?:/[^/]{0,15})*)|\S*token \d+")
_PASSWORD_IN_URL = re.compile(r"(?i)(?:\w://[^\s/:@{]+:(?=[^\s/@{$]+@)|://\S{0,500}[?&;]password=)([^\s/@&;{$]+)")


def check_surroundings(outline: Outline, workspace: Workspace, flows: Sequence[FlowFile] | None) -> Iterator[Problem]:
    flows = saved_flows(workspace) if flows is None else flows
    yield from _check_duplicates(outline, workspace, flows)
    for spec in outline.tasks:
        called = called_flow(spec, outline.document.flow.namespace)
        if called and not is_template("".join(called)):
            yield from _check_subflow(spec, called, workspace, flows)
            if (declared := subflow_outputs(outline, spec, workspace, flows)) is not None:
                yield from _check_subflow_outputs(outline, spec, declared)
    for trigger in (spec for spec in outline.triggers if spec.type.endswith(".Flow")):
        yield from _check_upstream_flows(trigger.written, flows)
    if "kv" in outline.text or "secret" in outline.text:
        yield from _check_keys(outline.document, workspace)
    yield from _check_passwords(outline, outline.root)


def saved_flows(workspace: Workspace) -> list[FlowFile]:
    """The workspace's flows. A huge folder is not searched anew at each keystroke."""
    good_until, flows = _scans.get(workspace, (0.0, []))
    if (started := monotonic()) >= good_until:
        flows = workspace.flows.scan()
        took = monotonic() - started
        _scans[workspace] = started + took * _SCAN_SHARE * (took > _QUICK_SCAN), flows
    return flows


def saved_flow(workspace: Workspace, flows: Sequence[FlowFile], name: tuple[str, str]) -> Document | None:
    path = next((file.path for file in flows if (file.namespace, file.id) == name), None)
    try:
        return workspace.flows.load(path) if path else None
    except FlowdeckError:
        return None


def subflow_outputs(
    outline: Outline, spec: TaskSpec, workspace: Workspace, flows: Sequence[FlowFile]
) -> dict[str, str] | None:
    """The type of each output of the flow that a Subflow task calls, by name. None if that cannot be told."""
    called = called_flow(spec, outline.document.flow.namespace)
    is_plain = spec.type.endswith(".Subflow") and spec.node.entries.keys().isdisjoint(("outputs", "revision"))
    child = saved_flow(workspace, flows, called) if called and is_plain else None
    if child is None or child.root is None or child.errors:
        return None
    return {each.text("id") or "": each.text("type") or "" for each in maps_under(child.root, "outputs")}


def kv_keys(workspace: Workspace, namespace: str, inherits: bool) -> dict[str, str]:
    """The keys in reach, each with its namespace."""
    if not (workspace.has_store and namespace):
        return {}
    from engine.store.kv import lineage

    namespaces = lineage(namespace)[::-1] if inherits else [namespace]
    return {entry.key: entry.namespace for each in namespaces for entry in workspace.store.kv.entries(each)}


def secret_names(workspace: Workspace) -> list[str]:
    if workspace.has_store:
        return [info.name for info in workspace.store.secrets.names()]
    return [name.removeprefix("SECRET_").upper() for name in workspace.environment if name.startswith("SECRET_")]


def _check_duplicates(outline: Outline, workspace: Workspace, flows: Sequence[FlowFile]) -> Iterator[Problem]:
    flow, path, place = outline.document.flow, outline.document.source.path, outline.root.entries.get("id")
    if not (path and place and flow.namespace):
        return
    namesakes = (file.path for file in flows if file.id == flow.id and file.namespace == flow.namespace)
    if other := next((each for each in namesakes if each.resolve() != path.resolve()), None):
        shown = other.relative_to(workspace.root) if other.is_relative_to(workspace.root) else other
        message = f'{shown} also defines the flow "{flow.name}"'
        yield Problem("warning", "duplicate-flow", message, place.start, place.end, "rename one of them")


def _missing_flow(code: str, wanted: tuple[str, str], place: Node, flows: Sequence[FlowFile]) -> Problem:
    name = ".".join(wanted)
    likely = nearest(wanted[1], (file.id for file in flows if file.namespace == wanted[0]))
    hint = f'did you mean "{likely}"?' if likely else did_you_mean(name, (file.name for file in flows))
    fix = replacement(place, likely) if likely and isinstance(place, Scalar) and place.text == wanted[1] else None
    return Problem("hint", code, f'there is no flow "{name}" in this workspace', place.start, place.end, hint, fix)


def _check_subflow(
    spec: TaskSpec, called: tuple[str, str], workspace: Workspace, flows: Sequence[FlowFile]
) -> Iterator[Problem]:
    name, place = ".".join(called), spec.written.entries.get("flowId", spec.anchor)
    if (child := saved_flow(workspace, flows, called)) is None:
        yield _missing_flow("missing-subflow", called, place, flows)
        return
    given = spec.node.entries.get("inputs") or Mapping({}, {}, 0, 0)
    if child.errors or not isinstance(given, Mapping) or any(map(is_template, given.keys)):
        return
    declared = flat_inputs(child.flow.inputs)
    supplied = yield from check_given(given, declared, "subflow-input", f'"{name}"')
    for key, each in declared.items():
        has_value = each.defaults or each.depends_on or getattr(each, "auto_select_first", False)
        if each.required and not has_value and key not in supplied:
            message, hint = f'"{name}" needs the input "{key}"', 'add it to this task\'s "inputs"'
            yield Problem("warning", "subflow-input", message, place.start, place.end, hint)


def _check_subflow_outputs(outline: Outline, spec: TaskSpec, declared: dict[str, str]) -> Iterator[Problem]:
    for site in (site for site in outline.sites if spec.id in site.node.text and not site.reads_other_flow):
        for read in reading_of(site.node.text, outline.document.compat).reads:
            if read.path.name != "outputs" or read.keys[:1] != (spec.id,) or "outputs" not in read.keys[1:-1]:
                continue
            index = read.keys.index("outputs", 1) + 1
            key, step = read.keys[index], read.path.steps[index]
            if (
                isinstance(key, str)
                and key not in declared
                and ((likely := nearest(key, declared)) or not read.is_guarded)
            ):
                hint = f'did you mean "{likely}"?' if likely else f"it gives {', '.join(declared) or 'none'}"
                fix = Fix(f'Write "{likely}"', (key_edit(outline.text, site.node, step, likely),)) if likely else None
                message = f'the flow that "{spec.id}" calls has no output "{key}"'
                yield Problem("warning", "unknown-output", message, *key_span(outline.text, site.node, step), hint, fix)


def _check_upstream_flows(node: Node, flows: Sequence[FlowFile]) -> Iterator[Problem]:
    """A Flow trigger that waits for a misspelt flow never fires, and never fails."""
    if isinstance(node, Mapping):
        wanted = node.text("namespace") or "", node.text("flowId") or ""
        is_named = all(wanted) and not is_template("".join(wanted))
        if is_named and not any((file.namespace, file.id) == wanted for file in flows):
            yield _missing_flow("missing-flow", wanted, node.entries["flowId"], flows)
    for child in () if isinstance(node, Scalar) else node.entries.values() if isinstance(node, Mapping) else node.items:
        yield from _check_upstream_flows(child, flows)


def _check_keys(document: Document, workspace: Workspace) -> Iterator[Problem]:
    uses = list(uses_in(document))
    set_here = {use.name for use in uses if use.sets}
    known: dict[tuple[str, str, bool], list[str]] = {}
    for use in (use for use in uses if use.needs and not (use.kind == "kv" and use.name in set_here)):
        if (reach := (use.kind, use.namespace, use.inherits)) not in known:
            known[reach] = list(kv_keys(workspace, *reach[1:])) if use.kind == "kv" else secret_names(workspace)
        if not use.name or is_template(use.name) or use.name in known[reach]:
            continue
        line = document.source.offset(use.line)
        found = re.compile(rf"(?i)(?<![\w.-]){re.escape(use.name)}(?![\w.(-])").search(document.source.text, line)
        span = found.span() if found else (line, line)
        if use.kind == "kv":
            message = f'the KV key "{use.name}" is not set in {use.namespace}'
            command = f"flowdeck kv set {use.namespace} {use.name} VALUE"
        else:
            message, command = f'the secret "{use.name}" is not set', f"flowdeck secret set {use.name}"
        likely = nearest(use.name, known[reach], 0.8)
        hint = f'did you mean "{likely}"?' if likely else f"set it with: {command}"
        fix = Fix(f'Write "{likely}"', (Edit(*span, likely),)) if likely and found else None
        yield Problem("hint", f"missing-{use.kind}", message, *span, hint, fix)


def _check_passwords(outline: Outline, node: Node) -> Iterator[Problem]:
    if isinstance(node, nodes.Sequence):
        for item in node.items:
            yield from _check_passwords(outline, item)
    elif isinstance(node, Mapping):
        kind = find_type(node.text("type") or "")
        fields = model_shape(kind).spellings if kind else {}
        for key, child in node.entries.items():
            if not isinstance(child, Scalar):
                yield from _check_passwords(outline, child)
            elif key != "description" and not child.is_null:
                is_credential = fields[key].credential if key in fields else _CREDENTIAL_KEY.search(key)
                if is_credential and not is_template(child.text) and not _NO_SECRET.fullmatch(f"{key} {child.text}"):
                    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", key).upper()
                    end = child.start + len(outline.text[child.start : child.end].rstrip())
                    fix = Fix("Read it from a secret", (Edit(child.start, end, f"\"{{{{ secret('{name}') }}}}\""),))
                    yield _plain_password(f'"{key}"', name, (child.start, end), fix)
                elif "://" in child.text and (found := _PASSWORD_IN_URL.search(child.text)):
                    yield _plain_password(
                        "the password", "PASSWORD", span_in(outline.text, child, *found.span(1)), None
                    )


def _plain_password(subject: str, name: str, span: tuple[int, int], fix: Fix | None) -> Problem:
    hint = f"store it with: flowdeck secret set {name}, and write {{{{ secret('{name}') }}}}"
    return Problem("hint", "plain-password", f"{subject} is written in plain text", *span, hint, fix)
