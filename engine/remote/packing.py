"""Gathering what a task will read, by rendering its expressions once on the owner and noting what they ask for."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import structs

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import RunContext
from engine.execution.files import NamespaceFiles, matching_namespace_files
from engine.execution.host import RunHost
from engine.execution.scope import Results, Scope
from engine.expressions import is_template, render, render_value
from engine.model.data import to_data
from engine.model.models import model_shape
from engine.model.nodes import data_of, scalars_in
from engine.model.records import TaskRun
from engine.model.specs import TaskSpec
from engine.remote.messages import Job

_SHARED_SETTINGS = ("compat", "plugin_defaults", "globals", "environment_name", "url")
_FOLDERS = {"workingDir": "", "outputDir": ""}
_URI = re.compile(r"(?:kestra|nsfile)://[\w%./~-]+")
_READS_ALL_RESULTS = re.compile(r"\b(?:outputs|tasks)\b(?!\.\w|\[['\"])|Context\(|tasksWithState|render(?:Once)?\(")


class _Needs(RunHost):
    """A host that remembers its answers."""

    may_wait = False

    def __init__(self, context: RunContext) -> None:
        super().__init__(context.run)
        self._namespace = context.flow.namespace
        self.secrets: dict[str, str] = {}
        self.keys: list[tuple[str, str, Any]] = []
        self.files: dict[str, dict[str, bytes]] = {}
        self.uris: set[str] = set()
        self.errors: list[dict[str, Any]] = []

    def secret(self, key: str, namespace: str | None = None) -> str:
        self.secrets[key] = super().secret(key, namespace)
        return self.secrets[key]

    def kv(self, key: str, namespace: str | None = None) -> Any:
        value = super().kv(key, namespace)
        self.keys.append((namespace or self._namespace, key, value))
        return value

    def error_logs(self) -> list[dict[str, Any]]:
        self.errors = super().error_logs()
        return self.errors

    def file(self, path: str, namespace: str | None = None) -> Path | None:
        namespace = namespace or self._namespace
        named = self._workspace.files.parse(path, namespace) if "://" in path else (namespace, path)
        if named is None and path.startswith("kestra:"):
            self.uris.add(path)
        found = super().file(path, namespace)
        if named and found:
            self.files.setdefault(named[0], {})[named[1].lstrip("/")] = found.read_bytes()
        return found

    def note_files(self, text: str) -> None:
        """A stored file that the task only names is not fetched here: it may pass from one worker to another."""
        for uri in _URI.findall(text):
            if self._workspace.files.parse(uri, self._namespace):
                self.file(uri)
            else:
                self.uris.add(uri)


def job_for(context: RunContext, spec: TaskSpec) -> Job:
    needs, texts = _Needs(context), [scalar.text for scalar in scalars_in(spec.node)]
    for text in texts:
        with suppress(FlowdeckError):  # the worker meets the same fault, and reports it
            needs.note_files(render(text, context.variables(**_FOLDERS), needs))
    _add_namespace_files(context, spec, needs)
    templates = " ".join(filter(is_template, texts))
    wanted = None if _READS_ALL_RESULTS.search(templates) else set(re.findall(r"[\w-]+", templates))
    return Job(
        source=context.run.document.source.text,
        settings={name: to_data(getattr(context.settings, name)) for name in _SHARED_SETTINGS},
        execution=structs.replace(context.execution, memory={}),
        task_run=_outline(context.task_run),
        scope=_portable(context.scope, wanted),
        variables=context.scope.results[0].variables,
        masked=context.run.masker.values,
        secrets=needs.secrets,
        keys=needs.keys,
        files=needs.files,
        uris=sorted(needs.uris),
        error_logs=needs.errors,
    )


def _add_namespace_files(context: RunContext, spec: TaskSpec, needs: _Needs) -> None:
    if (node := spec.node.entries.get("namespaceFiles")) is None:
        return
    try:
        wanted = model_shape(NamespaceFiles).convert(render_value(data_of(node), context.variables(), needs))
    except FlowdeckError as error:
        raise TaskError(f'"namespaceFiles": {error.message}', hint=error.hint) from None
    for namespace in (wanted.namespaces or [context.flow.namespace]) if wanted.enabled else ():
        for name in matching_namespace_files(context, namespace, wanted.include, wanted.exclude):
            needs.file(name, namespace)


def _outline(task_run: TaskRun) -> TaskRun:
    return structs.replace(task_run, memory={}, rendered={}, metrics=[])


def _portable(scope: Scope, wanted: set[str] | None) -> Scope:
    """Only what expressions read, and of the results only those of the tasks in `wanted`."""

    def narrowed(entries: dict[str, Any]) -> dict[str, Any]:
        return entries if wanted is None else {name: entries[name] for name in wanted if name in entries}

    return structs.replace(
        scope,
        results=tuple(Results(narrowed(each.outputs), narrowed(each.tasks)) for each in scope.results),
        parent=scope.parent and _outline(scope.parent),
        outer=scope.outer and _portable(scope.outer, set()),
        retry=None,
        halt=None,
        before_retry=None,
    )
