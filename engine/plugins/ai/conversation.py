"""A conversation with a model, in terms that belong to no provider."""

from typing import Annotated, Any, Literal

from msgspec import Struct

from engine.errors import LimitError, TaskError
from engine.execution.context import RunContext
from engine.limits import MIB
from engine.model.base import POSITIVE, Model
from engine.model.data import to_data

FinishReason = Literal["STOP", "LENGTH", "TOOL_EXECUTION", "CONTENT_FILTER", "OTHER"]

_MEDIA_MIB = 50
_SIGNATURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
    b"%PDF": "application/pdf",
}


class Media(Struct):
    """A picture or a PDF, in base64."""

    kind: str
    data: str

    @classmethod
    def read(cls, context: RunContext, uri: str) -> "Media":
        path = context.path_of(uri)
        if path.stat().st_size > _MEDIA_MIB * MIB:
            raise LimitError(f"{uri} is larger than {_MEDIA_MIB} MiB")
        content = path.read_bytes()
        for signature, kind in _SIGNATURES.items():
            if content.startswith(signature):
                return cls(kind, to_data(content))
        raise TaskError(f"{uri} is not a PNG, JPEG, GIF, WebP or PDF file")

    @property
    def is_image(self) -> bool:
        return self.kind.startswith("image/")

    @property
    def url(self) -> str:
        return f"data:{self.kind};base64,{self.data}"


class Message(Struct):
    """What the user said, or a model in an earlier conversation."""

    role: Literal["user", "assistant"]
    parts: list[str | Media]

    @property
    def text(self) -> str:
        return "\n".join(part for part in self.parts if isinstance(part, str))


class ToolSpec(Struct):
    """A function that the model may ask for. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(Struct):
    id: str | None
    name: str
    arguments: dict[str, Any]


class TokenUsage(Model):
    """What a request counted for."""

    input_token_count: Annotated[int, "Tokens sent."] = 0
    output_token_count: Annotated[int, "Tokens generated."] = 0
    total_token_count: Annotated[int, "All tokens, thinking included."] = 0

    @classmethod
    def of(cls, sent: int | None, made: int | None, total: int | None = None) -> "TokenUsage":
        sent, made = sent or 0, made or 0
        return cls(input_token_count=sent, output_token_count=made, total_token_count=total or sent + made)

    def __add__(self, other: "TokenUsage") -> "TokenUsage":
        return self.of(
            self.input_token_count + other.input_token_count,
            self.output_token_count + other.output_token_count,
            self.total_token_count + other.total_token_count,
        )

    def record(self, context: RunContext) -> None:
        context.metric("input.token.count", self.input_token_count)
        context.metric("output.token.count", self.output_token_count)
        context.metric("total.token.count", self.total_token_count)


class Answer(Struct, kw_only=True):
    """`verbatim` is the provider's own form of it, which must go back unchanged with the results of its calls."""

    id: str | None
    text: str
    thinking: str
    calls: list[ToolCall]
    finish_reason: FinishReason
    usage: TokenUsage
    verbatim: Any


class ToolRound(Struct):
    """An answer that asked for tools, and the result of each call."""

    answer: Answer
    results: list[str]

    @property
    def pairs(self) -> list[tuple[ToolCall, str]]:
        return list(zip(self.answer.calls, self.results, strict=True))


class ResponseFormat(Model):
    """The form of the answer."""

    type: Annotated[Literal["TEXT", "JSON"], "JSON gives jsonOutput instead of textOutput."] = "TEXT"
    json_schema: Annotated[dict[str, Any] | None, "A JSON Schema for the answer."] = None
    json_schema_description: Annotated[str | None, "What the schema is for, told to the model."] = None
    strict_json: Annotated[bool, "Have the provider enforce the schema, where it offers the choice."] = False

    def __post_init__(self) -> None:
        if self.type == "TEXT" and (self.json_schema or self.strict_json):
            raise ValueError('"jsonSchema" and "strictJson" need "type: JSON"')

    @property
    def schema(self) -> dict[str, Any] | None:
        described = {"description": self.json_schema_description} if self.json_schema_description else {}
        return self.json_schema and {"type": "object"} | self.json_schema | described


class ChatConfiguration(Model):
    """How the model is to answer. What is not set is the provider's to choose."""

    temperature: Annotated[float | None, "Lower is more predictable."] = None
    top_k: Annotated[int | None, "Choose among this many likeliest tokens."] = None
    top_p: Annotated[float | None, "Choose among the likeliest tokens up to this probability."] = None
    seed: Annotated[int | None, "Makes answers repeatable, as far as the provider can."] = None
    max_token: Annotated[int | None, "The most tokens to generate.", POSITIVE] = None
    response_format: Annotated[ResponseFormat, "Text or JSON."] = ResponseFormat()
    thinking_enabled: Annotated[bool, "Let the model think first (Anthropic, Gemini, Ollama)."] = False
    thinking_budget_tokens: Annotated[int | None, "The most tokens to think with (Anthropic, Gemini)."] = None
    return_thinking: Annotated[bool, "Give the model's thoughts as the output `thinking`."] = False
    prompt_caching: Annotated[bool, "Have Anthropic cache the prompt. Other providers do so unasked."] = False
    log_requests: Annotated[bool, "Log the start of each request, at DEBUG."] = False
    log_responses: Annotated[bool, "Log the start of each answer, at DEBUG."] = False


class Chat(Struct):
    """All that goes into one request."""

    system: str | None
    messages: list[Message]
    configuration: ChatConfiguration
    tools: list[ToolSpec] = []
    rounds: list[ToolRound] = []
    schema_name: str = "output"

    @property
    def system_asking_for_json(self) -> str | None:
        """For a provider that has no place for a schema, or that wants JSON to be asked for in words."""
        from engine.expressions import to_json

        wanted = self.configuration.response_format
        if wanted.type == "TEXT":
            return self.system
        return "\n\n".join(filter(None, (self.system, json_instruction(wanted.schema and to_json(wanted.schema)))))


def json_instruction(schema: Any) -> str:
    return "Answer with JSON and nothing else." + (f" It must fit this JSON Schema:\n{schema}" if schema else "")
