"""Request and the HTTP trigger, and the properties that all the HTTP types share."""

from typing import Annotated, Any

from msgspec import structs

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.expressions import to_text
from engine.model.base import Later, Model
from engine.model.plugin import Event, PollingTrigger, Task
from engine.plugins.common.groups import Group, Grouped
from engine.plugins.core.http.client import Call, Part, send
from engine.plugins.core.http.options import HttpOptions, SslOptions

Headers = Annotated[dict[str, list[str]], "The answer's headers, by their names in lower case."]
EncryptBody = Annotated[bool, "Treat the body as a secret, and give it as encryptedBody."]

_MULTIPART = "multipart/form-data"


class Requesting(Group):
    """What to send, and where."""

    __slots__ = ()

    uri: Annotated[str, "The address."]
    method: Annotated[str, "The method, such as GET or POST."] = "GET"
    params: Annotated[dict[str, Any], "Added to the address's query. A list repeats its name."] = {}
    headers: Annotated[dict[str, str], "The request's headers."] = {}
    body: Annotated[str | None, "The request's body."] = None
    form_data: Annotated[dict[str, Any], "A form to send. In a multipart one, a kestra:// URI sends its file."] = {}
    content_type: Annotated[str, "The body's type, or multipart/form-data for such a form."] = "application/json"
    options: Annotated[HttpOptions, "How to connect, log in, and judge the answer."] = HttpOptions()
    ssl_options: Annotated[SslOptions | None, "The old way to write options.ssl."] = None
    allow_failed: Annotated[bool, "The old way to write options.allowFailed."] = False

    tested_with = "a local HTTP server"

    @property
    def all_options(self) -> HttpOptions:
        allow_failed = self.allow_failed or self.options.allow_failed
        return structs.replace(self.options, ssl=self.ssl_options or self.options.ssl, allow_failed=allow_failed)

    def call(self, context: RunContext) -> Call:
        params = [(name, text) for name, value in self.params.items() for text in _texts(value)]
        call = Call(self.method.strip().upper(), self.uri, self.headers, params, shows_path=True)
        others = {name: value for name, value in self.headers.items() if name.lower() != "content-type"}
        kind = next((self.headers[name] for name in self.headers.keys() - others.keys()), self.content_type)
        if self.form_data and _MULTIPART in (kind, self.content_type):
            parts = [_part(context, name, value) for name, value in self.form_data.items()]
            return structs.replace(call, headers=others, parts=parts)  # the client adds the type, with its boundary
        if self.form_data:
            return structs.replace(call, form={name: _texts(value) for name, value in self.form_data.items()})
        if self.body is None:
            return structs.replace(call, headers=self.headers or {"Content-Type": kind})
        charset = self.options.default_charset
        if "charset=" in kind.lower():
            charset = kind.lower().partition("charset=")[2].partition(";")[0].strip('" ')
        elif others == self.headers:
            kind += f"; charset={charset}"
        try:
            return structs.replace(call, headers=others | {"Content-Type": kind}, content=self.body.encode(charset))
        except (LookupError, UnicodeError):
            raise TaskError(f"the body cannot be written in the character set {charset}") from None


def _texts(value: Any) -> list[str]:
    return [to_text(item) for item in (value if isinstance(value, list) else [value])]


def _part(context: RunContext, name: str, value: Any) -> Part:
    if isinstance(value, dict) and {"name", "content"} <= value.keys():
        return Part(name, context.path_of(value["content"]), value["name"])
    if isinstance(value, str) and value.startswith("kestra://"):
        return Part(name, path := context.path_of(value), path.name)
    return Part(name, to_text(value))


class Answer(Model):
    """What the server said."""

    uri: Annotated[str, "The address that was asked."]
    code: Annotated[int, "The status."]
    headers: Headers
    body: Annotated[str | None, "The body, as text."] = None
    encrypted_body: Annotated[str | None, "The body, with encryptBody."] = None


async def _ask(context: RunContext, call: Call, options: HttpOptions, encrypt: bool) -> Answer:
    reply = await send(context, call, options)
    try:
        text = reply.content.decode(reply.charset)
    except UnicodeError:
        if b"\0" in reply.content:
            hint = "fetch it as a file, with io.kestra.plugin.core.http.Download"
            raise TaskError(f"the answer from {reply.host} is not text", hint=hint) from None
        context.log.warn(f"the answer is not valid {reply.charset}; options.defaultCharset names another character set")
        text = reply.text
    has_body = call.method != "HEAD" and reply.code not in (204, 304)
    answer = Answer(uri=call.full_url, code=reply.code, headers=reply.headers)
    if encrypt:
        context.run.learn_secrets([text])
    return structs.replace(answer, **{"encrypted_body" if encrypt else "body": text if has_body else None})


class Request(Requesting, Task, metaclass=Grouped, tag="io.kestra.plugin.core.http.Request"):
    """Send an HTTP request, and give the answer as text. For a large or binary one, use Download."""

    encrypt_body: EncryptBody = False

    class Output(Answer):
        pass

    async def run(self, context: RunContext) -> Answer:
        return await _ask(context, self.call(context), self.all_options, self.encrypt_body)


class Trigger(Requesting, PollingTrigger, metaclass=Grouped, tag="io.kestra.plugin.core.http.Trigger"):
    """Send an HTTP request at each interval, and fire when the answer meets a condition."""

    response_condition: Annotated[
        Later[str] | None, "A test of response.statusCode, body and headers. By default, a status below 400."
    ] = None
    encrypt_body: EncryptBody = False

    class Output(Answer):
        pass

    async def poll(self, context: RunContext) -> Event | None:
        options = structs.replace(self.all_options, allow_failed=True)  # the condition judges the status
        answer = await _ask(context, self.call(context), options, self.encrypt_body)
        if self.response_condition is None:
            return Event(answer) if answer.code < 400 else None
        body = answer.encrypted_body if self.encrypt_body else answer.body
        response = {"statusCode": answer.code, "body": body, "headers": answer.headers}
        return Event(answer) if context.is_true(self.response_condition, response=response) else None
