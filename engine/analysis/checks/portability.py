"""What one version of Kestra would refuse, or do differently, with the rewrite. flowdeck itself accepts both."""

from collections.abc import Iterator

from msgspec.structs import replace

from engine.analysis.checks import generations
from engine.analysis.checks.syntax import KINDS, name_span
from engine.analysis.checks.when import conditions_as_when
from engine.analysis.outline import Outline, Site, layout_of
from engine.analysis.reading import reading_of
from engine.analysis.spans import span_in
from engine.expressions import tree
from engine.expressions.catalogue import builtins
from engine.model.document import maps_under
from engine.model.nodes import Mapping, Node, Scalar, Sequence
from engine.model.problems import Edit, Fix, Problem
from engine.model.reader import replacement
from engine.model.specs import Spec, TaskSpec
from engine.plugins.aliases import current_name
from engine.plugins.registry import PREFIX

_REFUSED, _DIFFERS = "not-portable", "differs-in-version"


def with_portability(problems: list[Problem], outline: Outline, portable: str | None) -> list[Problem]:
    """Without `portable`, for a workspace that follows 2.0: only what that version has removed."""
    target = portable or "2.0"
    check = _Check(outline, target)
    found = [*check.sections(), *check.types(outline.root), *check.calls()]
    for spec in (*outline.tasks, *outline.triggers):
        found += check.properties(spec)
    if portable:
        found += check.behaviour()
    if target == "2.0":
        problems = [each for problem in problems if (each := _as_in_2(problem, outline.text))]
    covered = {problem.start for problem in found}
    return found + [problem for problem in problems if problem.code != "old-spelling" or problem.start not in covered]


def _as_in_2(problem: Problem, text: str) -> Problem | None:
    """2.0 has dropped nearly every old spelling, and has a few of its own."""
    if problem.code not in ("old-spelling", "obsolete-property"):
        return problem
    written = text[problem.start : problem.end].strip("\"'").removeprefix(PREFIX)
    if written in generations.SPELLINGS_OF_2:
        return None
    is_dropped_type = written.startswith(generations.TYPES_DROPPED_IN_2) and written != "core.flow.WaitFor"
    if not (is_dropped_type or written in generations.DROPPED_IN_2):
        return problem
    return replace(problem, severity="warning", code=_REFUSED, message=f"{problem.message}, and Kestra 2.0 refuses it")


class _Check:
    def __init__(self, outline: Outline, target: str) -> None:
        self.outline, self.target = outline, target
        self.lacks = generations.LACKING[target]

    def sections(self) -> Iterator[Problem]:
        root = self.outline.root
        yield from self._keys(root, "flow")
        for check in maps_under(root, "checks"):
            old, new = ("condition", "when") if self.target == "2.0" else ("when", "condition")
            if key := check.keys.get(old):
                yield self._lacks(f'"{old}" on a check', key, f'write "{new}"', replacement(key, new, safe=True))
        for entry in maps_under(root, "inputs"):
            yield from self._keys(entry, "input")
            if isinstance(kind := entry.entries.get("type"), Scalar) and (rewrite := self.lacks.inputs.get(kind.text)):
                fix = replacement(kind, rewrite, safe=True) if rewrite.isupper() else None
                yield self._lacks(f"{kind.text} input", kind, f'write "{rewrite}"' if fix else rewrite, fix)

    def types(self, node: Node) -> Iterator[Problem]:
        if isinstance(node, Mapping):
            if isinstance(place := node.entries.get("type"), Scalar):
                name = place.text if place.text.startswith(PREFIX + "kestra.") else current_name(place.text)
                if rewrite := self.lacks.types.get(name.removeprefix(PREFIX)):
                    yield self._lacks(name.removeprefix(PREFIX).removeprefix("core."), place, rewrite)
            children = [child for key, child in node.entries.items() if key not in ("pluginDefaults", "variables")]
        else:
            children = node.items if isinstance(node, Sequence) else []
        for child in children:
            if type(child) is not Scalar:
                yield from self.types(child)

    def properties(self, spec: Spec) -> Iterator[Problem]:
        node = spec.written
        yield from self._keys(node, current_name(spec.type).removeprefix(PREFIX))
        if current_name(spec.type).startswith(PREFIX + "core.http.") and isinstance(
            options := node.entries.get("options"), Mapping
        ):
            yield from self._keys(options, "http")
        if isinstance(spec, TaskSpec):
            yield from self._keys(node, "task")
            yield from self._keys(node, "script") if "taskRunner" in _fields(spec) else ()
            if self.target == "1.3" and (key := node.keys.get("when")):
                yield self._lacks('"when" on a task', key, 'write "runIf"', replacement(key, "runIf", safe=True))
            return
        yield from self._keys(node, "trigger")
        if self.target == "2.0" and (key := node.keys.get("conditions") or node.keys.get("scheduleConditions")):
            yield self._lacks("conditions on a trigger", key, *conditions_as_when(self.outline.text, node, key))

    def calls(self) -> Iterator[Problem]:
        for site in self.outline.sites:
            reading = reading_of(site.node.text, self.outline.document.compat)
            for call in reading.calls:
                kind = KINDS.get(type(call))
                if kind and (builtin := builtins(kind).get(call.name)) and self.target not in builtin.generations:
                    span, rewrite = name_span(self.outline, site, call), generations.CALLS.get((kind, call.name))
                    fix = (
                        Fix(f'Write "{rewrite}"', (Edit(*span, rewrite),), True)
                        if rewrite and rewrite.isalpha()
                        else None
                    )
                    message = f'Kestra {self.target} has no {kind} "{call.name}"'
                    yield Problem("warning", _REFUSED, message, *span, f"write {rewrite}" if rewrite else None, fix)
            for path in (read.path for read in reading.reads if read.path.name == "schedule" and self.target == "2.0"):
                span = span_in(self.outline.text, site.node, path.start, path.start + len(path.name))
                fix = Fix('Write "trigger"', (Edit(*span, "trigger"),), True)
                yield Problem("warning", _REFUSED, 'Kestra 2.0 has no variable "schedule"', *span, "write trigger", fix)

    def behaviour(self) -> Iterator[Problem]:
        """Where the same YAML does something else there than it does in this workspace."""
        for task in self.outline.tasks:
            retry = task.written.entries.get("retry")
            if self.target == "1.3" and isinstance(retry, Mapping) and retry.text("type") == "exponential":
                message = "its waits grow by steps, not by a factor, and the first retry comes at once"
                yield self._differs(message, retry.entries["type"], 'use "type: constant" where the pause matters')
        if self.target == self.outline.document.compat:
            return
        for spec in (*self.outline.tasks, *self.outline.triggers):
            yield from self._behaviour_of(spec)
        for site in self.outline.sites:
            yield from self._expression_behaviour(site)

    def _behaviour_of(self, spec: Spec) -> Iterator[Problem]:
        node, name, to_2 = spec.node, current_name(spec.type).removeprefix(PREFIX), self.target == "2.0"
        place = spec.written.entries.get("type", spec.anchor)
        is_concurrent = isinstance(spec, TaskSpec) and layout_of(spec) and "onChildFailure" in _fields(spec)
        if is_concurrent and "onChildFailure" not in node.entries:
            if to_2:
                yield self._differs("a failed child interrupts its siblings", place, 'add "onChildFailure: CONTINUE"')
            else:
                yield self._differs("the siblings of a failed child run to their end", place, None)
        if name == "fs.local.Delete" and "recursive" not in node.entries:
            yield self._differs(f"a folder is {'not ' * to_2}deleted with all it holds", place, 'set "recursive"')
        if name == "core.trigger.Flow":
            if "states" not in node.entries and "ExecutionStatus" not in self.outline.text[node.start : node.end]:
                heard = "only SUCCESS and WARNING" if to_2 else "every end, and PAUSED"
                yield self._differs(f"a Flow trigger without states hears {heard}", place, 'list the "states"')
            if key := spec.written.keys.get("inputs"):
                outcome = "a FAILED execution" if to_2 else "no execution"
                yield self._differs(f"inputs that fail to render make {outcome}", key, "give each a fallback with ??")

    def _expression_behaviour(self, site: Site) -> Iterator[Problem]:
        text, compat = site.node.text, self.outline.document.compat
        ours, theirs = reading_of(text, compat), reading_of(text, self.target)
        if not (ours.template and theirs.template):
            return
        their_spans = {(node.start, node.end) for node in tree.walk(theirs.template)}
        parsed = {id(call.arguments[0].value) for call in ours.calls if call.name == "fromIon" and call.arguments}
        for node in tree.walk(ours.template):
            if isinstance(node, tree.Binary) and node.operator in ("??", "???", "isIn"):
                if (node.start, node.end) not in their_spans:
                    yield self._precedence(site, node, compat)
            elif (
                isinstance(node, tree.Call) and node.name == "read" and id(node) not in parsed and self._reads_ion(node)
            ):
                span = span_in(self.outline.text, site.node, node.start, node.end)
                result = "bytes" if self.target == "2.0" else "text"
                message = f"in Kestra {self.target}, read() of an Ion file gives {result}"
                yield Problem("warning", _DIFFERS, message, *span, "fromIon(read(uri), allRows=true) works in both")

    def _precedence(self, site: Site, node: tree.Binary, compat: str) -> Problem:
        # Parentheses that spell out today's reading: around the whole in 1.3, and around each side in 2.0.
        parts = (
            [node] if compat == "1.3" else [side for side in (node.left, node.right) if not isinstance(side, _ATOMS)]
        )
        spans = [span_in(self.outline.text, site.node, part.start, part.end) for part in parts]
        edits = tuple(Edit(at, at, mark) for span in spans for at, mark in zip(span, "()", strict=True))
        how = "more loosely" if self.target == "2.0" else "more tightly"
        message = f'in Kestra {self.target}, "{node.operator}" binds {how}, so this is read another way'
        fix = Fix("Add parentheses", edits, safe=True) if edits else None
        span = span_in(self.outline.text, site.node, node.start, node.end)
        return Problem("warning", _DIFFERS, message, *span, "add parentheses", fix)

    def _reads_ion(self, call: tree.Call) -> bool:
        path = call.arguments[0].value if call.arguments else None
        if not (isinstance(path, tree.Path) and path.name == "outputs" and path.steps):
            return False
        source = self.outline.by_id.get(tree.constant_key(path.steps[0]))
        return source is not None and (source.type.endswith("ToIon") or source.node.text("fetchType") == "STORE")

    def _keys(self, node: Mapping, holder: str) -> Iterator[Problem]:
        for key, rewrite in self.lacks.properties.get(holder, {}).items():
            if key in node.keys:
                yield self._lacks(f'"{key}"', node.keys[key], rewrite)

    def _lacks(self, what: str, node: Node, hint: str, fix: Fix | None = None) -> Problem:
        return Problem("warning", _REFUSED, f"Kestra {self.target} has no {what}", node.start, node.end, hint, fix)

    def _differs(self, how: str, node: Node, hint: str | None) -> Problem:
        return Problem("warning", _DIFFERS, f"in Kestra {self.target}, {how}", node.start, node.end, hint)


_ATOMS = (tree.Path, tree.Literal, tree.Call, tree.Group, tree.Access)


def _fields(spec: Spec) -> tuple[str, ...]:
    return spec.kind.__struct_encode_fields__ if spec.kind else ()
