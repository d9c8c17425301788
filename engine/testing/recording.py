"""Turning an execution into a test that repeats it without touching the outside world."""

import re
from collections.abc import Iterator
from io import StringIO
from itertools import count
from pathlib import Path
from typing import Any

from engine.errors import FlowdeckError
from engine.execution.console import path_step
from engine.execution.inspection import stored_context
from engine.expressions import is_template, map_texts, to_json, to_text
from engine.masking import MASK
from engine.model.document import flat_inputs
from engine.model.nodes import data_of
from engine.model.records import PASSED, State, TaskRun
from engine.model.specs import TaskSpec
from engine.store.kv import KvEntry
from engine.testing.reach import why_it_may_reach_out
from engine.testing.suite import CASE_TYPE
from engine.workspace import Workspace
from engine.workspace.key_uses import KeyUse, uses_in

_LARGEST_FILE = 256 * 1024
_MOST_ASSERTIONS = 200
_VARIES = re.compile(
    r"\b(?:now|uuid|id|ksuid|nanoId|random\w*|http)\(|\b(?:execution|taskrun)\.(?:id|startDate)|random"
)
# Text that a literal block gives back unchanged.
_LINES = re.compile(r"(?=[^\n]*\n)\S[\n\t -~\xa0-\u2027\u2030-\ud7ff]*(?<![ \t])(?<!\s\n)")
_LOOKS_VARIABLE = re.compile(rf"kestra://|\d\d:\d\d:\d\d|\b1\d{{9}}|{re.escape(MASK)}")


def save_as_test(workspace: Workspace, execution_id: str) -> Path:
    """Write the test beside its flow, under a name that is free, and give its path."""
    execution = workspace.store.executions.find(execution_id)
    while execution.successor_id:  # A test follows retries to their end too.
        execution = workspace.store.executions.find(execution.successor_id)
    if execution.ended is None:
        raise FlowdeckError("the execution has not ended yet")
    if execution.state is State.KILLED or (execution.options and execution.options.only):
        raise FlowdeckError("a test cannot repeat an execution that was cut short", hint="run the flow to its end")
    flow_path = workspace.flows.find(execution.namespace, execution.flow_id).source.path
    assert flow_path is not None
    names = (f"{flow_path.stem}{f'_{number}' if number > 1 else ''}.test.yaml" for number in count(1))
    path = next(path for path in map(flow_path.with_name, names) if not path.exists())
    suite_id = re.sub(r"[^\w-]", "_", path.stem)
    try:
        path.write_text(_Recording(workspace, execution.id).text(suite_id), encoding="utf-8")
    except OSError as error:
        raise FlowdeckError(f"cannot write {path}: {error.strerror}") from None
    return path


class _Recording:
    """It reads only masked records, so no secret can reach the file."""

    def __init__(self, workspace: Workspace, execution_id: str) -> None:
        self._workspace = workspace
        self._execution = workspace.store.executions.find(execution_id)
        self._task_runs = {each.number: each for each in workspace.store.executions.task_runs(execution_id)}
        self._run = stored_context(workspace, execution_id).run
        self._specs = self._run.document.tasks_by_id
        self._files: dict[str, str] = {}
        self._key_uses = list(uses_in(self._run.document))
        self._lost_values = self._users_of_lost_values()
        self._mocked = {spec.id: why for spec in self._specs.values() if (why := self._why_mocked(spec))}

    def text(self, suite_id: str) -> str:
        from ruamel.yaml import YAML
        from ruamel.yaml.scalarstring import LiteralScalarString

        execution = self._execution
        fixtures = {"inputs": self._inputs(), "trigger": self._trigger(), "tasks": list(self._mocks())}
        fixtures |= self._keys() | {"files": self._files}
        case = {
            "id": "as_recorded",
            "type": CASE_TYPE,
            "fixtures": {name: fixture for name, fixture in fixtures.items() if fixture},
            "expectedState": execution.state.value,
            "assertions": list(self._assertions())[:_MOST_ASSERTIONS],
        }
        suite = {"id": suite_id, "namespace": execution.namespace, "flowId": execution.flow_id, "testCases": [case]}
        writer, stream = YAML(), StringIO()
        writer.indent(mapping=2, sequence=4, offset=2)
        writer.width = 4096
        writer.dump(
            map_texts(suite, lambda text: LiteralScalarString(text) if _LINES.fullmatch(text) else text), stream
        )
        return stream.getvalue()

    def _inputs(self) -> dict[str, Any]:
        given = {}
        for name in flat_inputs(self._run.flow.inputs):
            value: Any = self._execution.inputs
            for part in name.split("."):
                value = value.get(part) if isinstance(value, dict) else None
            if value is not None:
                given[name] = self._fixture(to_json(value, keep_nulls=True) if isinstance(value, dict) else value)
        return given

    def _trigger(self) -> dict[str, Any] | None:
        execution = self._execution
        if execution.trigger is None:
            return None
        kind = next((spec.type for spec in self._run.flow.triggers if spec.id == execution.trigger_id), "unknown")
        return {"id": execution.trigger_id or "trigger", "type": kind, "variables": self._fixture(execution.trigger)}

    def _keys(self) -> dict[str, Any]:
        kv, secrets, namespace = {}, {}, self._execution.namespace
        for use in self._key_uses:
            if use.kind == "secret":
                secrets[use.name] = f"stand-in for {use.name}"
            elif (entry := self._entry(use)) and not self._was_first_set_here(entry):
                kv[use.name if use.namespace == namespace else f"{use.namespace}/{use.name}"] = _plain(entry.value)
        return {"kv": kv, "secrets": secrets}

    def _entry(self, use: KeyUse) -> KvEntry | None:
        return self._workspace.store.kv.get(use.namespace, use.name, inherit=use.inherits)

    def _is_newer(self, entry: KvEntry) -> bool:
        """Whether it was set after the first task began, which in a rerun is a task of an earlier execution."""
        return entry.updated > min((each.started for each in self._task_runs.values()), default=entry.updated)

    def _was_first_set_here(self, entry: KvEntry) -> bool:
        is_set_here = any(use.sets and use.name == entry.key for use in self._key_uses)
        return is_set_here and entry.version == 1 and self._is_newer(entry)

    def _users_of_lost_values(self) -> set[str]:
        """The store has only a key's latest value. A task that saw an earlier one can be repeated only by a mock."""
        entries = filter(None, (self._entry(use) for use in self._key_uses if use.kind == "kv" and not use.sets))
        lost = {entry.key for entry in entries if self._is_newer(entry) and not self._was_first_set_here(entry)}
        texts = {spec.id: to_json(data_of(spec.node)) for spec in self._specs.values() if not spec.is_flowable}
        return {
            name for name, text in texts.items() if "kv" in text and not lost.isdisjoint(re.findall(r"[\w.-]+", text))
        }

    def _mocks(self) -> Iterator[dict[str, Any]]:
        done = set()
        for task_run in self._task_runs.values():
            if task_run.task_id not in self._mocked or task_run.state is State.SKIPPED:
                continue
            value = next(reversed(self._values(task_run)), None)
            if (task_run.task_id, value) not in done:
                done.add((task_run.task_id, value))
                state = task_run.state if task_run.state in PASSED else State.FAILED
                mock = self._mock(task_run.task_id) | {"value": value, "state": state.value}
                mock["outputs"] = self._fixture(task_run.outputs) or None
                yield {key: part for key, part in mock.items() if part is not None}
        # An edit could lead to a task that this execution never reached.
        ran = {task_id for task_id, _ in done}
        yield from (self._mock(task_id) for task_id in self._mocked if task_id not in ran)

    def _mock(self, task_id: str) -> dict[str, Any]:
        return {"id": task_id, "description": f"Mocked because {self._mocked[task_id]}."}

    def _why_mocked(self, spec: TaskSpec) -> str | None:
        if spec.kind is None or spec.gaps or spec.id in self._run.options.mocks:
            return "it was mocked, or cannot run here"
        if spec.id in self._lost_values:
            return "a key that it uses has changed since"
        if spec.kind.waits_outside:
            return "it waits for something outside the flow"
        if spec.kind.__module__.startswith("engine.plugins.scripts."):
            runs = (each for each in self._task_runs.values() if each.task_id == spec.id)
            return why_it_may_reach_out(spec, [each.rendered for each in runs])
        is_in_store = spec.kind.__module__.startswith(("engine.plugins.core.kv", "engine.plugins.core.state"))
        has_effects = not spec.is_flowable and getattr(spec.kind, "has_effects", False)
        return "it touches the outside world" if has_effects and not is_in_store else None

    def _assertions(self) -> Iterator[dict[str, Any]]:
        varying: set[str] = set()
        for task_run in self._task_runs.values():
            if task_run.in_loop or (spec := self._specs.get(task_run.task_id)) is None:
                continue
            if any(each.id in self._mocked for each in spec.ancestors()):
                continue
            path = path_step(spec.id) + "".join(map(path_step, self._values(task_run)))
            if MASK in path:
                continue
            if len(self._values(task_run)) == (task_run.value is not None):  # deeper runs share an entry of `tasks`
                yield {"value": f"{{{{ tasks{path}.state }}}}", "equalTo": task_run.state.value}
            if spec.id in self._mocked or spec.is_flowable:
                continue
            if _varies(to_json(data_of(spec.node)), varying):
                varying.add(spec.id)
            else:
                yield from _equalities(f"outputs{path}", task_run.outputs)
        for output in self._run.flow.outputs:
            if output.value.node and not _varies(to_json(data_of(output.value.node)), varying):
                yield from _equalities(
                    f"execution.outputs{path_step(output.id)}", self._execution.outputs.get(output.id)
                )

    def _values(self, task_run: TaskRun) -> list[str]:
        """The value of each enclosing loop, outermost first."""
        if task_run.parent is None:
            return []
        parent = self._task_runs[task_run.parent]
        is_item = task_run.value is None and task_run.iteration is not None
        value = parent.memory["items"][task_run.iteration][1] if is_item else task_run.value
        return self._values(parent) + ([] if value is None else [value])

    def _fixture(self, value: Any) -> Any:
        """Data as a fixture, which will be rendered: with its files in the test, and its braces kept as text."""
        return _plain(map_texts(value, lambda text: self._file(text) or _unrendered(text)))

    def _file(self, uri: str) -> str | None:
        if not uri.startswith("kestra:///") or (path := self._run.host.file(uri)) is None:
            return None
        try:
            if path.stat().st_size > _LARGEST_FILE:
                return None
            content = self._run.masker.mask(path.read_bytes().decode())
        except UnicodeDecodeError:
            return None
        name = re.sub(r"[^\w.-]", "_", path.name)
        name = name if self._files.get(name, content) == content else f"{len(self._files)}/{name}"
        self._files[name] = content
        return f"{{{{ files['{name}'] }}}}"


def _varies(text: str, varying: set[str]) -> bool:
    return _VARIES.search(text) is not None or "render(" in text or not varying.isdisjoint(re.findall(r"[\w-]+", text))


def _equalities(path: str, value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _equalities(path + path_step(key), item)
    elif value is not None and len(text := to_text(value)) < 1000 and not _LOOKS_VARIABLE.search(path + text):
        yield {"value": f"{{{{ {path} }}}}", "equalTo": value if isinstance(value, int) else _unrendered(text)}


def _unrendered(text: str) -> str:
    return f"{{% raw %}}{text}{{% endraw %}}" if is_template(text) else text


def _plain(value: Any) -> Any:
    """YAML has no exact decimals."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else float(value)
