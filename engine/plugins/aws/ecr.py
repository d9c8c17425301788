"""Amazon ECR."""

from binascii import a2b_base64
from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.aws.login import AwsLogin
from engine.plugins.common.clients import RemoteTask


class GetAuthToken(AwsLogin, RemoteTask, tag="io.kestra.plugin.aws.ecr.GetAuthToken"):
    """Get the registry's password for the user AWS."""

    class Output(Model):
        token: Annotated[str, "The password, which is kept as a secret."]

    @property
    def target(self) -> str:
        return "ECR"

    def work(self, context: RunContext) -> Output:
        login = self.client(context, "ecr").get_authorization_token()["authorizationData"][0]["authorizationToken"]
        token = a2b_base64(login).decode().partition(":")[2]
        context.run.learn_secrets([token])
        return self.Output(token=token)
