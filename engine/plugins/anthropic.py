"""Chat with Anthropic's models."""

from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.expressions import to_json
from engine.model.base import POSITIVE, Between, Model
from engine.plugins.ai.endpoints import anthropic_api, record_usage
from engine.plugins.ai.provider.anthropic import answer_of
from engine.plugins.ai.turns import ProviderTask, Turns, warn_of_cut
from engine.plugins.common.payloads import given

_METRICS = {
    "input_tokens": "usage.input.tokens",
    "output_tokens": "usage.output.tokens",
    "cache_creation_input_tokens": "usage.cache.creation.tokens",
    "cache_read_input_tokens": "usage.cache.read.tokens",
}


class Tool(Model):
    """A function that the model may ask for."""

    name: Annotated[str, "Its name."]
    description: Annotated[str | None, "What it does."] = None
    input_schema: Annotated[dict[str, Any], "A JSON Schema of its arguments."] = {}


class ChatCompletion(ProviderTask, tag="io.kestra.plugin.anthropic.ChatCompletion"):
    """Have a Claude model go on with a chat."""

    model: Annotated[str, "The model."]
    messages: Turns
    system: Annotated[str | None, "The model's standing instruction."] = None
    max_tokens: Annotated[int, "The most tokens to generate.", POSITIVE] = 1024
    temperature: Annotated[float | None, "Lower is more predictable.", Between(0, 1)] = None
    top_p: Annotated[float | None, "Choose among the likeliest tokens up to this probability."] = None
    top_k: Annotated[int | None, "Choose among this many likeliest tokens."] = None
    tools: Annotated[list[Tool], "Functions that the model may ask for."] = []
    prompt_caching: Annotated[bool, "Have the prompt cached."] = False

    class Output(Model):
        output_text: Annotated[str, "The answer."]
        raw_response: Annotated[str, "The whole response, as JSON text."]
        stop_reason: Annotated[str, "Why the model stopped, such as end_turn."]
        tool_uses: Annotated[list[dict[str, Any]] | None, "The id, name and input of each function asked for."]
        cache_creation_input_tokens: Annotated[int | None, "Tokens written to the cache."]
        cache_read_input_tokens: Annotated[int | None, "Tokens read from the cache."]

    async def run(self, context: RunContext) -> Output:
        system = [self.system, *(turn.content for turn in self.messages if turn.type == "SYSTEM")]
        request = {
            "model": self.model,
            "max_tokens": self.max_tokens,
            "system": "\n\n".join(filter(None, system)) or None,
            "messages": [turn.sent for turn in self.messages if turn.type != "SYSTEM"],
            "temperature": self.temperature,
            "top_p": self.top_p,
            "top_k": self.top_k,
            "tools": [
                given(
                    {
                        "name": tool.name,
                        "description": tool.description,
                        "input_schema": {"type": "object"} | tool.input_schema,
                    }
                )
                for tool in self.tools
            ],
            "cache_control": {"type": "ephemeral"} if self.prompt_caching else None,
        }
        with await anthropic_api(context, self.api_key).post("/messages", request) as reply:
            answer, usage = answer_of(reply), reply["usage"]
            record_usage(context, usage, _METRICS)
            if answer.finish_reason == "LENGTH":
                warn_of_cut(context)
            return self.Output(
                output_text=answer.text,
                raw_response=to_json(reply, keep_nulls=True),
                stop_reason=reply["stop_reason"],
                tool_uses=[{"id": call.id, "name": call.name, "input": call.arguments} for call in answer.calls]
                or None,
                cache_creation_input_tokens=usage.get("cache_creation_input_tokens"),
                cache_read_input_tokens=usage.get("cache_read_input_tokens"),
            )
