"""The names that an expression can read at each place in a flow, for checking, completion and hover alike."""

from functools import cache, cached_property
from typing import Annotated, Any, get_args, get_origin

from msgspec import Struct, structs

from engine.analysis.outline import Outline, Site, iteration_of, layout_of, lineage
from engine.model.document import maps_under
from engine.model.nodes import Mapping, Node, Scalar, Sequence
from engine.model.plugin import Plugin, Task
from engine.model.specs import TaskSpec


class Symbol(Struct, gc=False):
    """Something that can be read. Unless it `is_closed`, a run may find more than its `members`.

    `each` is what any index leads to. `place` is where the flow declares it. What `is_text` has no members.
    """

    doc: str = ""
    members: "dict[str, Symbol]" = {}
    is_closed: bool = False
    each: "Symbol | None" = None
    place: Node | None = None
    is_text: bool = False


def _record(doc: str, /, **members: str | Symbol) -> Symbol:
    return Symbol(doc, {name: Symbol(item) if isinstance(item, str) else item for name, item in members.items()}, True)


_TASK_RUN = _record(
    "This run of the task.",
    id="The task run's id.",
    startDate="When it started.",
    attemptsCount="How many attempts came before this one.",
    parentId="The id of the task run around it.",
    value=Symbol("The current value, in a task directly under a ForEach.", is_text=True),
    iteration="The number of the current value, from 0.",
    items="The URI of the current batch of a ForEachItem.",
)
_PARENT = _record(
    "The nearest task around this one that has a value or outputs.",
    taskrun=_record("Its task run.", value=Symbol("The loop's current value.", is_text=True)),
    outputs="Its outputs.",
)
_FIXED = {
    "flow": _record(
        "This flow.", id="Its id.", namespace="Its namespace.", revision="Its revision.", tenantId="Always main."
    ),
    "execution": _record(
        "This execution.",
        id="Its id.",
        startDate="When it started.",
        state="Its state.",
        originalId="The id of the execution that it replays, or its own.",
        outputs="The flow's outputs, once they exist.",
    ),
    "task": _record("This task.", id="Its id.", type="Its type."),
    "taskrun": _TASK_RUN,
    "workerTaskrun": structs.replace(_TASK_RUN, doc="The task run of the WorkingDirectory around this task."),
    "parent": _PARENT,
    "parents": Symbol("The tasks around this one that have a value or outputs, nearest first.", each=_PARENT),
    "item": _record(
        "The current item of a Loop.",
        value=Symbol("Its value.", is_text=True),
        index="Its number, from 0.",
        key="Its key, in a loop over a map.",
        parent="The item of the Loop around this one.",
        parents="The items of all the Loops around this one, outermost first.",
    ),
    "labels": Symbol("The execution's labels."),
    "envs": Symbol("The environment variables that start with ENV_, without that prefix and in lower case."),
    "globals": Symbol("The `globals` in flowdeck.toml."),
    "kestra": _record("This installation.", environment="Its name.", url="Its address."),
}
# The root names that depend on the flow, and the attribute of `Names` that holds each.
_DECLARED = {
    "inputs": "inputs",
    "vars": "variables",
    "outputs": "outputs",
    "tasks": "states",
    "trigger": "trigger",
    "schedule": "trigger",
}
ROOT_NAMES = (*_DECLARED, *_FIXED)

_FROM_CALLER = {
    name: Symbol(f"The {what} that started this flow as a subflow.")
    for name, what in {
        "executionId": "id of the execution",
        "namespace": "namespace of the flow",
        "flowId": "id of the flow",
        "flowRevision": "revision of the flow",
        "taskId": "id of the task",
        "taskRunId": "id of the task run",
        "taskRunValue": "loop value of the task run",
        "taskRunIteration": "iteration of the task run",
    }.items()
}
# Every Kestra type that has `inputFiles` renders them with these.
_BESIDE_FILES = ("workingDir", "outputDir", "outputFiles", "bucketPath")


class Names:
    """The names of one flow. Each root is built when it is first read."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline

    def root(self, name: str) -> Symbol | None:
        return getattr(self, _DECLARED[name]) if name in _DECLARED else _FIXED.get(name)

    def follow(self, name: str, keys: tuple[object, ...]) -> Symbol | None:
        """What a path leads to, if that is known."""
        symbol = self.root(name)
        for key in keys:
            symbol = symbol and (symbol.members.get(str(key)) or symbol.each)
        return symbol

    @cached_property
    def inputs(self) -> Symbol:
        inputs = Symbol("The values that this run was given.", {}, True)
        _add_inputs(inputs, self.outline.root)
        return inputs

    @cached_property
    def variables(self) -> Symbol:
        variables = Symbol("The flow's variables.", {}, True)
        if isinstance(declared := self.outline.root.entries.get("variables"), Mapping):
            variables.members = _data(declared).members
        elif isinstance(declared, Sequence):  # an error already, which needs no warnings on top
            variables.is_closed = False
        for spec in self.outline.tasks:
            if spec.type.endswith(".SetVariables") and (changes := spec.node.entries.get("variables")):
                keys = changes.keys if isinstance(changes, Mapping) else {"{{": changes}
                variables.is_closed &= not any("{" in key for key in keys)
                for key in (key for key in keys if "{" not in key):
                    variables.members[key] = Symbol(f'Set by the task "{spec.id}".', place=keys[key])
        return variables

    @cached_property
    def outputs(self) -> Symbol:
        return self._of_each_task("The outputs of the tasks that have run, by id.", None)

    @cached_property
    def states(self) -> Symbol:
        return self._of_each_task("The tasks that have run, by id.", _record("", state="The task run's state."))

    @cached_property
    def trigger(self) -> Symbol:
        trigger = Symbol("What the trigger found. A run by hand has none.", {}, True)
        for spec in self.outline.triggers:
            found = outputs_of(spec.kind)
            trigger.members |= found.members
            trigger.is_closed &= found.is_closed
        trigger.members = trigger.members | {
            name: each for name, each in _FROM_CALLER.items() if name not in trigger.members
        }
        return trigger

    def _of_each_task(self, doc: str, inner: Symbol | None) -> Symbol:
        members = {}
        for spec in self.outline.by_id.values():
            symbol = inner or _task_outputs(spec)
            for level in lineage(spec)[1:] if spec.parent else ():
                if layout_of(level.parent) is None:
                    symbol = Symbol()
                elif iteration_of(level) == "each":
                    symbol = Symbol("One iteration.", each=symbol)
            members[spec.id] = Symbol(spec.type, symbol.members, symbol.is_closed, symbol.each, spec.anchor)
            if spec.type.endswith(".ForEachItem"):
                for part in ("split", "items", "merge"):
                    members[f"{spec.id}_{part}"] = Symbol(f'A step of "{spec.id}".', place=spec.anchor)
        return Symbol(doc, members, True)


def extra_names(site: Site) -> tuple[str, ...] | None:
    """The names that a site has besides the roots, or None if only a run can tell."""
    if not isinstance(site.owner, TaskSpec):
        return None if site.is_later or site.owner or site.key == "listeners" else ()
    if site.owner.gaps:  # a property that flowdeck lacks may bring names of its own
        return None
    if not site.is_later:
        return ()
    declared = site.owner.kind.later_variables if site.owner.kind else None
    return _BESIDE_FILES if declared is None and site.key == "inputFiles" else declared


@cache
def outputs_of(kind: type[Plugin] | None) -> Symbol:
    """What a task gives as `outputs.<id>`, or a trigger as `trigger`."""
    if output := getattr(kind, "Output", None):
        return _typed(output)
    gives_none = kind and issubclass(kind, Task) and kind.run.__annotations__.get("return", Any) is None
    return Symbol(is_closed=bool(gives_none))


def _task_outputs(spec: TaskSpec) -> Symbol:
    outputs = outputs_of(spec.kind)
    if spec.gaps:  # a property that flowdeck lacks may bring outputs of its own
        return structs.replace(outputs, is_closed=False)
    if spec.type.endswith(".OutputValues") and isinstance(values := spec.node.entries.get("values"), Mapping):
        named = {key: Symbol(_data(node).doc, place=values.keys[key]) for key, node in values.entries.items()}
        given = Symbol("The rendered values.", named, not any("{" in key for key in named))
        return structs.replace(outputs, members={"values": given})
    return outputs


def _typed(annotation: Any, depth: int = 0) -> Symbol:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        doc = next((note for note in arguments[1:] if isinstance(note, str)), "")
        return structs.replace(_typed(arguments[0], depth), doc=doc)
    if origin is list:
        item = _typed(arguments[0], depth)
        return Symbol(each=item if item.members else None)
    if origin is not dict and len(kinds := [kind for kind in arguments if kind is not type(None)]) == 1:
        return _typed(kinds[0], depth)
    if origin is None and isinstance(annotation, type) and issubclass(annotation, Struct) and depth < 4:
        members = {field.encode_name: _typed(field.type, depth + 1) for field in structs.fields(annotation)}
        return Symbol("", members, is_closed=True)
    return Symbol(is_text=annotation is str)


def _add_inputs(group: Symbol, holder: Mapping) -> None:
    for node in maps_under(holder, "inputs"):
        if not isinstance(place := node.entries.get("id") or node.entries.get("name"), Scalar):
            continue
        *outer, last = place.text.split(".")
        level = group
        for part in outer:
            level = level.members.setdefault(part, Symbol("A group of inputs.", {}, True))
        about = node.text("description") or node.text("displayName")
        doc = f"{node.text('type') or 'An'} input" + (f": {about.strip()}" if about else ".")
        level.members[last] = Symbol(
            doc, {}, "inputs" in node.entries, place=place, is_text=node.text("type") == "STRING"
        )
        _add_inputs(level.members[last], node)


def _data(node: Node) -> Symbol:
    if not isinstance(node, Mapping):
        return Symbol(node.text if isinstance(node, Scalar) else "A list.", place=node)
    members = {key: _data(value) for key, value in node.entries.items()}
    return Symbol("A map.", members, not any("{" in key for key in members), place=node)
