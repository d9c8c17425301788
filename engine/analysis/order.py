"""Whether a task has run by the time that an expression is rendered."""

from typing import Literal

from engine.analysis.outline import Outline, Site, iteration_of, layout_of, lineage
from engine.model.specs import TaskSpec

Obstacle = Literal["itself", "later", "parallel", "independent", "branch", "loop", "disabled"]

_HANDLERS = {"errors": 1, "finally": 2, "listeners": 3, "afterExecution": 4}
_BEFORE_ANY_TASK = ("inputs", "checks")


def obstacle(outline: Outline, site: Site, source: TaskSpec, *, same_iteration: bool = True) -> Obstacle | None:
    """Why the outputs of `source` are not there at the site. None if they are, or if only a run can tell."""
    reader, theirs = site.owner, lineage(source)
    if any(spec.options.disabled for spec in theirs):
        return "disabled"
    if not isinstance(reader, TaskSpec):
        if reader is None and site.key == "outputs":
            return "later" if _stage(theirs[0]) > _HANDLERS["finally"] else _hidden(theirs)
        return "later" if reader is None and site.key in _BEFORE_ANY_TASK else None
    ours = lineage(reader)
    shared = 0
    while shared < min(len(ours), len(theirs)) and ours[shared] is theirs[shared]:
        shared += 1
    repeats = [iteration_of(spec) for spec in ours[: shared + 1]]
    if "rounds" in repeats or ("each" in repeats and not same_iteration):
        return None
    if reader is source:
        return None if layout_of(source) or source.kind is None else "itself"
    if shared == len(theirs):
        return None
    if shared == len(ours):
        return "later" if layout_of(reader) == "choice" else None
    return _between_siblings(outline, ours[shared], theirs[shared]) or _hidden(theirs[shared + 1 :])


def _between_siblings(outline: Outline, ours: TaskSpec, theirs: TaskSpec) -> Obstacle | None:
    if _stage(ours) != _stage(theirs):
        return "later" if _stage(theirs) > _stage(ours) else None
    layout = "sequence" if _stage(ours) else layout_of(ours.parent)
    if ours.slot != theirs.slot:
        return "branch" if layout == "choice" else None
    if layout == "graph":
        return None if outline.waits_for(ours, theirs) else "independent"
    if layout == "parallel" and ours.parent and ours.parent.node.text("concurrent") != "1":
        return "parallel"
    return "later" if layout and outline.position[theirs] > outline.position[ours] else None


def _stage(spec: TaskSpec) -> int:
    return _HANDLERS.get(spec.slot[0], 0) if spec.slot else 0


def _hidden(specs: list[TaskSpec]) -> Obstacle | None:
    return "loop" if any(iteration_of(spec) == "item" for spec in specs) else None
