"""Google's Gemini API."""

from typing import Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import POSITIVE, Model
from engine.plugins.ai.conversation import Answer, Chat, FinishReason, Media, TokenUsage, ToolCall
from engine.plugins.ai.endpoints import ApiKey, gemini_api
from engine.plugins.ai.provider import ModelProvider, Vector
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import Api

_FINISH_REASONS: dict[str, FinishReason] = {
    "STOP": "STOP",
    "MAX_TOKENS": "LENGTH",
    "SAFETY": "CONTENT_FILTER",
    "RECITATION": "CONTENT_FILTER",
    "BLOCKLIST": "CONTENT_FILTER",
    "PROHIBITED_CONTENT": "CONTENT_FILTER",
    "SPII": "CONTENT_FILTER",
}

EmbeddingUse = Literal[
    "RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT", "SEMANTIC_SIMILARITY", "CLASSIFICATION", "CLUSTERING",
    "QUESTION_ANSWERING", "FACT_VERIFICATION",
]  # fmt: skip


class EmbeddingConfiguration(Model):
    """How to embed."""

    unsupported = ("titleMetadataKey", "maxRetries", "timeout")

    task_type: Annotated[EmbeddingUse | None, "What the vectors are for."] = None
    output_dimensionality: Annotated[int | None, "Shorten the vectors to this length.", POSITIVE] = None


class GoogleGemini(ModelProvider, tag="io.kestra.plugin.ai.provider.GoogleGemini"):
    """A Gemini model."""

    api_key: ApiKey
    embedding_model_configuration: Annotated[EmbeddingConfiguration, "How to embed."] = EmbeddingConfiguration()

    def api(self, context: RunContext) -> Api:
        return gemini_api(context, self.api_key, self.model_name, self.base_url)

    async def ask(self, api: Api, chat: Chat) -> Answer:
        contents: list[Any] = [
            {"role": "user" if message.role == "user" else "model", "parts": [*map(_part, message.parts)]}
            for message in chat.messages
        ]
        for each in chat.rounds:
            results = [
                given({"id": call.id, "name": call.name, "response": {"result": result}}) for call, result in each.pairs
            ]
            contents.append(each.answer.verbatim)
            contents.append({"role": "user", "parts": [{"functionResponse": part} for part in results]})
        functions = [
            {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}
            for tool in chat.tools
        ]
        request = {
            "systemInstruction": {"parts": [{"text": chat.system}]} if chat.system else None,
            "contents": contents,
            "tools": [{"functionDeclarations": functions}] if functions else None,
            "generationConfig": self._generation_config(chat),
        }
        with await api.post(":generateContent", request) as reply:
            return _answer(reply)

    def _generation_config(self, chat: Chat) -> dict[str, Any]:
        configuration, wanted = chat.configuration, chat.configuration.response_format
        budget = configuration.thinking_budget_tokens
        # Thinking is off unless asked for, as in Kestra, but the Pro models refuse to do without it.
        if budget is None and not configuration.thinking_enabled and "2.5-flash" in self.model_name:
            budget = 0
        return given(
            {
                "temperature": configuration.temperature,
                "topK": configuration.top_k,
                "topP": configuration.top_p,
                "seed": configuration.seed,
                "maxOutputTokens": configuration.max_token,
                "responseMimeType": "application/json" if wanted.type == "JSON" else None,
                "responseJsonSchema": wanted.schema,
                "thinkingConfig": given(
                    {"thinkingBudget": budget, "includeThoughts": configuration.thinking_enabled or None}
                ),
            }
        )

    async def embed_batch(self, api: Api, texts: list[str]) -> tuple[list[Vector], int | None]:
        how = self.embedding_model_configuration
        model = "models/" + self.model_name.removeprefix("models/")
        common = given({"model": model, "taskType": how.task_type, "outputDimensionality": how.output_dimensionality})
        requests = [common | {"content": {"parts": [{"text": text}]}} for text in texts]
        with await api.post(":batchEmbedContents", {"requests": requests}) as reply:
            return [embedding["values"] for embedding in reply["embeddings"]], None


def candidates_of(reply: Any) -> list[Any]:
    """A blocked prompt is answered with the status 200 and no candidate."""
    if reason := reply.get("promptFeedback", {}).get("blockReason"):
        raise TaskError(f"Gemini blocked the prompt: {reason}")
    return list(reply["candidates"])


def text_of(candidate: Any, *, thoughts: bool = False) -> str:
    parts = candidate.get("content", {}).get("parts", ())
    return "".join(part.get("text", "") for part in parts if part.get("thought", False) == thoughts)


def _part(part: str | Media) -> dict[str, Any]:
    return {"text": part} if isinstance(part, str) else {"inlineData": {"mimeType": part.kind, "data": part.data}}


def _answer(reply: Any) -> Answer:
    candidate, usage = candidates_of(reply)[0], reply.get("usageMetadata", {})
    content = candidate.get("content", {})
    asked = [part["functionCall"] for part in content.get("parts", ()) if "functionCall" in part]
    return Answer(
        id=reply.get("responseId"),
        text=text_of(candidate),
        thinking=text_of(candidate, thoughts=True),
        calls=[ToolCall(call.get("id"), call["name"], call.get("args", {})) for call in asked],
        finish_reason="TOOL_EXECUTION" if asked else _FINISH_REASONS.get(candidate.get("finishReason"), "OTHER"),
        usage=TokenUsage.of(
            usage.get("promptTokenCount"), usage.get("candidatesTokenCount"), usage.get("totalTokenCount")
        ),
        verbatim=content,
    )
