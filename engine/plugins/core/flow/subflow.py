"""Starting another flow."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import RunContext
from engine.execution.launch import Launch
from engine.execution.run import Run
from engine.execution.subflows import follow_subflow, restart_subflow
from engine.model.base import POSITIVE, Later, Model
from engine.model.options import USER_LABELS, Labels, label_map
from engine.model.plugin import Task
from engine.model.records import PASSED, State
from engine.model.specs import Spec

if TYPE_CHECKING:
    from engine.model.flow import Flow
    from engine.model.reader import Reader


def refuse_recursion(spec: Spec, flow: "Flow", reader: "Reader") -> None:
    if (spec.node.text("namespace"), spec.node.text("flowId")) == (flow.namespace, flow.id):
        reader.report("error", "dependency-cycle", f'the flow "{flow.name}" calls itself', spec.node.entries["flowId"])


class Subflow(Task, tag="io.kestra.plugin.core.flow.Subflow"):
    """Run another saved flow, as an execution of its own."""

    # The child's id and its first records reach the store in one commit, so no sync is needed between them.
    has_effects = False
    runs_on_owner = True
    reattaches = True
    waits_outside = True

    namespace: Annotated[str, "The other flow's namespace."]
    flow_id: Annotated[str, "The other flow's id."]
    revision: Annotated[int | None, "One of its past revisions. By default, the saved file.", POSITIVE] = None
    inputs: Annotated[dict[str, Any], "Its inputs."] = {}
    labels: Annotated[Labels | None, "Labels for its execution.", USER_LABELS] = None
    inherit_labels: Annotated[bool, "Pass this execution's labels on."] = False
    wait: Annotated[bool, "Wait for it to end."] = True
    transmit_failed: Annotated[bool, "End as it does, if that is FAILED, WARNING or KILLED."] = True
    schedule_date: Annotated[datetime | None, "Start it no sooner than this."] = None
    restart_behavior: Annotated[
        Literal["RETRY_FAILED", "NEW_EXECUTION"], "On a restart, continue the failed execution or start another."
    ] = "RETRY_FAILED"
    outputs: Annotated[Later[dict[str, Any]] | None, "Rendered in the other flow, if that declares no outputs."] = None

    class Output(Model):
        execution_id: Annotated[str, "The id of its execution."]
        state: Annotated[State | None, "How that ended, or CREATED without `wait`."] = None
        outputs: Annotated[dict[str, Any] | None, "Its flow's outputs."] = None

    @classmethod
    def check(cls, spec: Spec, flow: "Flow", reader: "Reader") -> None:
        refuse_recursion(spec, flow, reader)

    async def run(self, context: RunContext) -> Output:
        execution_id = await self.start_once(context)
        if not self.wait:
            return self.Output(execution_id=execution_id, state=State.CREATED)
        context.set_outputs(self.Output(execution_id=execution_id))
        child = await follow_subflow(context.run, execution_id)
        ended = child.execution
        try:
            outputs = ended.outputs if child.flow.outputs or not self.outputs else self._read_outputs(context, child)
        except FlowdeckError as error:
            raise TaskError(str(error), outputs=self.Output(execution_id=ended.id, state=ended.state)) from None
        result = self.Output(execution_id=ended.id, state=ended.state, outputs=outputs)
        if self.transmit_failed and ended.state in (State.WARNING, State.KILLED):
            context.end_state = ended.state
        elif self.transmit_failed and ended.state not in PASSED:
            report = f"the subflow {ended.flow_name} ended {ended.state}" + (f": {ended.error}" if ended.error else "")
            if ended.state is not State.CANCELLED:  # which Kestra does not transmit
                raise TaskError(report, outputs=result)
            context.log.warn(report)
        return result

    async def start_once(self, context: RunContext, batch: int | None = None) -> str:
        """The id of this attempt's child, or of that for one batch of a ForEachItem. Each retry has a new one."""
        name, attempt = "subflow" if batch is None else str(batch), len(context.task_run.attempts)
        earlier_attempt, execution_id = context.memory.get(name, (0, ""))
        if earlier_attempt != attempt:
            is_restart = execution_id and context.memory.get("restartedAfter") == attempt - 1
            if not (
                is_restart and self.restart_behavior == "RETRY_FAILED" and restart_subflow(context.run, execution_id)
            ):
                execution_id = (await self._start(context, batch)).execution.id
            context.memory[name] = attempt, execution_id
            context.run.save(context.task_run)
        return str(execution_id)

    async def _start(self, context: RunContext, batch: int | None) -> Run:
        engine, parent, task_run = context.run.engine, context.execution, context.task_run
        document = engine.find_flow(self.namespace, self.flow_id, self.revision)
        own = label_map(document.flow.labels)
        passed_on = {
            key: value
            for key, value in parent.labels.items()
            if key.startswith("system.") or (self.inherit_labels and key not in own)
        }
        trigger: dict[str, Any] = {
            "executionId": parent.id,
            "namespace": parent.namespace,
            "flowId": parent.flow_id,
            "flowRevision": parent.revision,
            "taskId": task_run.task_id,
            "taskRunId": task_run.id,
        }
        if task_run.value is not None:
            trigger |= {"taskRunValue": task_run.value, "taskRunIteration": task_run.iteration}
        elif batch is not None:
            trigger["taskRunIteration"] = batch
        launch = Launch(
            inputs=self.inputs,
            labels=passed_on | label_map(self.labels),
            trigger_id=task_run.task_id,
            trigger=trigger,
            not_before=self.schedule_date.timestamp() if self.schedule_date else None,
            parent=context.run,
        )
        return await engine.start(document, launch)

    def _read_outputs(self, context: RunContext, child: Run) -> dict[str, Any]:
        assert self.outputs is not None
        outputs = context.resolve(self.outputs, **child.context().variables())
        context.run.learn_secrets(child.masker.values)
        return outputs
