"""Completions from Google's Gemini models."""

from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.model.base import NOT_EMPTY, Code, Model
from engine.plugins.ai.endpoints import gemini_api, record_usage
from engine.plugins.ai.provider.gemini import candidates_of, text_of
from engine.plugins.ai.turns import ProviderTask
from engine.plugins.common.web_api import json_object

_METRICS = {
    "candidatesTokenCount": "candidate.token.count",
    "promptTokenCount": "prompt.token.count",
    "totalTokenCount": "total.token.count",
}


class Prediction(Model):
    """One answer."""

    content: Annotated[str, "Its text."]
    safety_ratings: Annotated[list[Any] | None, "How likely it is to do each kind of harm."]
    citation_metadata: Annotated[dict[str, Any] | None, "What it quotes."]


class Predictions(Model):
    predictions: Annotated[list[Prediction], "The answers, in order."]


class _Gemini(ProviderTask):
    model: Annotated[str, "The model, such as gemini-2.5-flash."]

    async def answer(
        self, context: RunContext, prompts: list[str], config: dict[str, Any] | None = None
    ) -> list[Prediction]:
        """Put each prompt in turn, after the earlier ones and their answers."""
        api, contents, predictions = gemini_api(context, self.api_key, self.model), [], []
        for prompt in prompts:
            contents.append({"role": "user", "parts": [{"text": prompt}]})
            with await api.post(":generateContent", {"contents": contents, "generationConfig": config}) as reply:
                record_usage(context, reply.get("usageMetadata"), _METRICS)
                candidate = candidates_of(reply)[0]
                if (reason := candidate.get("finishReason", "STOP")) != "STOP":
                    context.log.warn(f"the model stopped before it had answered in full ({reason})")
                text, ratings = text_of(candidate), candidate.get("safetyRatings")
                predictions.append(
                    Prediction(
                        content=text, safety_ratings=ratings, citation_metadata=candidate.get("citationMetadata")
                    )
                )
                contents.append({"role": "model", "parts": [{"text": text}]})
        return predictions


class TextCompletion(_Gemini, tag="io.kestra.plugin.gemini.TextCompletion"):
    """Have a Gemini model answer a prompt."""

    prompt: Annotated[str, "What to ask."]

    Output = Predictions

    async def run(self, context: RunContext) -> Predictions:
        return Predictions(predictions=await self.answer(context, [self.prompt]))


class ChatMessage(Model):
    """One thing to say."""

    obsolete = dict.fromkeys(("type", "role"), "every message is sent as the user's, and gets an answer")

    content: Annotated[str, "The text."]


class ChatCompletion(_Gemini, tag="io.kestra.plugin.gemini.ChatCompletion"):
    """Have a Gemini model answer each of some messages, in one chat."""

    messages: Annotated[list[ChatMessage], "What to say, in order.", NOT_EMPTY]

    Output = Predictions

    async def run(self, context: RunContext) -> Predictions:
        return Predictions(predictions=await self.answer(context, [message.content for message in self.messages]))


class StructuredOutputCompletion(_Gemini, tag="io.kestra.plugin.gemini.StructuredOutputCompletion"):
    """Have a Gemini model answer in JSON."""

    prompt: Annotated[str, "What to ask."]
    json_response_schema: Annotated[str, "The answer's schema, in Gemini's subset of OpenAPI.", Code("json")]

    class Output(Model):
        predictions: Annotated[list[str], "The answer, as JSON text."]

    async def run(self, context: RunContext) -> Output:
        schema = json_object(self.json_response_schema, "jsonResponseSchema")
        config = {"responseMimeType": "application/json", "responseSchema": schema}
        return self.Output(predictions=[each.content for each in await self.answer(context, [self.prompt], config)])
