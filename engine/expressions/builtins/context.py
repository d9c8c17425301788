"""Functions on the template's own variables."""

from collections.abc import Mapping
from typing import Any

from engine.errors import FlowdeckError, LimitError, did_you_mean
from engine.expressions import limits, map_texts
from engine.expressions.catalogue import register
from engine.expressions.errors import ExpressionError
from engine.expressions.frame import Frame
from engine.expressions.parser import is_template, strip_raw_markers
from engine.expressions.values import describe, java_text


@register("function", "render", pure=False)
def render(to_render: Any, recursive: bool = True, *, frame: Frame) -> Any:
    """Render the expressions in text, a list or a map, again and again until nothing changes."""
    depth, variables = frame.deeper(), frame.variables()

    def render_text(text: str) -> str:
        for _ in range(limits.MAX_RENDER_PASSES):
            if not is_template(text):
                return text
            frame.session.tick()
            try:
                rendered: str = frame.session.run(text, variables, depth=depth, keep_raw=recursive)
            except ExpressionError as error:
                if depth > 1:
                    raise
                part = describe(error.template[error.start : error.end])
                raise FlowdeckError(f"{error.message} (at {part} in what is rendered)", hint=error.hint) from None
            if rendered == text or not recursive:
                return strip_raw_markers(rendered)
            text = rendered
        message = f"the text still changes after {limits.MAX_RENDER_PASSES} passes of render()"
        raise LimitError(message, hint="look for a variable that holds an expression naming itself")

    return map_texts(to_render, render_text)


@register("function", "renderOnce", pure=False)
def render_once(to_render: Any, *, frame: Frame) -> Any:
    """Render the expressions in text, a list or a map, once."""
    return render(to_render, recursive=False, frame=frame)


@register("function", "block", pure=False)
def block(name: str, *, frame: Frame) -> str:
    """Render a block of this template again."""
    blocks = frame.template.blocks
    if name not in blocks:
        raise FlowdeckError(f'there is no block "{name}"', hint=did_you_mean(name, blocks))
    return frame.inner(frame.variables()).text(blocks[name].body)


@register("function", "printContext", pure=False)
@register("function", "fetchContext", pure=False)
def fetch_context(*, frame: Frame) -> dict[str, Any]:
    """All the variables, as a map."""
    return dict(frame.variables())


@register("function", "env", only="2.0", pure=False)
def env(name: str, default: Any = None, *, frame: Frame) -> Any:
    """One of envs, or the default if it is absent or empty."""
    value = _map(frame.variables().get("envs")).get(name)
    return default if value is None or value == "" else value


@register("function", "tasksWithState", pure=False)
def tasks_with_state(state: str, *, frame: Frame) -> list[dict[str, Any]]:
    """The task runs in a state, each with its taskId and state, and inside a loop its value."""
    state = state.upper()
    found = []
    for task_id, task in _map(frame.variables().get("tasks")).items():
        for key, entry in _map(task).items():
            if key == "state" and entry == state:
                found.append({"state": state, "taskId": task_id})
            elif _map(entry).get("state") == state:
                found.append({"state": state, "value": key, "taskId": task_id})
    return found


@register("function", "currentEachOutput", only="1.3", pure=False)
def current_each_output(outputs: Mapping[str, Any], *, frame: Frame) -> Any:
    """What a task in the same loops gave in this iteration."""
    variables = frame.variables()
    if "value" not in _map(variables.get("taskrun")):
        raise FlowdeckError("currentEachOutput works only inside a loop")
    found: Any = outputs
    for holder in (*reversed(variables.get("parents") or ()), variables):
        if "value" in (task_run := _map(holder.get("taskrun"))):
            found = _map(found).get(java_text(task_run["value"]))
    return found


@register("function", "loopOutputs", only="2.0")
def loop_outputs(outputs: list[Any], name: str) -> list[Any]:
    """One named output of each iteration of a Loop; null where it is absent."""
    return [_map(_map(iteration).get("outputs")).get(name) for iteration in outputs]


def _map(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}
