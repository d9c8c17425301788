"""A model that may search and call tools before it answers."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import POSITIVE
from engine.plugins.ai.assistant import TOOL_ROUNDS, Assistant, ChatOutput, Tool
from engine.plugins.ai.completion import Asking
from engine.plugins.ai.conversation import Chat, Message
from engine.plugins.ai.memory import Memory
from engine.plugins.ai.retriever import ContentRetriever
from engine.plugins.groups import Group, Grouped


class Equipment(Group):
    """What an agent has, be it a task or another agent's tool."""

    __slots__ = ()

    system_message: Annotated[str | None, "The agent's standing instruction."] = None
    tools: Annotated[list[Tool], "What the model may call."] = []
    content_retrievers: Annotated[list[ContentRetriever], "Sources of passages to send with the prompt."] = []
    max_sequential_tools_invocations: Annotated[int, "The most rounds of tool calls.", POSITIVE] = TOOL_ROUNDS


class AIAgent(Equipment, Asking, metaclass=Grouped, tag="io.kestra.plugin.ai.agent.AIAgent"):
    """Give a model a prompt, with tools, passages and memory."""

    runs_on_owner = True
    unsupported = ("outputFiles",)

    prompt: Annotated[str, "What to ask."]
    memory: Annotated[Memory | None, "Where to keep the conversation for later tasks."] = None

    Output = ChatOutput

    async def run(self, context: RunContext) -> ChatOutput:
        rounds = self.max_sequential_tools_invocations
        assistant = Assistant(self.provider, self.guardrails, self.tools, self.content_retrievers, self.memory, rounds)
        chat = Chat(self.system_message, [Message("user", [self.prompt])], self.configuration)
        return await assistant.answer(context, chat)
