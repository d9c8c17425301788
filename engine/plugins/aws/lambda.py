"""AWS Lambda."""

from binascii import a2b_base64
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.aws.login import AwsLogin
from engine.plugins.common.clients import REQUEST_CHECK, RemoteTask
from engine.plugins.common.fetching import structured
from engine.plugins.common.payloads import as_text

# A function may run for 15 minutes, and a request that is tried again would run it twice.
_PATIENCE = {"read_timeout": 16 * 60, "retries": {"total_max_attempts": 1}, "tcp_keepalive": True}


class Invoke(AwsLogin, RemoteTask, tag="io.kestra.plugin.aws.lambda.Invoke"):
    """Run a function, wait for it, and log the end of its log."""

    function_arn: Annotated[str, "The function's ARN or name."]
    function_payload: Annotated[dict[str, Any], "The event to give it."] = {}

    tested_with = REQUEST_CHECK

    class Output(Model):
        uri: Annotated[str, "The stored answer."]
        content_length: Annotated[int, "Its size in bytes."]
        content_type: Annotated[str, "Its media type."]

    @property
    def target(self) -> str:
        return f"Lambda function {self.function_arn}"

    def work(self, context: RunContext) -> Output:
        answer = self.client(context, "lambda", **_PATIENCE).invoke(
            FunctionName=self.function_arn, Payload=as_text(self.function_payload).encode(), LogType="Tail"
        )
        for line in a2b_base64(answer.get("LogResult", "")).decode(errors="replace").splitlines():
            context.log.info(f"[lambda] {line}")
        content = answer["Payload"].read()
        if "FunctionError" in answer:
            error = structured(content.decode(errors="replace"))
            cause = error.get("errorMessage") if isinstance(error, dict) else None
            raise TaskError(f"{self.target} failed: {cause or answer['FunctionError']}")
        (path := context.temporary()).write_bytes(content)
        context.metric("file.size", len(content))
        kind = answer["ResponseMetadata"]["HTTPHeaders"].get("content-type", "application/octet-stream")
        return self.Output(uri=context.store(path), content_length=len(content), content_type=kind)
