"""Saying by hand what a task ends with."""

from typing import TYPE_CHECKING, Any

from app.tui.execution.live import LiveExecution
from app.tui.watching.form import Form
from engine.errors import FlowdeckError
from engine.execution import control
from engine.masking import MASK
from engine.model.records import PASSED, Mock, State
from engine.model.specs import TaskSpec
from engine.model.yaml import load_yaml
from engine.scheduling.by_hand import sample_event
from engine.workspace import Workspace
from widgets.fields import ChoiceField, CodeField
from widgets.value_tree import value_text

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp

_STATES = (State.SUCCESS, State.WARNING, State.FAILED, State.SKIPPED)
_EXECUTIONS_SEARCHED = 5
_ONCE, _ALWAYS, _REMOVE = "this time", "every run from the app", "remove the mock"


class MockForm(Form[tuple[Mock, str]]):
    """Answers with a mock, and with how it is to be used."""

    DEFAULT_CLASSES = "-large"

    def __init__(self, task_id: str, mock: Mock, uses: list[str]) -> None:
        self._outputs = CodeField(value_text(mock.outputs, indent=2), "json")
        self._state = ChoiceField(_STATES, [mock.state])
        self._use = ChoiceField(uses, uses[:1])
        super().__init__(f"Mock {task_id}", {"Outputs": self._outputs, "State": self._state, "For": self._use})

    def preview(self) -> str:
        if MASK in self._outputs.value:
            raise FlowdeckError(f"{MASK} stands where a secret was, and later tasks would get just that text")
        return "The outputs are JSON or YAML. Triggers never use a mock."

    def submit(self) -> tuple[Mock, str]:
        outputs = {} if self._use.value == _REMOVE else load_yaml(self._outputs.value) or {}
        if not isinstance(outputs, dict):
            raise FlowdeckError("the outputs must be a map", hint='write {"name": "value"}')
        if not self._use.value:
            raise FlowdeckError("choose what the mock is for")
        return Mock(State(self._state.value or State.SUCCESS), outputs), self._use.value


def _likely_outputs(workspace: Workspace, flow_name: str, task_id: str, spec: TaskSpec | None) -> dict[str, Any]:
    """Those of its last good run, else the ones that its type declares."""
    namespace, _, flow_id = flow_name.rpartition(".")
    executions = workspace.store.executions
    for execution in executions.newest(_EXECUTIONS_SEARCHED, namespace, flow_id):
        for run in reversed(executions.task_runs(execution.id)):
            if run.task_id == task_id and run.outputs and run.state in PASSED:
                return run.outputs
    return sample_event(spec) if spec else {}


async def ask_for_mock(
    app: "FlowdeckApp", flow_name: str, task_id: str, spec: TaskSpec | None, live: LiveExecution | None
) -> None:
    """Edit a task's mock. If the debugger holds that task, the execution goes on with it."""
    kept = app.runner.setup(flow_name).mocks.get(task_id)
    is_held = bool(live and live.held and live.held.task_id == task_id)
    uses = [_ONCE] * is_held + [_ALWAYS] + [_REMOVE] * bool(kept)
    form = MockForm(task_id, kept or Mock(outputs=_likely_outputs(app.workspace, flow_name, task_id, spec)), uses)
    if (answer := await app.ask(form)) is None:
        return
    mock, use = answer
    if use != _ONCE:
        app.runner.set_mock(flow_name, task_id, None if use == _REMOVE else mock)
        app.notify(f"{task_id} {'runs again' if use == _REMOVE else 'is mocked'} in runs from the app")
    if live and is_held and use != _REMOVE:
        control.steer(app.workspace, live.execution.id, mock)
        live.hurry()
