"""What an expression gives in a flow's last execution. Looking must change nothing, and reach nothing outside."""

from typing import TYPE_CHECKING

from engine.analysis.assist.cursor import Cursor
from engine.errors import FlowdeckError
from engine.execution.inspection import stored_context
from engine.expressions import Host, render

if TYPE_CHECKING:
    from engine.workspace import Workspace

_MOST_CHARACTERS = 2000


def last_value(workspace: "Workspace", cursor: Cursor, expression: str) -> str | None:
    """Masked and cut short. None if the flow has not run, or if the expression has no value there."""
    flow = cursor.outline.document.flow
    if not (workspace.has_store and flow.id and flow.namespace):
        return None
    try:
        for execution in workspace.store.executions.newest(1, flow.namespace, flow.id):
            task_id = cursor.owner and cursor.owner.id
            runs = [run.number for run in workspace.store.executions.task_runs(execution.id) if run.task_id == task_id]
            context = stored_context(workspace, execution.id, max(runs, default=None))
            text = render(f"{{{{ {expression} }}}}", context.variables(), _Onlooker(context.run.host))
            shown = "******" if cursor.field and cursor.field.credential else context.run.masker.mask(text)
            return shown[:_MOST_CHARACTERS] + "…" * (len(shown) > _MOST_CHARACTERS)
    except FlowdeckError:
        pass  # the diagnostics say what is wrong with it
    return None


class _Onlooker(Host):
    """Reads KV and files as the execution did, but reveals no secret and makes no request."""

    may_wait = False

    def __init__(self, host: Host) -> None:
        self.compat, self.masker = host.compat, host.masker
        self.kv, self.file, self.file_uri = host.kv, host.file, host.file_uri  # type: ignore[method-assign]
