"""OpenAI's chat and embedding API, and the providers that follow it."""

from typing import Annotated, Any, ClassVar

from msgspec.structs import replace

from engine.execution.context import RunContext
from engine.expressions import parse_json
from engine.model.base import CREDENTIAL
from engine.plugins.ai.conversation import Answer, Chat, FinishReason, Media, Message, TokenUsage, ToolCall, ToolSpec
from engine.plugins.ai.endpoints import ApiKey, bearer_api, model_api
from engine.plugins.ai.provider import ModelProvider, Vector
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import Api

_FINISH_REASONS: dict[str, FinishReason] = {
    "stop": "STOP",
    "length": "LENGTH",
    "model_length": "LENGTH",
    "tool_calls": "TOOL_EXECUTION",
    "content_filter": "CONTENT_FILTER",
}


class _OpenAiStyle(ModelProvider):
    lacks: ClassVar[tuple[str, ...]] = ("top_k",)
    limit_key: ClassVar[str] = "max_completion_tokens"
    seed_key: ClassVar[str] = "seed"
    takes_schema: ClassVar[bool] = True

    async def ask(self, api: Api, chat: Chat) -> Answer:
        configuration, wanted = chat.configuration, chat.configuration.response_format
        system, response_format = chat.system, None
        if wanted.schema and self.takes_schema:
            schema = _closed(wanted.schema) if wanted.strict_json else wanted.schema
            details = {"name": chat.schema_name, "schema": schema, "strict": wanted.strict_json}
            response_format = {"type": "json_schema", "json_schema": details}
        elif wanted.type == "JSON":
            system, response_format = chat.system_asking_for_json, {"type": "json_object"}
        messages = [{"role": "system", "content": system}] if system else []
        messages += map(_message, chat.messages)
        for each in chat.rounds:
            messages.append(each.answer.verbatim)
            messages += (
                given({"role": "tool", "tool_call_id": call.id, "content": result}) for call, result in each.pairs
            )
        request = {
            "model": self.model_name,
            "messages": messages,
            "temperature": configuration.temperature,
            "top_p": configuration.top_p,
            "top_k": configuration.top_k,
            self.seed_key: configuration.seed,
            self.limit_key: configuration.max_token,
            "response_format": response_format,
            "tools": [function_tool(tool) for tool in chat.tools],
        }
        with await api.post("/chat/completions", request) as reply:
            return _answer(reply)

    async def embed_batch(self, api: Api, texts: list[str]) -> tuple[list[Vector], int | None]:
        with await api.post("/embeddings", {"model": self.model_name, "input": texts}) as reply:
            entries = sorted(reply["data"], key=lambda entry: entry["index"])
            return [entry["embedding"] for entry in entries], (reply.get("usage") or {}).get("prompt_tokens")


def function_tool(tool: ToolSpec) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description or None, "parameters": tool.parameters}
    return {"type": "function", "function": given(function)}


def _message(message: Message) -> dict[str, Any]:
    is_text = all(isinstance(part, str) for part in message.parts)
    return {"role": message.role, "content": message.text if is_text else [*map(_part, message.parts)]}


def _part(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if part.is_image:
        return {"type": "image_url", "image_url": {"url": part.url}}
    return {"type": "file", "file": {"filename": "document.pdf", "file_data": part.url}}


def _answer(reply: Any) -> Answer:
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    message = choice["message"]
    text, thinking = message.get("content") or "", message.get("reasoning_content") or message.get("reasoning") or ""
    if isinstance(chunks := text, list):  # from Mistral's reasoning models
        text = "".join(chunk.get("text", "") for chunk in chunks)
        thinking = "".join(part.get("text", "") for chunk in chunks for part in chunk.get("thinking", ()))
    calls = [
        ToolCall(call["id"], function["name"], parse_json(function["arguments"] or "{}"))
        for call in message.get("tool_calls") or ()
        for function in [call["function"]]
    ]
    refusal = message.get("refusal")
    return Answer(
        id=reply.get("id"),
        text=refusal or text,
        thinking=thinking,
        calls=calls,
        finish_reason="CONTENT_FILTER" if refusal else _FINISH_REASONS.get(choice.get("finish_reason"), "OTHER"),
        usage=TokenUsage.of(usage.get("prompt_tokens"), usage.get("completion_tokens"), usage.get("total_tokens")),
        verbatim=given(message),
    )


def _closed(schema: Any) -> Any:
    """Strict mode takes only objects that require every property and allow no other."""
    if isinstance(schema, list):
        return [*map(_closed, schema)]
    if not isinstance(schema, dict):
        return schema
    closed = {key: _closed(value) for key, value in schema.items()}
    if schema.get("type") == "object":
        closed |= {"required": list(schema.get("properties", {})), "additionalProperties": False}
    return closed


class _Hosted(_OpenAiStyle):
    service: ClassVar[str]

    api_key: ApiKey

    def api(self, context: RunContext) -> Api:
        return bearer_api(context, self.service, self.api_key, self.base_url)


class OpenAI(_Hosted, tag="io.kestra.plugin.ai.provider.OpenAI"):
    """A model at OpenAI, or at any service with its API."""

    service = "OPENAI"


class DeepSeek(_Hosted, tag="io.kestra.plugin.ai.provider.DeepSeek"):
    """A model at DeepSeek."""

    service = "DEEPSEEK"
    limit_key = "max_tokens"
    takes_schema = False


class HuggingFace(_Hosted, tag="io.kestra.plugin.ai.provider.HuggingFace"):
    """A model behind Hugging Face's router."""

    service = "HUGGINGFACE_ROUTER"
    limit_key = "max_tokens"


class MistralAI(_Hosted, tag="io.kestra.plugin.ai.provider.MistralAI"):
    """A model at Mistral AI."""

    service = "MISTRAL"
    limit_key = "max_tokens"
    seed_key = "random_seed"
    batch_characters = 30_000


class OpenRouter(_Hosted, tag="io.kestra.plugin.ai.provider.OpenRouter"):
    """A model at OpenRouter."""

    service = "OPENROUTER"
    limit_key = "max_tokens"
    lacks = ()


class LocalAI(_OpenAiStyle, tag="io.kestra.plugin.ai.provider.LocalAI"):
    """A model on your own LocalAI server."""

    limit_key = "max_tokens"
    lacks = ()

    base_url: Annotated[str, "The API's address, such as http://localhost:8080/v1."]

    def api(self, context: RunContext) -> Api:
        return model_api(context, self.base_url)


class AzureOpenAI(_OpenAiStyle, tag="io.kestra.plugin.ai.provider.AzureOpenAI"):
    """A deployment in Azure OpenAI, whose name is `modelName`."""

    unsupported = ("tenantId", "clientId", "clientSecret")

    endpoint: Annotated[str, "The resource's address."]
    api_key: Annotated[str, "The resource's key.", CREDENTIAL] = ""
    service_version: Annotated[str, "The version of the API."] = "2024-10-21"

    def api(self, context: RunContext) -> Api:
        url = f"{(self.base_url or self.endpoint).rstrip('/')}/openai/deployments/{self.model_name}"
        return replace(model_api(context, url, {"api-key": self.api_key}), params={"api-version": self.service_version})
