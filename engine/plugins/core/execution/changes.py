"""Tasks that change their execution's labels and variables."""

from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model import options
from engine.model.data import deep_merge
from engine.model.plugin import Task


class _Update(Task):
    has_effects = False
    runs_on_owner = True


class Labels(_Update, tag="io.kestra.plugin.core.execution.Labels"):
    """Add labels to the execution, or change their values."""

    labels: Annotated[options.Labels, "A map, a list of key and value, or either as JSON."]

    async def run(self, context: RunContext) -> None:
        labels = options.label_map(self.labels)
        for key, value in labels.items():
            if key.startswith("system."):
                raise TaskError(f'only the engine sets the label "{key}"', hint='choose a key without "system."')
            if not value:
                raise TaskError(f'the label "{key}" has an empty value')
        context.execution.labels |= labels
        context.run.save()


class SetVariables(_Update, tag="io.kestra.plugin.core.execution.SetVariables"):
    """Add to `vars` for the tasks that follow."""

    variables: Annotated[dict[str, Any], "The variables. Maps merge into those already there."]
    overwrite: Annotated[bool, "If false, fail when a variable already exists."] = True

    async def run(self, context: RunContext) -> None:
        current = context.scope.results[0].variables
        if not self.overwrite and (taken := [name for name in self.variables if name in current]):
            raise TaskError(f"these variables already exist, and overwrite is false: {', '.join(taken)}")
        _change(context, {name: deep_merge(current.get(name), value) for name, value in self.variables.items()})


class UnsetVariables(_Update, tag="io.kestra.plugin.core.execution.UnsetVariables"):
    """Remove from `vars` for the tasks that follow."""

    variables: Annotated[list[str], "The names. Dots reach into maps."]
    ignore_missing: Annotated[bool, "Pass over a variable that doesn't exist."] = False

    async def run(self, context: RunContext) -> None:
        remaining = context.scope.results[0].variables
        for name in self.variables:
            try:
                remaining = _without(remaining, name.split("."))
            except KeyError:
                if not self.ignore_missing:
                    raise TaskError(f'there is no variable "{name}"', hint="set ignoreMissing: true") from None
        _change(context, {top: remaining.get(top) for top in (name.partition(".")[0] for name in self.variables)})


def _without(values: Any, path: list[str]) -> dict[str, Any]:
    first, *rest = path
    if not isinstance(values, dict) or first not in values:
        raise KeyError(first)
    if rest:
        return values | {first: _without(values[first], rest)}
    return {name: value for name, value in values.items() if name != first}


def _change(context: RunContext, changes: dict[str, Any]) -> None:
    context.task_run.variables = changes
    context.scope.results[0].change_variables(changes)
