"""Amazon EMR Serverless."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.aws.login import AwsLogin
from engine.plugins.common.clients import RemoteTask


class StartServerlessJobRun(AwsLogin, RemoteTask, tag="io.kestra.plugin.aws.emr.StartServerlessJobRun"):
    """Start a Spark job, without waiting for it."""

    application_id: Annotated[str, "The application."]
    execution_role_arn: Annotated[str, "The role that the job runs as."]
    job_name: Annotated[str, "The job's name."]
    entry_point: Annotated[str, "The script or jar, such as s3://bucket/job.py."]

    class Output(Model):
        job_run_id: Annotated[str, "This run's id."]

    @property
    def target(self) -> str:
        return f"EMR application {self.application_id}"

    def work(self, context: RunContext) -> Output:
        started = self.client(context, "emr-serverless").start_job_run(
            applicationId=self.application_id,
            executionRoleArn=self.execution_role_arn,
            name=self.job_name,
            jobDriver={"sparkSubmit": {"entryPoint": self.entry_point}},
        )
        return self.Output(job_run_id=started["jobRunId"])
