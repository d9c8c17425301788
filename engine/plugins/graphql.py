"""GraphQL."""

from typing import Annotated, Any

from msgspec import field
from msgspec.structs import replace

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.expressions import to_json
from engine.model.base import Model
from engine.model.plugin import Task
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import reading
from engine.plugins.core.http.client import send
from engine.plugins.core.http.request import EncryptBody, Headers, Requesting

_QUOTED_CHARACTERS = 1000


class Request(Requesting, Task, metaclass=Grouped, tag="io.kestra.plugin.graphql.Request"):
    """Send a query or a mutation."""

    method: Annotated[str, "The method."] = "POST"
    query: Annotated[str, "The query or the mutation."]
    variables: Annotated[dict[str, Any], "The values of its variables."] = {}
    operation_name: Annotated[str | None, "Which operation to run, if it has several."] = None
    fail_on_errors: Annotated[bool, "Fail if the answer has errors, rather than warn."] = field(
        default=False, name="failOnGraphQLErrors"
    )
    encrypt_body: EncryptBody = False

    class Output(Model):
        uri: Annotated[str, "The address that was asked."]
        code: Annotated[int, "The status."]
        headers: Headers
        body: Annotated[Any, "The answer's data."] = None
        error: Annotated[Any, "The answer's errors."] = None
        encrypted_body: Annotated[str | None, "The whole answer as text, with encryptBody."] = None

    def __post_init__(self) -> None:
        if self.body is not None or self.form_data:
            raise ValueError('the body is made from "query", so it takes no "body" or "formData"')

    async def run(self, context: RunContext) -> Output:
        request = given(query=self.query, variables=self.variables, operationName=self.operation_name or None)
        call = replace(self.call(context), headers=self.headers, json=request)
        reply = await send(context, call, self.all_options)
        if self.encrypt_body:
            context.run.learn_secrets([reply.text])
        with reading(reply) as answer:
            data, errors = answer.get("data"), answer.get("errors")
        if errors:
            said = f"{reply.host} answered with errors: {to_json(errors)[:_QUOTED_CHARACTERS]}"
            if self.fail_on_errors:
                raise TaskError(said)
            context.log.warn(said)
        body = {"encrypted_body": reply.text} if self.encrypt_body else {"body": data}
        return self.Output(uri=call.full_url, code=reply.code, headers=reply.headers, error=errors, **body)
