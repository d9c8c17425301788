"""Whether a task runs in its execution's own process, or on a remote worker."""

from engine.model.flow import Flow
from engine.model.options import WorkerGroup
from engine.model.plugin import Task
from engine.model.specs import TaskSpec
from engine.workspace.settings import Settings


def group_of(spec: TaskSpec, flow: Flow) -> WorkerGroup | None:
    for holder in (spec.options, flow):
        if group := holder.worker_group or (holder.worker_selector and holder.worker_selector.group()):
            return group
    return None


def is_remote(spec: TaskSpec, flow: Flow, settings: Settings) -> bool:
    if not settings.temporal or _reason_to_stay(spec):
        return False
    is_script = spec.kind is not None and "task_runner" in spec.kind.__struct_fields__
    is_sent_anyway = settings.dispatch == "all" or (settings.dispatch == "scripts" and is_script)
    return is_sent_anyway or group_of(spec, flow) is not None


def why_local(spec: TaskSpec) -> str:
    """For the log of a task that names a worker group, and runs here all the same."""
    reason = _reason_to_stay(spec) or "no Temporal server is set"
    return f"this task runs here and not in its worker group, because {reason}"


def _reason_to_stay(spec: TaskSpec) -> str | None:
    if spec.kind is None or not issubclass(spec.kind, Task) or spec.kind.runs_on_owner:
        return "it uses the store or the workspace"
    if spec.parent and getattr(spec.parent.kind, "shares_folder", False):
        return "it shares the folder of a WorkingDirectory"
    return None
