"""Checks a read of `outputs`: whether the task has run by then, and gives what is asked of it."""

from engine.analysis.checks.spot import Spot
from engine.analysis.names import Symbol
from engine.analysis.order import Obstacle, obstacle
from engine.analysis.outline import iteration_of, lineage, loop_value
from engine.model.models import model_shape
from engine.model.nodes import Scalar, Sequence, scalars_in
from engine.model.problems import Edit, Fix
from engine.model.specs import TaskSpec

_OBSTACLES: dict[Obstacle, tuple[str, str, str]] = {
    "itself": ("output-not-ready", "has no outputs while it starts", "read them in a later task"),
    "later": ("output-not-ready", "has not run by then", "move it earlier, or give a fallback with ??"),
    "parallel": ("parallel-output", "runs at the same time, and may not have ended", "put the two in a Sequential"),
    "independent": ("parallel-output", "may not have ended by then", "add it to this task's dependsOn"),
    "branch": ("output-not-ready", "is in another branch, so it has not run", "give a fallback with ??"),
    "loop": ("loop-output", "is inside a Loop, which hides its outputs", 'declare them in the Loop\'s "outputs"'),
    "disabled": ("output-not-ready", "is disabled, so it never runs", "give a fallback with ??"),
}
FETCH_TYPES = {"row": "FETCH_ONE", "rows": "FETCH", "uri": "STORE"}
_OLD_FETCH_KEYS = ("fetch", "fetchOne", "store")
_COMMON_OUTPUTS = ("uri", "uris", "body", "value", "values", "row", "rows", "size", "vars", "outputs", "outputFiles")


def check_outputs(at: Spot, source: TaskSpec) -> None:
    same_iteration = len(at.keys) < 2 or "taskrun.value" in at.site.node.text[at.path.start : at.path.end]
    found = obstacle(at.outline, at.site, source, same_iteration=same_iteration)
    if at.read.is_guarded or (found and at.is_tested_around()):
        return
    if found:
        code, why, hint = _OBSTACLES[found]
        at.report(code, f'task "{source.id}" {why}', at.key_span(0), hint)
    elif "outputFiles" in at.keys[1:]:
        _check_output_files(at, source, at.keys.index("outputFiles", 1))


def skips_iteration(at: Spot, index: int, level: Symbol) -> bool:
    """Report a key that is an output's name where a loop's value must stand."""
    key, source = at.keys[index], at.outline.by_id.get(str(at.keys[0]))
    if at.path.name not in ("outputs", "tasks") or type(key) is not str or source is None:
        return False
    loops = [spec.parent for spec in lineage(source) if spec.parent and iteration_of(spec) == "each"]
    if index > len(loops):
        return False
    while level.each:
        level = level.each
    loop = loops[index - 1]
    values = loop.node.entries.get("values") or loop.node.entries.get("value")
    is_output = key in (level.members or _COMMON_OUTPUTS)
    if not is_output or (values and any(key in each.text for each in scalars_in(values) if "{" not in each.text)):
        return False
    reader, before = at.site.owner, at.before(index)
    hint, fix = f"pick one, as in {before}['a value'].{key}, or take all with {before} | jq('.[].{key}')", None
    if isinstance(reader, TaskSpec) and loop in reader.ancestors():
        end, step = at.span(at.path.start, at.path.start + len(before))[1], f"[{loop_value(reader, loop)}]"
        hint, fix = f"write {before}{step}.{key}", Fix("Read the current iteration", (Edit(end, end, step),))
    message = f'task "{source.id}" runs in the loop "{loop.id}", so its outputs are listed by value'
    at.report("loop-output", message, at.key_span(index), hint, fix)
    return True


def check_fetch_type(at: Spot, index: int) -> None:
    """A query gives only one of `row`, `rows` and `uri`."""
    source = at.outline.by_id.get(str(at.keys[0])) if at.path.name == "outputs" else None
    if at.read.is_guarded or not (source and source.kind and "fetchType" in model_shape(source.kind).fields):
        return
    actual, needed = source.constant("fetch_type"), FETCH_TYPES[str(at.keys[index])]
    if actual not in (None, needed) and source.node.entries.keys().isdisjoint(_OLD_FETCH_KEYS):
        message = f'task "{source.id}" gives no "{at.keys[index]}" with the fetchType {actual}'
        at.report("unknown-output", message, at.key_span(index), f'give it "fetchType: {needed}"')


def _check_output_files(at: Spot, source: TaskSpec, index: int) -> None:
    if not source.kind or "outputFiles" not in model_shape(source.kind).fields:
        return
    if any("outputdir" in each.text.lower().replace("_", "") for each in scalars_in(source.node)):
        return
    declared, name = source.node.entries.get("outputFiles"), (*at.keys, None)[index + 1]
    if declared is None or (isinstance(declared, Scalar) and declared.is_null):
        hint = f'add "outputFiles: [{name}]" to it' if name else 'list the files to keep in its "outputFiles"'
        at.report("no-output-files", f'task "{source.id}" declares no outputFiles', at.key_span(index), hint)
    elif isinstance(declared, Sequence) and type(name) is str:
        from fnmatch import fnmatchcase

        patterns = [each.text for each in scalars_in(declared)]
        loose = [pattern.replace("**/", "*").removeprefix("./").removeprefix("/") for pattern in patterns]
        if not any("{" in each or ":" in each or fnmatchcase(name, f"*{each}*") for each in loose):
            message = f'"{name}" matches none of the outputFiles of task "{source.id}"'
            at.report("no-output-files", message, at.key_span(index + 1), f"it keeps {', '.join(patterns)}")
