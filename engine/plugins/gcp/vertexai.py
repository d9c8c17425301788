"""Gemini on Vertex AI."""

from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import NOT_EMPTY, POSITIVE, Checked, Model
from engine.model.data import to_data
from engine.plugins.common.clients import REQUEST_CHECK, RemoteTask
from engine.plugins.common.payloads import given
from engine.plugins.gcp.login import GcpLogin
from engine.plugins.gcp.rest import GoogleApi, check_region

_ANSWER_SECONDS = 600
_COUNTS = {"promptTokenCount": "prompt", "candidatesTokenCount": "candidate", "totalTokenCount": "total"}


class Parameters(Model):
    """How the model picks its words. What is left out is the model's own default."""

    temperature: Annotated[float | None, "Higher is more varied."] = None
    max_output_tokens: Annotated[int | None, "The longest answer.", POSITIVE] = None
    top_k: Annotated[int | None, "Pick among this many likeliest tokens.", POSITIVE] = None
    top_p: Annotated[float | None, "Pick among the tokens that make up this share of the likelihood."] = None


class Message(Model):
    """One turn of the user."""

    content: Annotated[str, "Its text."]

    obsolete = {"author": "every message is the user's"}


class Prediction(Model):
    content: Annotated[str, "The answer."]
    safety_attributes: Annotated[dict[str, Any], "The categories and scores of its safety ratings."]
    citation_metadata: Annotated[dict[str, Any], "The titles of its sources."]


class CompletionTask(GcpLogin, RemoteTask):
    region: Annotated[str, "The region, or global.", Checked(check_region)]
    model_id: Annotated[str, "The model."] = "gemini-pro"
    parameters: Annotated[Parameters, "How the model picks its words."] = Parameters()

    emulator_variable = "VERTEX_AI_EMULATOR_HOST"
    tested_with = REQUEST_CHECK

    class Output(Model):
        predictions: Annotated[list[Prediction], "One answer for each message."]

    @property
    def target(self) -> str:
        return f"Vertex AI model {self.model_id}"

    def converse(self, context: RunContext, earlier: list[str], prompts: list[str]) -> Output:
        api = GoogleApi(context, self, "aiplatform" if self.region == "global" else f"{self.region}-aiplatform")
        model = f"projects/{api.project}/locations/{self.region}/publishers/google/models/{self.model_id}"
        turns, predictions = [_said(text) for text in earlier], []
        for prompt in prompts:
            body = given(contents=[*turns, _said(prompt)], generationConfig=to_data(self.parameters))
            answer = api.call("POST", f"{model}:generateContent", body, _ANSWER_SECONDS)
            candidate: dict[str, Any] = next(iter(answer.get("candidates", ())), {})
            if not candidate.get("content", {}).get("parts"):
                reason = candidate.get("finishReason") or answer.get("promptFeedback", {}).get("blockReason")
                raise TaskError(f"{self.target} gave no answer ({reason})")
            if candidate.get("finishReason") == "MAX_TOKENS":
                context.log.warn("the answer was cut short at maxOutputTokens")
            turns += [_said(prompt), candidate["content"]]
            predictions.append(_prediction(candidate))
            for key, name in _COUNTS.items():
                context.metric(f"{name}.token.count", answer.get("usageMetadata", {}).get(key, 0))
        return self.Output(predictions=predictions)


def _said(text: str) -> dict[str, Any]:
    return {"role": "user", "parts": [{"text": text}]}


def _prediction(candidate: dict[str, Any]) -> Prediction:
    ratings, sources = candidate.get("safetyRatings", []), candidate.get("citationMetadata", {}).get("citations", [])
    return Prediction(
        content="".join(part.get("text", "") for part in candidate["content"]["parts"] if not part.get("thought")),
        safety_attributes={
            "scores": [each.get("severityScore", 0) for each in ratings],
            "categories": [each.get("category") for each in ratings],
            "blocked": any(each.get("blocked") for each in ratings),
        },
        citation_metadata={"citations": [{"citations": [each.get("title", "")]} for each in sources]},
    )


class TextCompletion(CompletionTask, tag="io.kestra.plugin.gcp.vertexai.TextCompletion"):
    """Answer a prompt."""

    prompt: Annotated[str, "The prompt."]

    def work(self, context: RunContext) -> CompletionTask.Output:
        return self.converse(context, [], [self.prompt])


class ChatCompletion(CompletionTask, tag="io.kestra.plugin.gcp.vertexai.ChatCompletion"):
    """Answer messages in turn, each with those before it in mind."""

    messages: Annotated[list[Message], "The messages to answer.", NOT_EMPTY]
    history: Annotated[list[Message], "Earlier messages, which get no answer."] = []
    context: Annotated[str | None, "An instruction that goes before the messages."] = None

    obsolete = {"examples": "Gemini takes none; put them in a message"}

    def work(self, context: RunContext) -> CompletionTask.Output:
        earlier = [message.content for message in self.history] + ([self.context] if self.context else [])
        return self.converse(context, earlier, [message.content for message in self.messages])
