"""What has changed in a flow since it ran, as far as that bears on reusing the results."""

from typing import Any, NamedTuple

from engine.model.document import Document
from engine.model.nodes import Mapping, Node, Sequence, data_of
from engine.model.specs import TaskSpec


class Change(NamedTuple):
    """`task_id` is the first task that is affected, or None if any may be."""

    what: str
    task_id: str | None


def first_change(ran: Document, now: Document, before: str) -> Change | None:
    """The earliest change that stands before a task, and that a rerun from that task would pass over."""
    for key in ("inputs", "variables"):
        old, new = (document.root and document.root.entries.get(key) for document in (ran, now))
        if (old and data_of(old)) != (new and data_of(new)):
            return Change(f"the {key}", None)
    for spec in now.tasks:
        if spec.id == before:
            break
        earlier = ran.tasks_by_id.get(spec.id)
        if earlier is None or _own_properties(earlier) != _own_properties(spec):
            return Change(spec.id, spec.id)
    return None


def _own_properties(spec: TaskSpec) -> Any:
    """A task with its defaults merged in, and without the tasks inside it."""
    children = {id(child.written) for child in spec.children}

    def data(node: Node) -> Any:
        if isinstance(node, Mapping):
            return {key: data(value) for key, value in node.entries.items() if id(value) not in children}
        if isinstance(node, Sequence):
            return [data(item) for item in node.items if id(item) not in children]
        return node.text

    return data(spec.node)
