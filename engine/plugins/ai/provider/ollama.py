"""Ollama's own API."""

from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.plugins.ai.conversation import Answer, Chat, FinishReason, Media, Message, TokenUsage, ToolCall
from engine.plugins.ai.endpoints import model_api
from engine.plugins.ai.provider import ModelProvider, Vector
from engine.plugins.ai.provider.openai_style import function_tool
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import Api


class Ollama(ModelProvider, tag="io.kestra.plugin.ai.provider.Ollama"):
    """A model on your own Ollama server."""

    endpoint: Annotated[str, "The server's address, such as http://localhost:11434."]

    def api(self, context: RunContext) -> Api:
        return model_api(context, self.base_url or self.endpoint)

    async def ask(self, api: Api, chat: Chat) -> Answer:
        configuration, wanted = chat.configuration, chat.configuration.response_format
        messages = [{"role": "system", "content": chat.system}] if chat.system else []
        messages += map(_message, chat.messages)
        for each in chat.rounds:
            messages.append(each.answer.verbatim)
            messages += ({"role": "tool", "tool_name": call.name, "content": result} for call, result in each.pairs)
        options = {
            "temperature": configuration.temperature,
            "top_k": configuration.top_k,
            "top_p": configuration.top_p,
            "seed": configuration.seed,
            "num_predict": configuration.max_token,
        }
        request = {
            "model": self.model_name,
            "messages": messages,
            "stream": False,
            "format": wanted.schema or ("json" if wanted.type == "JSON" else None),
            "think": configuration.thinking_enabled or None,
            "tools": [function_tool(tool) for tool in chat.tools],
            "options": given(options),
        }
        with await api.post("/api/chat", request) as reply:
            return _answer(reply)

    async def embed_batch(self, api: Api, texts: list[str]) -> tuple[list[Vector], int | None]:
        with await api.post("/api/embed", {"model": self.model_name, "input": texts}) as reply:
            return reply["embeddings"], reply.get("prompt_eval_count")


def _message(message: Message) -> dict[str, Any]:
    files = [part for part in message.parts if isinstance(part, Media)]
    if not all(file.is_image for file in files):
        raise TaskError("Ollama takes pictures, but no PDF")
    return given({"role": message.role, "content": message.text, "images": [file.data for file in files]})


def _answer(reply: Any) -> Answer:
    message = reply["message"]
    calls = [
        ToolCall(None, call["function"]["name"], call["function"]["arguments"])
        for call in message.get("tool_calls", ())
    ]
    ending: FinishReason = "LENGTH" if reply.get("done_reason") == "length" else "STOP"
    return Answer(
        id=None,
        text=message.get("content", ""),
        thinking=message.get("thinking", ""),
        calls=calls,
        finish_reason="TOOL_EXECUTION" if calls else ending,
        usage=TokenUsage.of(reply.get("prompt_eval_count"), reply.get("eval_count")),
        verbatim=message,
    )
