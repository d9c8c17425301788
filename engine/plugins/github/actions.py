"""GitHub Actions."""

from typing import Annotated, Any
from urllib.parse import quote

from engine.execution.context import RunContext
from engine.plugins.github.api import GithubTask, Repository


class RunWorkflow(GithubTask, tag="io.kestra.plugin.github.actions.RunWorkflow"):
    """Start a workflow that has a `workflow_dispatch` trigger. It does not wait for the run."""

    repository: Repository
    workflow_id: Annotated[str, "The workflow's id, or its file's name."]
    ref: Annotated[str, "The branch or tag to run it on."]
    inputs: Annotated[dict[str, Any], "The workflow's inputs."] = {}

    async def run(self, context: RunContext) -> None:
        path = f"/repos/{self.repository}/actions/workflows/{quote(self.workflow_id, safe='')}/dispatches"
        await self.call(context, path, {"ref": self.ref, "inputs": self.inputs})
