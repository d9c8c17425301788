"""From the values that a run is given to the `inputs` that its flow reads."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from engine.errors import FlowdeckError
from engine.execution.context import RunContext
from engine.model.data import nest, new_id, to_data
from engine.model.document import flat_inputs
from engine.model.inputs import ChoiceInput, FileInput, FormInput, InputBase, MultiselectInput, SecretInput
from engine.paths import is_file_uri


class Resolved(Struct):
    """One input as a form shows it. `declared` has the choices that its expression gave."""

    id: str
    declared: InputBase
    is_enabled: bool = True
    value: Any = None
    default: Any = None
    prefill: str | None = None
    error: FlowdeckError | None = None


def resolve_inputs(
    context: RunContext, declared: Sequence[InputBase], given: Mapping[str, Any], *, by_hand: bool
) -> dict[str, Resolved]:
    """Resolve every input, in the order of declaration, and store nothing.

    A FILE is given as a Path or a URI. Only `by_hand` is other text a path, or a request could read any file.
    """
    resolver = _Resolver(context, declared, given, by_hand)
    return {name: resolver.resolve(name) for name in resolver.inputs}


def accept_inputs(context: RunContext, resolved: Mapping[str, Resolved]) -> dict[str, Any]:
    """The values, with uploaded files stored under the execution."""
    values = []
    for name, each in resolved.items():
        if isinstance(each.value, Path):
            from engine.store.storage import execution_prefix

            target = f"{execution_prefix(context.execution)}/inputs/{name}/{new_id()[:8]}/{each.value.name}"
            values.append((name, context.workspace.store.storage.put(each.value, target)))
        elif each.is_enabled:
            values.append((name, each.value))
    return nest(values)


class _Resolver:
    def __init__(
        self, context: RunContext, declared: Sequence[InputBase], given: Mapping[str, Any], by_hand: bool
    ) -> None:
        self.inputs = flat_inputs(declared)
        self._context, self._given, self._by_hand = context, given, by_hand
        self._forms = {form.id: form for form in declared if isinstance(form, FormInput)}
        self._done: dict[str, Resolved] = {}

    def resolve(self, name: str) -> Resolved:
        if name not in self._done:
            resolved = self._done[name] = Resolved(name, self.inputs[name])
            try:
                self._fill(resolved)
            except FlowdeckError as error:
                resolved.error = error
        return self._done[name]

    def _fill(self, resolved: Resolved) -> None:
        declared = resolved.declared
        form = self._forms.get(resolved.id.removesuffix(f".{declared.id}"))
        resolved.is_enabled = all(self._is_enabled(each) for each in (form, declared) if each)
        if not resolved.is_enabled:
            return
        if isinstance(declared, ChoiceInput) and declared.expression:
            choices = self._context.resolve(declared.expression, inputs=self._so_far())
            declared = resolved.declared = structs.replace(declared, values=choices)
        if declared.prefill:
            resolved.prefill = self._context.resolve(declared.prefill, inputs=self._so_far())
        value, is_given = self._given_value(resolved.id), True
        if value is None or (value == "" and not declared.is_text):
            value, is_given = self._default(declared), False
            resolved.default = value
        if value is None or (value == "" and not declared.is_text):
            if declared.required:
                raise FlowdeckError("it is required, and has no value")
            return
        if isinstance(declared, SecretInput):
            self._context.run.learn_secrets([str(value)])
        if isinstance(declared, FileInput):
            resolved.value = self._file(declared, value, may_be_path=is_given and self._by_hand)
        else:
            resolved.value = declared.parse(to_data(value))

    def _given_value(self, name: str) -> Any:
        if name in self._given:
            return self._given[name]
        value: Any = self._given
        for part in name.split("."):
            value = value.get(part) if isinstance(value, Mapping) else None
        return value

    def _so_far(self) -> dict[str, Any]:
        done = [(name, to_data(each.value)) for name, each in self._done.items() if each.is_enabled and not each.error]
        return self._context.execution.inputs | nest(done)

    def _is_enabled(self, declared: InputBase) -> bool:
        if (depends_on := declared.depends_on) is None:
            return True
        needed = [self.resolve(name) for name in depends_on.inputs if name in self.inputs]
        if any(each.error or not each.is_enabled for each in needed):
            return False
        if depends_on.condition is None:
            return True
        return self._context.resolve_typed(depends_on.condition, inputs=self._so_far()) in (True, "true")

    def _default(self, declared: InputBase) -> Any:
        if declared.defaults:
            return self._context.resolve(declared.defaults, inputs=self._so_far())
        if isinstance(declared, ChoiceInput) and declared.auto_select_first and declared.values:
            return declared.values[:1] if isinstance(declared, MultiselectInput) else declared.values[0]
        return None

    def _file(self, declared: FileInput, value: Any, may_be_path: bool) -> Path | str:
        name = declared.parse(str(value))
        if isinstance(value, Path) or (may_be_path and not is_file_uri(name)):
            if not (path := value if isinstance(value, Path) else Path(name).expanduser()).is_file():
                raise FlowdeckError(f"there is no file {path}")
            return path
        path = self._context.path_of(name)
        return name if name.startswith("kestra:") else path
