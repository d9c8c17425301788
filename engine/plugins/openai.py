"""OpenAI's chat completions, responses and images."""

from typing import Annotated, Any, Literal

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import RunContext
from engine.expressions import parse_json
from engine.model.base import POSITIVE, Between, Code, Model
from engine.plugins.ai.conversation import Media, ToolSpec
from engine.plugins.ai.endpoints import bearer_api, record_usage
from engine.plugins.ai.provider.openai_style import function_tool
from engine.plugins.ai.turns import ProviderTask, note_completion
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import Api, json_object

_SIZES = {"SMALL": "256x256", "MEDIUM": "512x512", "LARGE": "1024x1024"}
_RESPONSE_METRICS = {
    "input_tokens": "usage.prompt.tokens",
    "output_tokens": "usage.completion.tokens",
    "total_tokens": "usage.total.tokens",
}


class _OpenAi(ProviderTask):
    obsolete = {"clientTimeout": "the task's own timeout limits the wait"}

    user: Annotated[str | None, "An id of your end user, for OpenAI's abuse checks."] = None

    def api(self, context: RunContext) -> Api:
        return bearer_api(context, "OPENAI", self.api_key)


class _Generating(_OpenAi):
    model: Annotated[str, "The model, such as gpt-4o."]
    temperature: Annotated[float | None, "Lower is more predictable. By default, 1.", Between(0, 2)] = None
    top_p: Annotated[float | None, "Choose among the likeliest tokens up to this probability.", Between(0, 1)] = None
    prompt_caching: Annotated[bool, "Have the prompt cached for 24 hours."] = False

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "user": self.user,
            "temperature": self.temperature,
            "top_p": self.top_p,
            "prompt_cache_retention": "24h" if self.prompt_caching else None,
        }


class ChatMessage(Model):
    """One message of a chat."""

    role: Annotated[str, "system, assistant or user. Any other word means user."]
    content: Annotated[str, "The text."] = ""
    name: Annotated[str | None, "The speaker's name."] = None

    @property
    def sent(self) -> dict[str, Any]:
        role = role if (role := self.role.lower()) in ("system", "assistant") else "user"
        return given({"role": role, "content": self.content, "name": self.name})


class Parameter(Model):
    """A parameter of a function."""

    name: Annotated[str, "Its name."]
    description: Annotated[str, "What it means."]
    type: Annotated[str, "Its type in JSON Schema, such as string."]
    enum_values: Annotated[list[str], "Its only values."] = []
    required: Annotated[bool, "Whether the model must give it."] = False


class Function(Model):
    """A function that the model may ask for, in its answer's tool_calls."""

    name: Annotated[str, "Its name."]
    description: Annotated[str, "What it does."] = ""
    parameters: Annotated[list[Parameter], "Its parameters."] = []

    @property
    def sent(self) -> dict[str, Any]:
        properties = {
            each.name: given({"type": each.type, "description": each.description, "enum": each.enum_values})
            for each in self.parameters
        }
        required = [each.name for each in self.parameters if each.required]
        schema = {"type": "object", "properties": properties, "required": required}
        return function_tool(ToolSpec(self.name, self.description, schema))


class ChatCompletion(_Generating, tag="io.kestra.plugin.openai.ChatCompletion"):
    """Have an OpenAI model answer a prompt, or go on with a chat."""

    messages: Annotated[list[ChatMessage], "The chat so far."] = []
    prompt: Annotated[str | None, "A last message from the user."] = None
    functions: Annotated[list[Function], "Functions that the model may ask for."] = []
    function_call: Annotated[str, "auto, none, or the function that it must ask for."] = "auto"
    n: Annotated[int | None, "How many answers to give. By default, one.", POSITIVE] = None
    stop: Annotated[list[str], "Texts at which to stop."] = []
    max_tokens: Annotated[int | None, "The most tokens to generate.", POSITIVE] = None
    presence_penalty: Annotated[float | None, "Higher favours new topics."] = None
    frequency_penalty: Annotated[float | None, "Higher avoids repetition."] = None
    logit_bias: Annotated[dict[str, int], "A bias for each token id."] = {}
    json_response_schema: Annotated[str | None, "A JSON Schema that the answer must fit.", Code("json")] = None

    class Output(Model):
        id: Annotated[str | None, "The completion's id."]
        object: Annotated[str | None, "Always chat.completion."]
        model: Annotated[str | None, "The model that answered."]
        choices: Annotated[list[Any], "The answers. The first one's text is choices[0].message.content."]
        usage: Annotated[dict[str, Any] | None, "The tokens that it counted for."]

    async def run(self, context: RunContext) -> Output:
        last = [ChatMessage(role="user", content=self.prompt)] if self.prompt is not None else []
        if not (messages := self.messages + last):
            raise TaskError('give "prompt" or "messages"')
        request = self.settings | {
            "messages": [message.sent for message in messages],
            "tools": [function.sent for function in self.functions],
            "tool_choice": self._tool_choice(),
            "n": self.n,
            "stop": self.stop,
            "max_completion_tokens": self.max_tokens,
            "presence_penalty": self.presence_penalty,
            "frequency_penalty": self.frequency_penalty,
            "logit_bias": self.logit_bias,
        }
        if self.json_response_schema:
            schema = json_object(self.json_response_schema, "jsonResponseSchema")
            details = {"name": "kestra_schema", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": details}
        with await self.api(context).post("/chat/completions", request) as reply:
            note_completion(context, reply)
            return self.Output(**{name: reply.get(name) for name in self.Output.__struct_fields__})

    def _tool_choice(self) -> Any:
        if (word := self.function_call.lower()) in ("auto", "none"):
            return word if self.functions else None
        if all(function.name != self.function_call for function in self.functions):
            raise TaskError(f'"functionCall" names "{self.function_call}", which is not among "functions"')
        return {"type": "function", "function": {"name": self.function_call}}


class Responses(_Generating, tag="io.kestra.plugin.openai.Responses"):
    """Have an OpenAI model answer through the Responses API, which has tools of its own."""

    input: Annotated[str, "The prompt, or a list of messages as the API takes them."]
    text: Annotated[dict[str, Any], "The answer's format, as the API takes it."] = {}
    tools: Annotated[list[dict[str, Any]], "Tools, as the API takes them."] = []
    tool_choice: Annotated[Literal["NONE", "AUTO", "REQUIRED"], "Whether the model uses a tool."] = "AUTO"
    store: Annotated[bool, "Let OpenAI keep the response, so that another can follow it."] = True
    previous_response_id: Annotated[str | None, "The response to go on from."] = None
    prompt_id: Annotated[str | None, "A prompt kept at OpenAI."] = None
    prompt_variables: Annotated[dict[str, str], "That prompt's variables."] = {}
    reasoning: Annotated[dict[str, str], "Settings of a reasoning model, such as effort."] = {}
    max_output_tokens: Annotated[int | None, "The most tokens to generate.", POSITIVE] = None
    parallel_tool_calls: Annotated[bool | None, "Let the model ask for several tools at once."] = None

    class Output(Model):
        response_id: Annotated[str, "The response's id."]
        output_text: Annotated[str, "The answer, or the arguments of the function that it asks for."]
        sources: Annotated[list[str], "The addresses that it cites."]
        raw_response: Annotated[dict[str, Any], "The whole response."]

    async def run(self, context: RunContext) -> Output:
        request = self.settings | {
            "input": self._input(context),
            "text": self.text,
            "tools": self.tools,
            "tool_choice": self.tool_choice.lower(),
            "store": self.store,
            "previous_response_id": self.previous_response_id or None,
            "prompt": self.prompt_id and given({"id": self.prompt_id, "variables": self.prompt_variables}),
            "reasoning": self.reasoning,
            "max_output_tokens": self.max_output_tokens,
            "parallel_tool_calls": self.parallel_tool_calls,
        }
        with await self.api(context).post("/responses", request) as reply:
            record_usage(context, reply.get("usage"), _RESPONSE_METRICS)
            if reply.get("error"):
                raise TaskError(f"the model failed: {reply['error']['message']}")
            if reply.get("incomplete_details"):
                context.log.warn(f"the answer is cut short: {reply['incomplete_details']['reason']}")
            parts = [
                part for item in reply["output"] for part in (item["content"] if item["type"] == "message" else [item])
            ]
            texts = [
                part.get("text") or part.get("arguments")
                for part in parts
                if part["type"] in ("output_text", "function_call")
            ]
            sources = [note["url"] for part in parts for note in part.get("annotations", ()) if "url" in note]
            return self.Output(
                response_id=reply["id"], output_text="\n".join(filter(None, texts)), sources=sources, raw_response=reply
            )

    def _input(self, context: RunContext) -> Any:
        """A list of messages arrives as JSON text. Any other text, JSON or not, is the user's words."""
        try:
            messages = parse_json(self.input)
        except FlowdeckError:
            return self.input
        if not (
            messages
            and isinstance(messages, list)
            and all(isinstance(each, dict) and "role" in each for each in messages)
        ):
            return self.input
        for message in messages:
            for part in content if isinstance(content := message.get("content"), list) else ():
                if isinstance(part, dict) and str(part.get("image_url")).startswith("kestra://"):
                    part["image_url"] = Media.read(context, part["image_url"]).url
                    part.pop("mimeType", None)
        return messages


class CreateImage(_OpenAi, tag="io.kestra.plugin.openai.CreateImage"):
    """Have an OpenAI model draw pictures."""

    prompt: Annotated[str, "What to draw."]
    model: Annotated[str, "The model."] = "gpt-image-1"
    n: Annotated[int | None, "How many pictures. By default, one.", Between(1, 10)] = None
    size: Annotated[Literal["SMALL", "MEDIUM", "LARGE"], "256, 512 or 1024 pixels square."] = "LARGE"
    quality: Annotated[Literal["AUTO", "LOW", "MEDIUM", "HIGH"] | None, "For the GPT image models."] = None
    download: Annotated[bool, "Store DALL·E's pictures, instead of giving addresses. Others are always stored."] = False

    class Output(Model):
        images: Annotated[list[str], "Each picture's file or address."]

    async def run(self, context: RunContext) -> Output:
        from base64 import b64decode

        request = {
            "model": self.model,
            "prompt": self.prompt,
            "n": self.n,
            "size": _SIZES[self.size],
            "quality": self.quality and self.quality.lower(),
            "response_format": "b64_json" if self.download and self.model.startswith("dall-e") else None,
            "user": self.user,
        }
        with await self.api(context).post("/images/generations", request) as reply:
            images: list[Any] = [image.get("url") or b64decode(image["b64_json"]) for image in reply["data"]]
        for index, image in enumerate(images):
            if isinstance(image, bytes):
                (path := context.temporary(".png")).write_bytes(image)
                images[index] = await context.blocking(context.store, path)
        return self.Output(images=images)
