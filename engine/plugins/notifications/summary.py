"""What the `...Execution` types say about an execution."""

import asyncio
from typing import Annotated, Any

from msgspec import Struct

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.expressions import to_text
from engine.model.records import Execution, State, TaskRun
from engine.plugins.common.groups import Group

_LONGEST_WAIT = 600  # seconds for another execution to end, as in Kestra
_POLL_SECONDS = 0.25


class Summary(Struct):
    """`facts` holds the execution's names and state, then the flow's `customFields`."""

    execution: Execution
    outcome: str
    has_failed: bool
    facts: dict[str, str]
    message: str | None
    link: str | None

    @property
    def title(self) -> str:
        return f"[{self.execution.namespace}] {self.execution.flow_id} ➛ {self.execution.state}"

    @property
    def headline(self) -> str:
        return f"{self.title}: {self.outcome}"

    @property
    def text(self) -> str:
        """All of it, for a service that takes plain text."""
        facts = (f"{name}: {value}" for name, value in self.facts.items())
        return "\n".join(filter(None, (self.message, self.title, self.outcome, *facts, self.link)))

    @property
    def colour(self) -> str:
        if self.has_failed or self.execution.state in (State.KILLED, State.CANCELLED):
            return "#A30200"
        return "#2EB886" if self.execution.state in (State.SUCCESS, State.RUNNING) else "#DAA038"

    @property
    def html(self) -> str:
        from html import escape

        parts = [
            f'<h2 style="color: {self.colour}">{escape(self.title)}</h2>',
            self.message and f'<p style="white-space: pre-wrap">{escape(self.message)}</p>',
            f"<p>{escape(self.outcome)}</p>",
            "<table>",
            *(
                f'<tr><th align="left">{escape(name)}</th><td>{escape(value)}</td></tr>'
                for name, value in self.facts.items()
            ),
            "</table>",
            self.link and f'<p><a href="{escape(self.link)}">See details</a></p>',
        ]
        return "\n".join(filter(None, parts))


class Summarising(Group):
    """The properties of every type that reports on an execution."""

    __slots__ = ()
    runs_on_owner = True

    execution_id: Annotated[str | None, "By default this one. Under a Flow trigger, {{ trigger.executionId }}."] = None
    custom_message: Annotated[str | None, "Text to show with the summary."] = None
    custom_fields: Annotated[dict[str, Any], "More names and values to show."] = {}

    obsolete = dict.fromkeys(
        ("payload", "messageText", "htmlTextContent", "plainTextContent", "htmlContent", "textContent"),
        "the summary replaces it; customMessage adds text to the summary",
    ) | dict.fromkeys(("templateUri", "textTemplateUri", "templateRenderMap"), "the summary's form is fixed")

    async def summary(self, context: RunContext) -> Summary:
        execution, task_runs = await self._subject(context)
        # A flowable fails with its child, which is the later of the two and the one worth naming.
        work = [each for each in task_runs if not each.is_handler and each.id != context.task_run.id]
        failed = None if execution.state in (State.SUCCESS, State.WARNING) else _last(work, State.FAILED)
        last = failed or (work[-1] if work else None)
        seconds = execution.duration(context.run.engine.clock.now())
        facts = {
            "Namespace": execution.namespace,
            "Flow ID": execution.flow_id,
            "Execution ID": execution.id,
            "Execution Status": execution.state.value,
            **({"Final task ID": last.task_id} if last else {}),
            **{name: to_text(value) for name, value in self.custom_fields.items()},
        }
        site = (context.settings.url or "").rstrip("/")
        return Summary(
            execution,
            outcome=f"{_verdict(execution.state, failed)} after {_clock_time(seconds)}",
            has_failed=bool(failed) or execution.state is State.FAILED,
            facts=facts,
            message=self.custom_message,
            link=f"{site}/ui/executions/{execution.namespace}/{execution.flow_id}/{execution.id}" if site else None,
        )

    async def _subject(self, context: RunContext) -> tuple[Execution, list[TaskRun]]:
        if self.execution_id is None or (wanted := self.execution_id.strip()) == context.execution.id:
            return context.execution, list(context.run.task_runs.values())
        executions = context.workspace.store.executions
        # A Flow trigger may have fired on a state that is no end, such as PAUSED.
        is_trigger = (context.execution.trigger or {}).get("executionId") == wanted
        for _ in range(int(_LONGEST_WAIT / _POLL_SECONDS)):
            if not (execution := executions.get(wanted)):
                raise TaskError(f'there is no execution "{wanted}"', hint="see them with: flowdeck executions")
            if is_trigger or execution.state.is_terminal:
                return execution, executions.task_runs(wanted)
            await asyncio.sleep(_POLL_SECONDS)
        raise TaskError(f"the execution {wanted} has not ended after {_LONGEST_WAIT // 60} minutes")


def _last(task_runs: list[TaskRun], state: State) -> TaskRun | None:
    return next((each for each in reversed(task_runs) if each.state is state), None)


def _verdict(state: State, failed: TaskRun | None) -> str:
    if failed:
        return f"Failed on task `{failed.task_id}`"
    return {State.SUCCESS: "Succeeded", State.WARNING: "Succeeded with warnings"}.get(state, state.value.capitalize())


def _clock_time(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
