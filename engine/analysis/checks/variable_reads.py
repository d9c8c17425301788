"""Checks a read of a variable, an input or a loop's value, which may exist and still not be usable there."""

from engine.analysis.checks.spot import Spot
from engine.analysis.names import ROOT_NAMES, extra_names
from engine.analysis.outline import iteration_of, layout_of, lineage, loop_value, value_holder
from engine.analysis.reading import reading_of
from engine.expressions import is_template, tree
from engine.model.document import maps_under
from engine.model.nodes import Mapping, Scalar, scalars_in
from engine.model.problems import Edit, Fix
from engine.model.specs import TaskSpec


def check_rendering(at: Spot) -> None:
    if at.read.is_rendered or not at.keys or at.site.is_variable:
        return
    variable = at.names.follow("vars", at.keys)
    if variable and variable.place and any(_holds_expression(at, each) for each in scalars_in(variable.place)):
        start, end = at.whole()
        written = at.site.node.text[at.path.start : at.path.end]
        message = f"{written} holds an expression, which stays text without render()"
        fix = Fix("Wrap it in render()", (Edit(start, start, "render("), Edit(end, end, ")")))
        at.report("missing-render", message, (start, end), f"write render({written})", fix)


def _holds_expression(at: Spot, node: Scalar) -> bool:
    """Braces that are meant for another tool, such as Helm, name nothing of the flow's."""
    if not is_template(node.text):
        return False
    reading = reading_of(node.text, at.outline.document.compat)
    calls_function = any(type(call) is tree.Call for call in reading.calls)
    return calls_function or any(read.path.name in ROOT_NAMES for read in reading.reads)


def check_loop_value(at: Spot) -> None:
    reader = at.site.owner
    if at.read.is_guarded or not isinstance(reader, TaskSpec) or extra_names(at.site) is None:
        return
    around = lineage(reader)
    repeats = [iteration_of(spec) for spec in around]
    if any(layout_of(spec.parent) is None for spec in around) or getattr(reader.kind, "iterates", None) == "item":
        return
    if at.path.name == "item":
        if "item" not in repeats:
            hint = "the value of a ForEach is taskrun.value" if "each" in repeats else None
            at.report("loop-value", "there is no item here, outside any Loop", at.whole(), hint)
    elif iteration_of(value_holder(reader)) != "each":
        loops = [spec.parent for spec in around if spec.parent and iteration_of(spec) == "each"]
        meant = loop_value(reader, loops[-1]) if loops else "item.value" if "item" in repeats else None
        span = at.span(at.path.start, at.path.steps[0].end)
        fix = Fix(f'Write "{meant}"', (Edit(*span, meant),)) if meant else None
        message = "only a task directly under a ForEach has taskrun.value"
        at.report("loop-value", message, span, meant and f"write {meant}", fix)


def check_input_dependency(at: Spot) -> None:
    """On Kestra, an input sees only the inputs that its `dependsOn` names."""
    name, place = ".".join(map(str, at.keys)), at.site.node.start
    for entry in maps_under(at.outline.root, "inputs"):
        if name and entry.start <= place < entry.end and "inputs" not in entry.entries:
            depends_on = entry.entries.get("dependsOn")
            named = depends_on.entries.get("inputs") if isinstance(depends_on, Mapping) else None
            roots = {each.text.partition(".")[0] for each in scalars_in(named)} if named else set()
            if name.partition(".")[0] not in roots:
                message = f'on Kestra, this input cannot read "{at.keys[0]}" without depending on it'
                at.report("not-portable", message, at.key_span(0), f"add: dependsOn: {{inputs: [{at.keys[0]}]}}")
