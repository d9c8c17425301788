"""Anthropic's Messages API."""

from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.model.base import POSITIVE
from engine.plugins.ai.conversation import Answer, Chat, FinishReason, Media, TokenUsage, ToolCall
from engine.plugins.ai.endpoints import ApiKey, anthropic_api
from engine.plugins.ai.provider import ModelProvider
from engine.plugins.common.web_api import Api

_ANSWER_TOKENS = 1024
_LEAST_THINKING_TOKENS = 1024
_FINISH_REASONS: dict[str, FinishReason] = {
    "end_turn": "STOP",
    "stop_sequence": "STOP",
    "max_tokens": "LENGTH",
    "tool_use": "TOOL_EXECUTION",
    "refusal": "CONTENT_FILTER",
}


class Anthropic(ModelProvider, tag="io.kestra.plugin.ai.provider.Anthropic"):
    """A Claude model."""

    lacks = ("seed",)

    api_key: ApiKey
    max_tokens: Annotated[int | None, "The most tokens to generate. By default 1024, beyond thinking.", POSITIVE] = None

    def api(self, context: RunContext) -> Api:
        return anthropic_api(context, self.api_key, self.base_url)

    async def ask(self, api: Api, chat: Chat) -> Answer:
        configuration = chat.configuration
        messages = [{"role": message.role, "content": [*map(_block, message.parts)]} for message in chat.messages]
        for each in chat.rounds:
            results = [
                {"type": "tool_result", "tool_use_id": call.id, "content": result} for call, result in each.pairs
            ]
            messages += [{"role": "assistant", "content": each.answer.verbatim}, {"role": "user", "content": results}]
        budget = (
            (configuration.thinking_budget_tokens or _LEAST_THINKING_TOKENS) if configuration.thinking_enabled else 0
        )
        request = {
            "model": self.model_name,
            "system": chat.system_asking_for_json,
            "messages": messages,
            "max_tokens": configuration.max_token or self.max_tokens or _ANSWER_TOKENS + budget,
            "temperature": configuration.temperature,
            "top_p": configuration.top_p,
            "top_k": configuration.top_k,
            "thinking": {"type": "enabled", "budget_tokens": budget} if budget else None,
            "cache_control": {"type": "ephemeral"} if configuration.prompt_caching else None,
            "tools": [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in chat.tools
            ],
        }
        with await api.post("/messages", request) as reply:
            return answer_of(reply)


def _block(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.kind, "data": part.data}
    return {"type": "image" if part.is_image else "document", "source": source}


def answer_of(reply: Any) -> Answer:
    blocks = reply["content"]
    return Answer(
        id=reply.get("id"),
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        thinking="".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
        calls=[ToolCall(block["id"], block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"],
        finish_reason=_FINISH_REASONS.get(reply["stop_reason"], "OTHER"),
        usage=TokenUsage.of(reply["usage"]["input_tokens"], reply["usage"]["output_tokens"]),
        verbatim=blocks,
    )
