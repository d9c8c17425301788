"""`taskCache`: a task's outputs, reused while its rendered properties stay the same."""

from hashlib import sha256
from typing import Any

from msgspec import Struct

from engine.errors import FlowdeckError
from engine.execution.context import RunContext
from engine.expressions import ExpressionError, is_template
from engine.model.nodes import data_of, scalars_in
from engine.model.specs import TaskSpec
from engine.store.codec import encode

# What scripts add to the variables. Their values differ in each run and say nothing of the result.
_FOLDERS = {"workingDir": "", "outputDir": ""}


class _Entry(Struct):
    fingerprint: str
    stored: float
    outputs: dict[str, Any]
    secrets: list[str]


class TaskCache:
    """One entry for each task and loop value, as in Kestra."""

    def __init__(self, context: RunContext, spec: TaskSpec) -> None:
        self._context, self._spec = context, spec
        self._shelf = context.workspace.store.shelf("task-cache", _Entry)
        self._key = f"{context.flow.name}/{spec.id}/{_digest([context.scope.values, context.scope.item])}"
        templates = [scalar.text for scalar in scalars_in(spec.node) if is_template(scalar.text)]
        self._fingerprint = _digest([data_of(spec.node), [self._rendered(template) for template in templates]])

    def get(self) -> dict[str, Any] | None:
        try:
            entry, options = self._shelf.get(self._key), self._spec.options.task_cache
        except FlowdeckError:  # it was encrypted with a key that is lost
            return None
        if entry is None or entry.fingerprint != self._fingerprint or not self._has_files(entry.outputs):
            return None
        if (
            options
            and options.ttl
            and entry.stored + options.ttl.total_seconds() < self._context.run.engine.clock.now()
        ):
            return None
        self._context.run.learn_secrets(entry.secrets)
        self._context.task_run.source = "cache"
        self._context.log.info("reusing the cached outputs of an earlier run")
        return entry.outputs

    def put(self, outputs: dict[str, Any]) -> None:
        run = self._context.run
        entry = _Entry(self._fingerprint, run.engine.clock.now(), outputs, list(run.masker.values))
        self._shelf.put(self._key, entry, sealed=bool(run.masker))

    def _rendered(self, template: str) -> str:
        try:
            return self._context.render(template, **_FOLDERS)
        except ExpressionError:  # it reads a name that only the task itself supplies
            return template

    def _has_files(self, value: Any) -> bool:
        """Outputs are of no use once a file that they name has been purged."""
        if isinstance(value, dict | list):
            return all(map(self._has_files, value.values() if isinstance(value, dict) else value))
        is_uri = isinstance(value, str) and value.startswith("kestra:///")
        return not is_uri or self._context.run.host.file(value) is not None


def _digest(value: Any) -> str:
    return sha256(encode(value)).hexdigest()
