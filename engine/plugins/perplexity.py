"""Chat with Perplexity's models, which search the web."""

from typing import Annotated, Literal

from engine.execution.context import RunContext
from engine.expressions import to_json
from engine.model.base import POSITIVE, Between, Code, Lacking, Model
from engine.plugins.ai.endpoints import bearer_api
from engine.plugins.ai.turns import ProviderTask, Turns, note_completion
from engine.plugins.common.web_api import json_object


class ChatCompletion(ProviderTask, tag="io.kestra.plugin.perplexity.ChatCompletion"):
    """Have a Perplexity model go on with a chat."""

    model: Annotated[str, "The model, such as sonar."]
    messages: Turns
    temperature: Annotated[float, "Lower is more predictable.", Between(0, 2)] = 0.2
    top_p: Annotated[float, "Choose among the likeliest tokens up to this probability.", Between(0, 1)] = 0.9
    top_k: Annotated[int, "Choose among this many likeliest tokens. 0 sets no limit."] = 0
    presence_penalty: Annotated[float, "Higher favours new topics."] = 0.0
    frequency_penalty: Annotated[float, "Higher avoids repetition."] = 0.0
    max_tokens: Annotated[int | None, "The most tokens to generate.", POSITIVE] = None
    json_response_schema: Annotated[str | None, "A JSON Schema that the answer must fit.", Code("json")] = None
    stream: Annotated[Literal["false"], "The answer is read whole.", Lacking(("true",))] = "false"

    class Output(Model):
        output_text: Annotated[str, "The answer."]
        raw_response: Annotated[str, "The whole response, with its citations, as JSON text."]

    async def run(self, context: RunContext) -> Output:
        request = {
            "model": self.model,
            "messages": [turn.sent for turn in self.messages],
            "temperature": self.temperature,
            "top_p": self.top_p,
            "top_k": self.top_k or None,
            "presence_penalty": self.presence_penalty or None,
            "frequency_penalty": self.frequency_penalty or None,
            "max_tokens": self.max_tokens,
            "response_format": self.json_response_schema
            and {
                "type": "json_schema",
                "json_schema": {"schema": json_object(self.json_response_schema, "jsonResponseSchema")},
            },
        }
        with await bearer_api(context, "PERPLEXITY", self.api_key).post("/chat/completions", request) as reply:
            note_completion(context, reply)
            text = reply["choices"][0]["message"]["content"]
            return self.Output(output_text=text, raw_response=to_json(reply, keep_nulls=True))
