"""A model that may search and call tools before it answers."""

from typing import Annotated

from msgspec.structs import asdict

from engine.execution.context import RunContext
from engine.execution.files import store_output_files
from engine.model.base import POSITIVE, Later
from engine.plugins.ai.assistant import TOOL_ROUNDS, Assistant, ChatOutput, Tool
from engine.plugins.ai.completion import Asking
from engine.plugins.ai.conversation import Chat, Message
from engine.plugins.ai.memory import Memory
from engine.plugins.ai.retriever import ContentRetriever
from engine.plugins.common.groups import Group, Grouped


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

    prompt: Annotated[Later[str], "What to ask. It can read `workingDir`."]
    memory: Annotated[Memory | None, "Where to keep the conversation for later tasks."] = None
    output_files: Annotated[list[str], "Globs of the files to keep, which tools wrote in the working folder."] = []

    class Output(ChatOutput):
        output_files: Annotated[dict[str, str], "The URI of each kept file, by its path."] = {}

    async def run(self, context: RunContext) -> Output:
        rounds = self.max_sequential_tools_invocations
        assistant = Assistant(self.provider, self.guardrails, self.tools, self.content_retrievers, self.memory, rounds)
        prompt = context.resolve(self.prompt, workingDir=str(context.folder))
        output = await assistant.answer(
            context, Chat(self.system_message, [Message("user", [prompt])], self.configuration)
        )
        patterns = [] if output.guardrail_violated else self.output_files
        files = await context.blocking(store_output_files, context, context.folder, patterns)
        return self.Output(**asdict(output), output_files=files)
