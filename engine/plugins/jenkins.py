"""Builds in Jenkins."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Model
from engine.plugins.common.web_api import Api, ApiTask, basic, segment
from engine.plugins.core.http.client import StatusError


class JobBuild(ApiTask, tag="io.kestra.plugin.jenkins.JobBuild"):
    """Put a build of a job in the queue."""

    server_url: Annotated[str, "The server's address."]
    username: Annotated[str | None, "The user to log in as."] = None
    api_token: Annotated[str, "The user's API token.", CREDENTIAL] = ""
    job_name: Annotated[str, "The job, after its folders: team/deploy."]
    parameters: Annotated[dict[str, str], "The build's parameters."] = {}

    class Output(Model):
        status: Annotated[int, "The status of Jenkins's answer."]

    async def run(self, context: RunContext) -> Output:
        api = Api(context, self.server_url, basic(self.username, self.api_token) if self.username else {}, self.options)
        job = "".join(f"/job/{segment(name)}" for name in self.job_name.strip("/").split("/"))
        try:
            reply = await api.send("POST", f"{job}/buildWithParameters", form=self.parameters)
        except StatusError as error:
            if error.code == 303:  # a build with the same parameters is in the queue already
                return self.Output(status=error.code)
            if self.parameters or error.code != 400:
                raise
            reply = await api.send("POST", f"{job}/build")  # the job has no parameters
        return self.Output(status=reply.code)
