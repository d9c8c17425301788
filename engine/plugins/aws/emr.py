"""Amazon EMR: its clusters, and EMR Serverless."""

import time
from datetime import timedelta
from typing import Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import NOT_EMPTY, POSITIVE, Model
from engine.plugins.aws.login import AwsLogin
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.jobs import PollFrequency, wait_for_job
from engine.plugins.common.payloads import given


class Step(Model):
    """One job for a cluster."""

    name: Annotated[str, "Its name."]
    jar: Annotated[str, "The jar to run, such as command-runner.jar."]
    main_class: Annotated[str | None, "Its main class, if its manifest names none."] = None
    commands: Annotated[list[str], "Its arguments. Each entry is divided at its spaces."] = []
    action_on_failure: Annotated[
        Literal["TERMINATE_CLUSTER", "CANCEL_AND_WAIT", "CONTINUE", "TERMINATE_JOB_FLOW"], "What its failure leads to."
    ]

    @property
    def settings(self) -> dict[str, Any]:
        jar = given(Jar=self.jar, MainClass=self.main_class, Args=" ".join(self.commands).split())
        return {"Name": self.name, "ActionOnFailure": self.action_on_failure, "HadoopJarStep": jar}


class CreateClusterAndSubmitSteps(AwsLogin, RemoteTask, tag="io.kestra.plugin.aws.emr.CreateClusterAndSubmitSteps"):
    """Start a cluster, with steps to run. A kill or a timeout during the wait terminates it."""

    cluster_name: Annotated[str, "Its name."]
    release_label: Annotated[str, "The release of EMR."] = "emr-5.20.0"
    applications: Annotated[list[str], "What to install, such as Spark."] = []
    steps: Annotated[list[Step], "What to run."] = []
    log_uri: Annotated[str | None, "Where in S3 its logs go."] = None
    job_flow_role: Annotated[str, "The instances' role."] = "EMR_EC2_DefaultRole"
    service_role: Annotated[str, "EMR's own role."] = "EMR_DefaultRole"
    visible_to_all_users: Annotated[bool, "Let the account's other users see it."] = True
    master_instance_type: Annotated[str, "The primary node's type."]
    slave_instance_type: Annotated[str, "The other nodes' type."]
    instance_count: Annotated[int, "How many nodes.", POSITIVE]
    keep_job_flow_alive_when_no_steps: Annotated[bool, "Leave it running after the steps."] = False
    ec2_key_name: Annotated[str | None, "The key pair for SSH."] = None
    ec2_subnet_id: Annotated[str | None, "The subnet."] = None
    wait: Annotated[bool, "Wait until it has terminated or is idle, and fail if it or a step does."] = False
    completion_check_interval: PollFrequency = timedelta(seconds=10)
    wait_until_completion: Annotated[timedelta, "The longest wait. The cluster goes on after it."] = timedelta(hours=1)

    class Output(Model):
        job_flow_id: Annotated[str, "The cluster's id."]

    @property
    def target(self) -> str:
        return f"EMR cluster {self.cluster_name}"

    def work(self, context: RunContext) -> Output:
        client = self.client(context, "emr")
        instances = given(
            MasterInstanceType=self.master_instance_type,
            SlaveInstanceType=self.slave_instance_type,
            InstanceCount=self.instance_count,
            KeepJobFlowAliveWhenNoSteps=self.keep_job_flow_alive_when_no_steps,
            Ec2KeyName=self.ec2_key_name,
            Ec2SubnetId=self.ec2_subnet_id,
        )
        settings = given(
            Name=self.cluster_name,
            ReleaseLabel=self.release_label,
            Applications=[{"Name": name} for name in self.applications],
            Steps=[step.settings for step in self.steps],
            LogUri=self.log_uri,
            JobFlowRole=self.job_flow_role,
            ServiceRole=self.service_role,
            VisibleToAllUsers=self.visible_to_all_users,
        )
        output = self.Output(job_flow_id=client.run_job_flow(Instances=instances, **settings)["JobFlowId"])
        context.log.info(f"started the cluster {output.job_flow_id}")
        if self.wait and (fault := self._fault_at_end(context, client, output.job_flow_id)):
            raise TaskError(f"{self.target} {fault}", outputs=output)
        return output

    def _fault_at_end(self, context: RunContext, client: Any, cluster: str) -> str:
        due = time.monotonic() + self.wait_until_completion.total_seconds()

        def fault() -> str | None:
            status = client.describe_cluster(ClusterId=cluster)["Cluster"]["Status"]
            if status["State"] == "TERMINATED_WITH_ERRORS":
                return f"ended with errors: {status['StateChangeReason'].get('Message', 'no reason given')}"
            if status["State"] in ("TERMINATED", "WAITING"):
                steps = client.get_paginator("list_steps").paginate(ClusterId=cluster, StepStates=["FAILED"])
                failed = [*steps.search("Steps[?ActionOnFailure != 'CONTINUE'].Name")]
                return f"has a failed step: {', '.join(failed)}" if failed else ""
            return f"is still {status['State']} after waitUntilCompletion" if time.monotonic() > due else None

        every = self.completion_check_interval.total_seconds()
        return wait_for_job(context, fault, lambda: client.terminate_job_flows(JobFlowIds=[cluster]), every)


class SubmitSteps(AwsLogin, RemoteTask, tag="io.kestra.plugin.aws.emr.SubmitSteps"):
    """Add steps to a running cluster, without waiting for them."""

    cluster_id: Annotated[str, "The cluster."]
    steps: Annotated[list[Step], "What to run.", NOT_EMPTY]
    execution_role_arn: Annotated[str | None, "The role that the steps run as."] = None

    @property
    def target(self) -> str:
        return f"EMR cluster {self.cluster_id}"

    def work(self, context: RunContext) -> None:
        steps, role = [step.settings for step in self.steps], given(ExecutionRoleArn=self.execution_role_arn)
        self.client(context, "emr").add_job_flow_steps(JobFlowId=self.cluster_id, Steps=steps, **role)


class DeleteCluster(AwsLogin, RemoteTask, tag="io.kestra.plugin.aws.emr.DeleteCluster"):
    """Terminate clusters."""

    cluster_ids: Annotated[list[str], "The clusters.", NOT_EMPTY]

    @property
    def target(self) -> str:
        return f"EMR cluster {', '.join(self.cluster_ids)}"

    def work(self, context: RunContext) -> None:
        self.client(context, "emr").terminate_job_flows(JobFlowIds=self.cluster_ids)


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
