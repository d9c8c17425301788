"""Putting one question to a model, with what may surround it: passages, memory, tools and guardrails."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from typing import Annotated, Any

from msgspec import Struct

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import RunContext
from engine.expressions import parse_json
from engine.model.base import Later, Model
from engine.model.plugin import Plugin
from engine.plugins.ai.conversation import (
    Answer,
    Chat,
    FinishReason,
    Message,
    TokenUsage,
    ToolCall,
    ToolRound,
    ToolSpec,
)
from engine.plugins.ai.embeddings import Passage
from engine.plugins.ai.memory import Memory
from engine.plugins.ai.provider import ModelProvider
from engine.plugins.ai.retriever import ContentRetriever

TOOL_ROUNDS = 100  # each is paid for, so a model that never stops asking must be stopped


class Function(Struct):
    """One thing that a model may ask for. Its arguments are the model's text, and are never rendered."""

    spec: ToolSpec
    call: Callable[[dict[str, Any]], Awaitable[str]]


class Tool(Plugin):
    """A source of functions for a model."""

    async def open(self, context: RunContext, held: AsyncExitStack) -> list[Function]:
        """What must last as long as the conversation goes on `held`."""
        raise NotImplementedError


class SingleTool(Tool):
    """A tool with one function, whose arguments are checked against its schema."""

    def describe(self, context: RunContext) -> ToolSpec:
        raise NotImplementedError

    async def call(self, context: RunContext, arguments: dict[str, Any]) -> str:
        raise NotImplementedError

    async def open(self, context: RunContext, held: AsyncExitStack) -> list[Function]:
        from jsonschema import Draft202012Validator

        spec = self.describe(context)

        async def checked_call(arguments: dict[str, Any]) -> str:
            for fault in Draft202012Validator(spec.parameters).iter_errors(arguments):
                raise TaskError(f'the model called "{spec.name}" wrongly: {fault.message}')
            return await self.call(context, arguments)

        return [Function(spec, checked_call)]


class Rule(Model):
    """A test of what goes in or comes out."""

    expression: Annotated[Later[str], "Must be true. It reads `message`, or `response` and `finishReason`."]
    message: Annotated[str, "What to say when it is not."]


class Guardrails(Model):
    """A broken rule gives guardrailViolated instead of an answer."""

    input: Annotated[list[Rule], "Tests of the prompt, made before it is sent."] = []
    output: Annotated[list[Rule], "Tests of the answer."] = []


class Outcome(Model):
    """The outputs of every task that asks a model."""

    token_usage: Annotated[TokenUsage | None, "The tokens of all its requests."] = None
    finish_reason: Annotated[FinishReason | None, "Why the model stopped."] = None
    guardrail_violated: Annotated[bool, "Whether a guardrail withheld the answer."] = False
    guardrail_violation_message: Annotated[str | None, "That guardrail's message."] = None


class ChatOutput(Outcome):
    """The outputs of a conversation."""

    text_output: Annotated[str | None, "The answer, if it is text."] = None
    json_output: Annotated[Any, "The answer, if the response format is JSON."] = None
    thinking: Annotated[str | None, "The model's thoughts, with returnThinking."] = None
    sources: Annotated[list[Passage], "The passages that went with the prompt."] = []
    tool_executions: Annotated[list[dict[str, Any]], "Each call of a tool, with its result."] = []
    intermediate_responses: Annotated[list[dict[str, Any]], "The answers that asked for tools."] = []
    request_duration: Annotated[int | None, "How long the last request took, in milliseconds."] = None


class Assistant(Struct):
    """A model with its aids."""

    provider: ModelProvider
    guardrails: Guardrails = Guardrails()
    tools: Sequence[Tool] = ()
    retrievers: Sequence[ContentRetriever] = ()
    memory: Memory | None = None
    most_rounds: int = TOOL_ROUNDS

    async def answer(self, context: RunContext, chat: Chat) -> ChatOutput:
        """The last of the chat's messages is the question."""
        question = chat.messages[-1]
        if refusal := _violation(context, "Input", self.guardrails.input, message=question.text):
            return refusal
        found = [passage for each in self.retrievers for passage in await each.retrieve(context, question.text)]
        sources = list({passage.content: passage for passage in found}.values())
        history = [*(self.memory.recall(context) if self.memory else ()), *chat.messages[:-1]]
        chat.messages = [*history, _with_sources(question, sources)]
        async with AsyncExitStack() as held:
            functions = [function for tool in self.tools for function in await tool.open(context, held)]
            answer, seconds = await self._converse(context, chat, functions)
        usage = sum((each.answer.usage for each in chat.rounds), answer.usage)
        usage.record(context)
        facts = {"inputTokenCount": usage.input_token_count, "outputTokenCount": usage.output_token_count}
        rules = self.guardrails.output
        if refusal := _violation(
            context, "Output", rules, response=answer.text, finishReason=answer.finish_reason, **facts
        ):
            return refusal
        _check_ending(context, answer)
        is_json = chat.configuration.response_format.type == "JSON"
        output = ChatOutput(
            text_output=None if is_json else answer.text,
            json_output=_json_of(answer) if is_json else None,
            thinking=answer.thinking if chat.configuration.return_thinking else None,
            token_usage=usage,
            finish_reason=answer.finish_reason,
            sources=sources,
            tool_executions=[
                {"requestId": call.id, "requestName": call.name, "requestArguments": call.arguments, "result": result}
                for each in chat.rounds
                for call, result in each.pairs
            ],
            intermediate_responses=[_intermediate(each.answer) for each in chat.rounds],
            request_duration=round(seconds * 1000),
        )
        if self.memory:
            self.memory.keep(context, [*history, question, Message("assistant", [answer.text])])
        return output

    async def _converse(self, context: RunContext, chat: Chat, functions: list[Function]) -> tuple[Answer, float]:
        tools = {function.spec.name: function for function in functions}
        if len(tools) < len(functions):
            raise TaskError("two tools have the same name")
        chat.tools = [function.spec for function in functions]
        while True:
            start = time.monotonic()
            answer = await self.provider.chat(context, chat)
            if not answer.calls:
                return answer, time.monotonic() - start
            if len(chat.rounds) == self.most_rounds:
                hint = "an agent's maxSequentialToolsInvocations sets this limit"
                raise TaskError(f"the model still asks for tools after {self.most_rounds} rounds", hint=hint)
            chat.rounds.append(ToolRound(answer, [await _call(context, tools, call) for call in answer.calls]))


async def _call(context: RunContext, tools: dict[str, Function], call: ToolCall) -> str:
    if call.name not in tools:
        raise TaskError(f'the model asked for the tool "{call.name}", which it does not have')
    context.log.info(f"The model calls {call.name}")
    context.metric("ai.agent.tool.calls", 1, tags={"tool": call.name})
    return await tools[call.name].call(call.arguments)


def _with_sources(question: Message, sources: list[Passage]) -> Message:
    if not sources:
        return question
    passages = "\n\n".join(passage.content for passage in sources)
    return Message("user", [f"{question.text}\n\nAnswer using the following information:\n{passages}"])


def _violation(context: RunContext, side: str, rules: list[Rule], **facts: Any) -> ChatOutput | None:
    for rule in rules:
        if context.resolve(rule.expression, **facts).strip().lower() != "true":
            context.log.warn(message := f"{side} guardrail: {rule.message}")
            return ChatOutput(guardrail_violated=True, guardrail_violation_message=message)
    return None


def _check_ending(context: RunContext, answer: Answer) -> None:
    if answer.finish_reason == "STOP":
        return
    hint = "raise maxToken in the configuration" if answer.finish_reason == "LENGTH" else None
    error = TaskError(f"the model stopped before it had answered in full ({answer.finish_reason})", hint=hint)
    if not answer.text:
        raise error
    context.log.warn(str(error))


def _unfenced(text: str) -> str:
    """Models that are asked for JSON in words often put it in a Markdown block."""
    return text.strip().removeprefix("```json").strip("`").strip()


def _json_of(answer: Answer) -> Any:
    try:
        return parse_json(_unfenced(answer.text))
    except FlowdeckError:
        raise TaskError("the model's answer is not JSON", outputs=ChatOutput(text_output=answer.text)) from None


def _intermediate(answer: Answer) -> dict[str, Any]:
    return {
        "id": answer.id,
        "completion": answer.text,
        "tokenUsage": answer.usage,
        "finishReason": answer.finish_reason,
        "toolExecutionRequests": answer.calls,
    }
