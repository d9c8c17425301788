"""Loading: a flow's text to the flow, with everything that Kestra would refuse to save."""

import re
from collections.abc import Iterable
from collections.abc import Sequence as Listed
from functools import cached_property
from typing import Any

from engine.expressions import may_block
from engine.model.defaults import PluginDefaults, defaults_in
from engine.model.flow import Flow
from engine.model.inputs import FormInput, InputBase
from engine.model.models import model_shape
from engine.model.nodes import Mapping, Node, Scalar, Sequence, node_of, scalars_in
from engine.model.pending import BROKEN
from engine.model.problems import Problem, Source
from engine.model.reader import Reader, anchor_of
from engine.model.specs import TaskSpec
from engine.model.yaml import YamlError, parse_yaml

_RESERVED_IDS = frozenset(
    ("pause", "resume", "force-run", "change-status", "kill", "executions", "search", "source", "disable", "enable")
)


class Document:
    """A flow's text and what it means.

    Loading never raises. `flow` holds every part that could be read, so it is fit to run only without `errors`.
    `root` is None if the text is not a YAML map.
    """

    def __init__(self, source: Source, compat: str = "1.3", plugin_defaults: Listed[Any] = ()) -> None:
        self.source = source
        self.compat = compat
        self.root: Mapping | None = None
        self.flow = Flow(id="", namespace="", tasks=[])
        self.tasks: list[TaskSpec] = []  # at every depth, in the order of the text
        self.problems: list[Problem] = []
        self.defaults = PluginDefaults([], [], compat)
        if root := self._parse():
            self.root = root
            own = defaults_in(root.entries.get("pluginDefaults") or root.entries.get("taskDefaults"))
            self.defaults = PluginDefaults(own, defaults_in(node_of(list(plugin_defaults))), compat)
            self._read(root, Reader(self.defaults, compat))

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @cached_property
    def tasks_by_id(self) -> dict[str, TaskSpec]:
        return {spec.id: spec for spec in self.tasks}

    @cached_property
    def may_block(self) -> bool:
        """Whether an expression in it waits for the network or for another flow, and so must render in a thread."""
        text = self.source.text
        if self.root is None or not ("http(" in text or "subflow(" in text):
            return False
        return any(may_block(scalar.text) for scalar in scalars_in(self.root))

    @cached_property
    def secret_names(self) -> set[str]:
        """Those that the text names outright. One whose name is computed is known only once it is read."""
        if "secret(" not in self.source.text:
            return set()
        return set(re.findall(r"""\bsecret\(\s*(?:key\s*=\s*)?\\?['"]{1,2}([\w.-]+)\\?['"]""", self.source.text))

    def place(self, offset: int) -> str:
        """`file:line:column`, for messages."""
        line, column = self.source.position(offset)
        return f"{self.source.path or self.flow.name}:{line}:{column}"

    def _parse(self) -> Mapping | None:
        try:
            root = parse_yaml(self.source.text, self.problems.append)
        except YamlError as error:
            self.problems.append(error.problem)
            return None
        if isinstance(root, Mapping):
            return root
        message = "this is not a flow" if root else "the file is empty"
        self.problems.append(Problem("error", "not-a-flow", message, 0, 0, "a flow has an id, a namespace and tasks"))
        return None

    def _read(self, root: Mapping, reader: Reader) -> None:
        values = model_shape(Flow, False).read_fields(root, reader)
        usable = {name: value for name, value in values.items() if value is not BROKEN}
        stand_ins: dict[str, Any] = {
            "id": root.text("id") or "",
            "namespace": root.text("namespace") or "",
            "tasks": [],
        }
        self.flow = Flow(**stand_ins | usable)
        self.tasks = reader.tasks
        _check_names(self.flow, root, reader)
        _check_inputs(self.flow, root, reader)
        for spec in (*self.tasks, *self.flow.triggers):
            if spec.kind and spec.properties is not BROKEN:
                spec.kind.check(spec, self.flow, reader)
        # A fault in pluginDefaults or under an anchor is met once for each task that uses it.
        self.problems = sorted(dict.fromkeys(self.problems + reader.problems), key=lambda problem: problem.start)


def maps_under(root: Mapping, key: str) -> list[Mapping]:
    node = root.entries.get(key)
    return [item for item in node.items if isinstance(item, Mapping)] if isinstance(node, Sequence) else []


def flat_inputs(inputs: Iterable[InputBase]) -> dict[str, InputBase]:
    """The inputs that take a value, by full id: a FORM's children stand in its place, as `form.child`."""
    flat: dict[str, InputBase] = {}
    for declared in inputs:
        if isinstance(declared, FormInput):
            flat |= {f"{declared.id}.{child.id}": child for child in declared.inputs}
        else:
            flat[declared.id] = declared
    return flat


def _check_names(flow: Flow, root: Mapping, reader: Reader) -> None:
    if flow.id in _RESERVED_IDS:
        reader.report("error", "invalid-value", f'Kestra reserves the flow id "{flow.id}"', root.entries["id"])
    groups = {noun: maps_under(root, f"{noun}s") for noun in ("input", "output", "trigger")}
    for noun, nodes in (groups | {"task": [spec.written for spec in reader.tasks]}).items():
        seen: set[str] = set()
        for node in nodes:
            place: Node | None = node.entries.get("id") or node.entries.get("name")
            if isinstance(place, Scalar) and place.text:
                if place.text in seen:
                    message = f'another {noun} already has the id "{place.text}"'
                    reader.report("error", "duplicate-id", message, place, "rename one of them")
                seen.add(place.text)


def _check_inputs(flow: Flow, root: Mapping, reader: Reader) -> None:
    places = {node.text("id") or node.text("name"): anchor_of(node) for node in maps_under(root, "inputs")}
    inputs = flat_inputs(flow.inputs)
    for declared in flow.inputs:
        if declared.defaults and not declared.required:
            message = f'input "{declared.id}" has a default, so Kestra 1.3 refuses "required: false" on it'
            reader.report("warning", "not-portable", message, places[declared.id], 'drop "required", or use "prefill"')
    needs = {name: declared.depends_on.inputs for name, declared in inputs.items() if declared.depends_on}
    if cycle := find_cycle(needs):
        message = f"inputs depend on one another in a circle: {' -> '.join(cycle)}"
        reader.report("error", "dependency-cycle", message, places.get(cycle[0]) or root.keys["inputs"])


def find_cycle(needs: dict[str, list[str]]) -> list[str] | None:
    """A circle of names, each needed by the next, if there is one."""
    if not needs:
        return None
    from graphlib import CycleError, TopologicalSorter

    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return list(error.args[1])
    return None
