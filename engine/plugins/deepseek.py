"""Chat with DeepSeek's models."""

import re
from typing import Annotated

from engine.execution.context import RunContext
from engine.expressions import to_json
from engine.model.base import Code, Model
from engine.plugins.ai.conversation import json_instruction
from engine.plugins.ai.endpoints import bearer_api
from engine.plugins.ai.turns import ProviderTask, Turn, Turns, note_completion


class ChatCompletion(ProviderTask, tag="io.kestra.plugin.deepseek.ChatCompletion"):
    """Have a DeepSeek model go on with a chat."""

    model_name: Annotated[str, "The model, such as deepseek-chat."]
    messages: Turns
    base_url: Annotated[str | None, "The API's address, if it is not DeepSeek's own."] = None
    json_response_schema: Annotated[str | None, "A JSON Schema that the model is asked to follow.", Code("json")] = None

    class Output(Model):
        response: Annotated[str, "The answer."]
        raw: Annotated[str, "The whole response, as JSON text."]

    async def run(self, context: RunContext) -> Output:
        schema = self.json_response_schema
        first = [Turn(type="SYSTEM", content=json_instruction(schema))] if schema else []
        request = {
            "model": self.model_name,
            "messages": [turn.sent for turn in first + self.messages],
            "response_format": {"type": "json_object"} if schema else None,
        }
        api = bearer_api(context, "DEEPSEEK", self.api_key, self.base_url)
        with await api.post("/chat/completions", request) as reply:
            note_completion(context, reply)
            text = reply["choices"][0]["message"]["content"] or ""
        # JSON mode tends to give one object where a list of one was asked for.
        if schema and text.lstrip().startswith("{") and re.match(r'\s*\{[^{]*"type"\s*:\s*"array"', schema):
            text = f"[{text}]"
        return self.Output(response=text, raw=to_json(reply, keep_nulls=True))
