"""A flow's tasks as a tree, and the places where its expressions stand."""

from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

from msgspec import Struct

from engine.analysis.structure import field_of, inner_shape, is_later, models_of
from engine.expressions import is_template
from engine.model.document import Document, maps_under
from engine.model.flow import Flow
from engine.model.models import ModelShape, model_shape
from engine.model.nodes import NOWHERE, Mapping, Node, Scalar, Sequence
from engine.model.options import TaskOptions, TriggerOptions
from engine.model.problems import Problem
from engine.model.reader import Reader
from engine.model.shapes import Shape
from engine.model.specs import Spec, TaskSpec

_SLOTS = {"tasks", "then", "else", "cases", "defaults", "errors", "finally"}
_NO_NODE = Scalar("", "", NOWHERE, NOWHERE)


class Site(Struct, gc=False):
    """A scalar that is rendered. `key` is the property of its task or trigger, or else the section of the flow.

    `is_later` is true where the type renders it itself, or flowdeck lacks the type, so there may be more variables.
    """

    node: Scalar
    owner: Spec | None
    key: str
    is_later: bool = False

    @property
    def is_variable(self) -> bool:
        return self.owner is None and self.key == "variables"

    @property
    def reads_other_flow(self) -> bool:
        """Whether `inputs` and `outputs` are those of a subflow here, or of the execution that fired a trigger."""
        if isinstance(self.owner, TaskSpec):
            return self.key == "outputs" and called_flow(self.owner, "") is not None
        return self.owner is not None and self.owner.type.endswith(".Flow")


class Outline:
    """Unlike the document, it also has the tasks under a type or a property that flowdeck does not know."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.text = document.source.text
        self.root = document.root or Mapping({}, {}, 0, 0)
        self.triggers = document.flow.triggers
        self.problems: list[Problem] = []  # of the tasks that the document lacks
        self.tasks = list(document.tasks)
        for spec in self.tasks:  # the list grows as it is read
            if spec.kind is None or (spec.is_flowable and document.problems):
                self.tasks += self._unread_children(spec)
        if len(self.tasks) > len(document.tasks):
            self.tasks.sort(key=lambda spec: spec.written.start)

    @cached_property
    def by_id(self) -> dict[str, TaskSpec]:
        return {spec.id: spec for spec in self.tasks}

    @cached_property
    def by_node(self) -> dict[int, Spec]:
        """The tasks and triggers, by the identity of the map that each is written as."""
        return {id(spec.written): spec for spec in (*self.tasks, *self.triggers)}

    @cached_property
    def position(self) -> dict[TaskSpec, int]:
        return {spec: index for index, spec in enumerate(self.tasks)}

    @cached_property
    def children(self) -> dict[TaskSpec | None, list[TaskSpec]]:
        found: dict[TaskSpec | None, list[TaskSpec]] = {}
        for spec in self.tasks:
            found.setdefault(spec.parent, []).append(spec)
        return found

    @cached_property
    def depends_on(self) -> dict[str, list[Scalar]]:
        """What each task of a Dag waits for."""
        found: dict[str, list[Scalar]] = {}
        for entry in (entry for parent in self.children if parent for entry in maps_under(parent.written, "tasks")):
            task, needs = entry.entries.get("task"), entry.entries.get("dependsOn")
            if isinstance(task, Mapping) and isinstance(needs, Sequence):
                found[task.text("id") or ""] = [need for need in needs.items if isinstance(need, Scalar)]
        return found

    def waits_for(self, task: TaskSpec, other: TaskSpec) -> bool:
        """Whether a task of a Dag depends on another, directly or not."""
        return bool(self._upstream.get(task.id, 0) >> self.position[other] & 1)

    @cached_property
    def _upstream(self) -> dict[str, int]:
        """For each task of a Dag, a bit at the position of each that it waits for."""
        from graphlib import CycleError, TopologicalSorter

        needs = {
            name: [each.text for each in nodes if each.text in self.by_id] for name, nodes in self.depends_on.items()
        }
        upstream: dict[str, int] = {}
        try:
            for name in TopologicalSorter(needs).static_order():
                upstream[name] = 0
                for need in needs.get(name, ()):
                    upstream[name] |= upstream[need] | 1 << self.position[self.by_id[need]]
        except CycleError:  # an error already, which needs no warnings on top
            return dict.fromkeys(self.by_id, -1)
        return upstream

    @cached_property
    def sites(self) -> list[Site]:
        """A scalar in pluginDefaults comes once for each task that takes it, and once for itself."""
        sites: list[Site] = []
        for specs, options in ((self.tasks, TaskOptions), (self.triggers, TriggerOptions)):
            common = model_shape(options, False)
            for spec in specs:
                self._collect_properties(spec, common, sites)
        fields = model_shape(Flow, False).spellings
        for key, node in self.root.entries.items():
            if key in ("variables", "pluginDefaults", "taskDefaults"):
                self._collect(node, None, Site(_NO_NODE, None, key, True), sites)
            elif key in fields and key != "tasks" and type(node) is not Scalar:
                self._collect(node, fields[key].shape, Site(_NO_NODE, None, key), sites)
        return sites

    def _collect_properties(self, spec: Spec, common: ModelShape, sites: list[Site]) -> None:
        for key, node in spec.node.entries.items():
            if type(node) is Scalar and "{" not in node.text:
                continue
            if field := common.spellings.get(key):
                self._collect(node, field.shape, Site(_NO_NODE, spec, key), sites)
            else:
                field = model_shape(spec.kind).spellings.get(key) if spec.kind else None
                shape = field.shape if field else None
                self._collect(node, shape, Site(_NO_NODE, spec, key, shape is None or is_later(shape)), sites)

    def _collect(self, node: Node, shape: Shape | None, around: Site, sites: list[Site]) -> None:
        if isinstance(node, Scalar):
            if is_template(node.text) and (shape is None or shape.rendered) and node.start != NOWHERE:
                sites.append(Site(node, around.owner, around.key, around.is_later))
        elif isinstance(node, Sequence):
            inner = inner_shape(shape, node)
            for item in node.items:
                self._collect(item, inner, around, sites)
        elif id(node) not in self.by_node:
            models, inner = models_of(shape, node), inner_shape(shape, node)
            for key, child in node.entries.items():
                field = field_of(models, key)
                if "{" in key and not field:
                    self._collect(node.keys[key], shape, around, sites)
                own = field.shape if field else inner
                is_unsure = around.owner is not None and (own is None or is_later(own))
                self._collect(child, own, Site(_NO_NODE, around.owner, around.key, around.is_later or is_unsure), sites)

    def _unread_children(self, spec: TaskSpec) -> list[TaskSpec]:
        entries = spec.written.entries
        # Under a flowable, the key is a misspelt one. Another type may list things that only look like tasks.
        unread = entries.keys() - model_shape(spec.kind).spellings.keys() - {"assets"} if spec.kind else _SLOTS
        found = [pair for key, node in entries.items() if key in unread for pair in _tasks_in(key, node)]
        if not found:
            return []
        reader = Reader(self.document.defaults, self.document.compat)
        for slot, node in found:
            child = TaskSpec.own_shape(False).read(node, reader)
            child.parent, child.slot = spec, slot
        self.problems += reader.problems
        return reader.tasks


def _tasks_in(key: str, node: Node) -> Iterator[tuple[tuple[str, ...], Mapping]]:
    """The tasks in a list, in the entries of a Dag or in the cases of a Switch, each with its slot."""
    lists = {(key, case): item for case, item in node.entries.items()} if isinstance(node, Mapping) else {(key,): node}
    for slot, items in lists.items():
        for item in items.items if isinstance(items, Sequence) else ():
            task = item.entries.get("task", item) if isinstance(item, Mapping) else item
            if isinstance(task, Mapping) and task.text("id") and (task.text("type") or "").count(".") > 1:
                yield slot, task


def layout_of(spec: TaskSpec | None) -> str | None:
    """How the children of a task, or of the flow, relate. None if flowdeck cannot tell."""
    return "sequence" if spec is None else getattr(spec.kind, "layout", None)


def iteration_of(spec: TaskSpec) -> str | None:
    """How a task's parent repeats it. The handlers of a ForEach run once, and those of a Loop for each item."""
    iterates = getattr(spec.parent.kind, "iterates", None) if spec.parent else None
    return None if iterates == "each" and spec.slot[:1] != ("tasks",) else iterates


def lineage(spec: TaskSpec) -> list[TaskSpec]:
    """A task and those around it, outermost first."""
    return [spec, *spec.ancestors()][::-1]


def value_holder(spec: TaskSpec) -> TaskSpec:
    """The task whose `taskrun.value` this one reads: a WorkingDirectory passes its own on to its children."""
    return spec.parent if spec.parent and getattr(spec.parent.kind, "shares_folder", False) else spec


def loop_value(spec: TaskSpec, loop: TaskSpec) -> str:
    """How a task reads the value of a ForEach around it, which only the task directly under that loop has."""
    if value_holder(spec).parent is loop:
        return "taskrun.value"
    between = takewhile(lambda each: each.parent is not loop, spec.ancestors())
    # `parents` leaves out the tasks that have neither a value nor outputs.
    depth = sum(
        iteration_of(each) == "each" or layout_of(each) == "choice" or getattr(each.kind, "iterates", None) == "rounds"
        for each in between
    )
    return f"parents[{depth}].taskrun.value" if depth else "parent.taskrun.value"


def called_flow(spec: Spec, own_namespace: str) -> tuple[str, str] | None:
    """The namespace and id of the subflow that a task starts, as they are written."""
    namespace, flow_id = spec.node.text("namespace"), spec.node.text("flowId")
    if not (isinstance(spec, TaskSpec) and namespace and flow_id and ".flow" in spec.type):
        return None
    return own_namespace if "".join(namespace.split()) == "{{flow.namespace}}" else namespace, flow_id
