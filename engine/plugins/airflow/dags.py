"""DAG runs, through version 1 of the REST API, which Airflow 2 serves."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.common.jobs import MaxDuration, PollFrequency, Wait, wait_for_end
from engine.plugins.common.web_api import Api, ApiTask, segment


class TriggerDagRun(ApiTask, tag="io.kestra.plugin.airflow.dags.TriggerDagRun"):
    """Start a run of a DAG."""

    base_url: Annotated[str, "The web server's address."]
    dag_id: Annotated[str, "The DAG."]
    body: Annotated[dict[str, Any], "The request, such as conf. By default, a conf that names this task."] = {}
    headers: Annotated[dict[str, str], "More headers."] = {}
    wait: Wait = False
    poll_frequency: PollFrequency = timedelta(seconds=1)
    max_duration: MaxDuration = timedelta(hours=1)

    class Output(Model):
        dag_id: Annotated[str, "The DAG."]
        dag_run_id: Annotated[str, "The run."]
        state: Annotated[str, "Its state."]
        started: Annotated[datetime | None, "When it started, if it was waited for."] = None
        ended: Annotated[datetime | None, "When it ended."] = None

    async def run(self, context: RunContext) -> Output:
        site = f"{self.base_url.strip().rstrip('/')}/api/v1/dags/{segment(self.dag_id)}"
        api = Api(context, site, self.headers, self.options)
        origin = {"flow": context.flow.id, "namespace": context.flow.namespace, "task": context.task_run.task_id}
        conf = {"source": "kestra", **origin, "execution": context.render("{{ execution.id }}")}
        with await api.post("/dagRuns", self.body or {"conf": conf}) as reply:
            started = self._described(reply)
        if not self.wait:
            return started

        async def look() -> TriggerDagRun.Output | None:
            with await api.get(f"/dagRuns/{segment(started.dag_run_id)}") as run:
                return self._described(run) if run["state"] in ("success", "failed") else None

        name = f"the run {started.dag_run_id} of {self.dag_id}"
        ended = await wait_for_end(context, name, look, self.poll_frequency, self.max_duration)
        if ended.state == "failed":
            raise TaskError(f"{name} failed", outputs=ended)
        return ended

    def _described(self, run: Any) -> Output:
        times = (run.get(name) for name in ("start_date", "end_date"))
        start, end = (datetime.fromisoformat(text).replace(tzinfo=None) if text else None for text in times)
        return self.Output(
            dag_id=self.dag_id, dag_run_id=run["dag_run_id"], state=run["state"], started=start, ended=end
        )
