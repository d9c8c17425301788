"""Asking a model: to go on with a chat, to pick a class, or to pull fields out of a text."""

from typing import Annotated, Any, Literal

from msgspec.structs import asdict, replace

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.expressions import to_json
from engine.model.base import NOT_EMPTY, Formerly, Later, Model
from engine.model.plugin import Task
from engine.plugins.ai.assistant import Assistant, ChatOutput, Guardrails, Outcome, Tool
from engine.plugins.ai.conversation import Chat, ChatConfiguration, Media, Message, ResponseFormat
from engine.plugins.ai.provider import ModelProvider
from engine.plugins.common.clients import REQUEST_CHECK


class ContentBlock(Model):
    """A part of a message."""

    type: Annotated[Literal["TEXT", "IMAGE", "PDF"], "What it is."] = "TEXT"
    text: Annotated[str | None, "The text."] = None
    uri: Annotated[str | None, "The picture's or the PDF's file."] = None

    def __post_init__(self) -> None:
        if not (self.text if self.type == "TEXT" else self.uri):
            raise ValueError(f'a block of the type {self.type} needs "{"text" if self.type == "TEXT" else "uri"}"')

    def part(self, context: RunContext) -> str | Media:
        return self.text or "" if self.type == "TEXT" else Media.read(context, self.uri or "")


def _parts(context: RunContext, text: str | None, blocks: list[ContentBlock]) -> list[str | Media]:
    return [text] if text else [block.part(context) for block in blocks]


class ChatMessage(Model):
    """One turn of a chat."""

    type: Annotated[Literal["SYSTEM", "AI", "USER"], "Who speaks.", Formerly("role", portable=False)]
    content: Annotated[str | None, "The text."] = None
    content_blocks: Annotated[list[ContentBlock], "Text and files, instead of content."] = []

    def __post_init__(self) -> None:
        if bool(self.content) == bool(self.content_blocks):
            raise ValueError('give either "content" or "contentBlocks"')
        if self.type != "USER" and any(block.type != "TEXT" for block in self.content_blocks):
            raise ValueError("only a USER message can hold a file")

    def message(self, context: RunContext) -> Message:
        return Message("assistant" if self.type == "AI" else "user", _parts(context, self.content, self.content_blocks))


class Asking(Task):
    """A task with one model."""

    tested_with = REQUEST_CHECK
    unsupported = ("observability",)

    provider: Annotated[ModelProvider, "The model."]
    configuration: Annotated[ChatConfiguration, "How it is to answer."] = ChatConfiguration()
    guardrails: Annotated[Guardrails, "Tests of the prompt and the answer."] = Guardrails()


class ChatCompletion(Asking, tag="io.kestra.plugin.ai.completion.ChatCompletion"):
    """Have a model answer the last of some messages."""

    runs_on_owner = True  # a tool may start a flow

    messages: Annotated[list[ChatMessage], "The chat so far, which ends with the user.", NOT_EMPTY]
    tools: Annotated[list[Tool], "What the model may call."] = []

    class Output(ChatOutput):
        ai_response: Annotated[str | None, "The older name of textOutput."] = None

    async def run(self, context: RunContext) -> Output:
        if self.messages[-1].type != "USER":
            raise TaskError("the last message must have the type USER")
        system = "\n\n".join(each.message(context).text for each in self.messages if each.type == "SYSTEM")
        messages = [each.message(context) for each in self.messages if each.type != "SYSTEM"]
        assistant = Assistant(self.provider, self.guardrails, self.tools)
        output = await assistant.answer(context, Chat(system or None, messages, self.configuration))
        return self.Output(**asdict(output), ai_response=output.text_output)


class _OnOneInput(Asking):
    prompt: Annotated[str | None, "The text to work on."] = None
    content_blocks: Annotated[list[ContentBlock], "Text and files, instead of a prompt."] = []

    def __post_init__(self) -> None:
        if bool(self.prompt) == bool(self.content_blocks):
            raise ValueError('give either "prompt" or "contentBlocks"')

    async def ask(self, context: RunContext, system: str, form: ResponseFormat, name: str = "output") -> ChatOutput:
        message = Message("user", _parts(context, self.prompt, self.content_blocks))
        chat = Chat(system, [message], replace(self.configuration, response_format=form), schema_name=name)
        return await Assistant(self.provider, self.guardrails).answer(context, chat)


def _outcome(output: ChatOutput) -> dict[str, Any]:
    return {name: getattr(output, name) for name in Outcome.__struct_fields__}


class Classification(_OnOneInput, tag="io.kestra.plugin.ai.completion.Classification"):
    """Have a model put a text in one of some classes."""

    classes: Annotated[list[str], "The classes.", NOT_EMPTY]
    system_message: Annotated[Later[str] | None, "Your own instruction, which can read `classes`."] = None

    class Output(Outcome):
        classification: Annotated[str | None, "The class that the model chose."] = None

    async def run(self, context: RunContext) -> Output:
        system = f"Answer with the exact name of one of these classes, and nothing else: {to_json(self.classes)}"
        if self.system_message:
            system = context.resolve(self.system_message, classes=self.classes)
        output = await self.ask(context, system, ResponseFormat())
        chosen = output.text_output and self._class_named(context, output.text_output)
        return self.Output(**_outcome(output), classification=chosen)

    def _class_named(self, context: RunContext, answer: str) -> str:
        """Models add a full stop, quotes or a line break, which would miss every case of a Switch."""
        if answer in self.classes:
            return answer
        forms = (answer.strip().casefold(), answer.strip(" \n.\"'`*").casefold())
        for name in self.classes:
            if name.casefold() in forms:
                return name
        context.log.warn("the model's answer is none of the classes")
        return answer


class JSONStructuredExtraction(_OnOneInput, tag="io.kestra.plugin.ai.completion.JSONStructuredExtraction"):
    """Have a model pull named fields out of a text."""

    schema_name: Annotated[str, "A name for the kind of thing, such as Person."]
    json_fields: Annotated[list[str], "The fields, each of which is text.", NOT_EMPTY]
    system_message: Annotated[str, "The instruction."] = "Extract the fields from the user's input, as JSON."

    class Output(Outcome):
        schema_name: Annotated[str, "As given."]
        extracted_json: Annotated[str | None, "The fields, as JSON text."] = None

    async def run(self, context: RunContext) -> Output:
        schema = {"properties": {name: {"type": "string"} for name in self.json_fields}, "required": self.json_fields}
        form = ResponseFormat(
            type="JSON", json_schema=schema, strict_json=self.configuration.response_format.strict_json
        )
        output = await self.ask(context, self.system_message, form, self.schema_name)
        extracted = None if output.guardrail_violated else to_json(output.json_output, keep_nulls=True)
        return self.Output(**_outcome(output), schema_name=self.schema_name, extracted_json=extracted)
