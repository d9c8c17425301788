"""What an execution's expressions reach outside themselves: secrets, KV, files, its log and other flows."""

import asyncio
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.errors import FlowdeckError
from engine.expressions import Host
from engine.model.records import Level, State
from engine.model.times import format_instant
from engine.paths import is_file_uri

if TYPE_CHECKING:
    from engine.execution.run import Run


class RunHost(Host):
    def __init__(self, run: "Run") -> None:
        self._run = run
        self._workspace = run.engine.workspace
        self.compat = run.document.compat
        self.masker = run.masker

    def secret(self, key: str, namespace: str | None = None) -> str:
        value = self._workspace.store.secrets.reveal(key)
        self._workspace.vault.prepare()
        return value

    def kv(self, key: str, namespace: str | None = None) -> Any:
        store = self._workspace.store.kv
        entry = store.get(namespace or self._run.flow.namespace, key, inherit=namespace is None, masker=self.masker)
        if entry is None:
            raise KeyError(key)
        return entry.value

    def file(self, path: str, namespace: str | None = None) -> Path | None:
        files, namespace = self._workspace.files, namespace or self._run.flow.namespace
        found = files.locate(path, namespace) if is_file_uri(path) else files.path(namespace, path)
        return found if found.is_file() else None

    def file_uri(self, path: str, namespace: str | None = None) -> str:
        namespace = namespace or self._run.flow.namespace
        self._workspace.files.path(namespace, path)  # refuses a path that leads outside
        return self._workspace.files.uri(namespace, path)

    def error_logs(self) -> list[dict[str, Any]]:
        run = self._run
        run.engine.journal.commit()
        by_number = {task_run.number: task_run for task_run in run.task_runs.values()}
        return [
            {
                "namespace": run.flow.namespace,
                "flowId": run.flow.id,
                "executionId": run.execution.id,
                "taskId": chunk.task_id,
                "taskRunId": by_number[chunk.task_run].id if chunk.task_run in by_number else None,
                "attemptNumber": chunk.attempt,
                "timestamp": format_instant(chunk.time),
                "level": chunk.level.name,
                "message": message,
            }
            for chunk, messages in self._workspace.store.logs.messages(run.execution.id, level=Level.ERROR)
            for message in messages
        ]

    def subflow(
        self,
        namespace: str,
        flow_id: str,
        inputs: dict[str, Any],
        revision: int | None,
        labels: dict[str, str],
        timeout: timedelta | None,
    ) -> dict[str, Any]:
        from engine.execution.launch import Launch

        if not self._run.is_taking_inputs:
            raise FlowdeckError("subflow() works only while inputs are rendered", hint="use a Subflow task")
        engine = self._run.engine

        async def call() -> dict[str, Any]:
            document = engine.find_flow(namespace, flow_id, revision)
            child = await engine.start(document, Launch(inputs=inputs, labels=labels, parent=self._run))
            try:
                async with asyncio.timeout(timeout.total_seconds() if timeout else None):
                    ended = await child.wait()
            except TimeoutError:
                child.stop(State.KILLED)
                raise FlowdeckError(f"the flow {document.flow.name} did not end in time") from None
            self._run.learn_secrets(child.masker.values)
            return {"id": ended.id, "state": ended.state.value, "outputs": ended.outputs, "labels": ended.labels}

        return asyncio.run_coroutine_threadsafe(call(), engine.loop).result()

    def now(self) -> datetime:
        return datetime.fromtimestamp(self._run.engine.clock.now(), UTC)
