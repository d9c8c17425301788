"""The tools that flowdeck carries out itself."""

from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.execution.launch import Launch
from engine.expressions import to_json
from engine.plugins.ai import retriever
from engine.plugins.ai.agent import Equipment
from engine.plugins.ai.assistant import Assistant, SingleTool
from engine.plugins.ai.conversation import Chat, ChatConfiguration, Message, ToolSpec
from engine.plugins.ai.endpoints import ApiKey
from engine.plugins.ai.provider import ModelProvider
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.groups import Grouped

_SEARCH_RESULTS = 5
_NAME_CHARACTERS = 64  # the longest name of a function that the providers take


def _object(*required: str, **optional: Any) -> dict[str, Any]:
    properties = {name: {"type": "string"} for name in required} | optional
    return {"type": "object", "properties": properties, "required": list(required)}


class TavilyWebSearch(SingleTool, tag="io.kestra.plugin.ai.tool.TavilyWebSearch"):
    """Let the model search the web."""

    tested_with = REQUEST_CHECK

    api_key: ApiKey

    def describe(self, context: RunContext) -> ToolSpec:
        return ToolSpec("searchWeb", "Search the web, for recent or specialised facts.", _object("query"))

    async def call(self, context: RunContext, arguments: dict[str, Any]) -> str:
        search = retriever.TavilyWebSearch(api_key=self.api_key, max_results=_SEARCH_RESULTS)
        pages = await search.retrieve(context, arguments["query"])
        return "\n\n".join(f"{page.content}\nSource: {page.metadata['url']}" for page in pages) or "Nothing was found."


class AIAgent(Equipment, SingleTool, metaclass=Grouped, tag="io.kestra.plugin.ai.tool.AIAgent"):
    """Let the model hand a question to another agent."""

    name: Annotated[str, "Tells it from other agents."] = "tool"
    description: Annotated[str, "What it is good for, told to the model."]
    provider: Annotated[ModelProvider, "Its model."]
    configuration: Annotated[ChatConfiguration, "How it is to answer."] = ChatConfiguration()

    def describe(self, context: RunContext) -> ToolSpec:
        return ToolSpec(f"kestra_agent_{self.name}", self.description, _object("prompt"))

    async def call(self, context: RunContext, arguments: dict[str, Any]) -> str:
        rounds = self.max_sequential_tools_invocations
        assistant = Assistant(self.provider, tools=self.tools, retrievers=self.content_retrievers, most_rounds=rounds)
        chat = Chat(self.system_message, [Message("user", [arguments["prompt"]])], self.configuration)
        output = await assistant.answer(context, chat)
        return to_json(output.json_output) if output.text_output is None else output.text_output


class KestraFlow(SingleTool, tag="io.kestra.plugin.ai.tool.KestraFlow"):
    """Let the model start a flow, without waiting for its end: the one named here, or else any in the workspace."""

    unsupported = ("kestraUrl", "auth", "tenantId", "scheduleDate", "inheritLabels")

    namespace: Annotated[str | None, "The flow's namespace."] = None
    flow_id: Annotated[str | None, "The flow's id."] = None
    revision: Annotated[int | None, "By default, the saved file."] = None
    description: Annotated[str | None, "What the flow does, told to the model. By default, its own."] = None
    inputs: Annotated[dict[str, Any], "Inputs that the model may override."] = {}
    labels: Annotated[dict[str, str], "Labels for the execution."] = {}

    def __post_init__(self) -> None:
        if bool(self.namespace) != bool(self.flow_id):
            raise ValueError('give both "namespace" and "flowId", or neither')

    def describe(self, context: RunContext) -> ToolSpec:
        inputs = {"type": "array", "items": _object("id", "value"), "description": "The flow's inputs."}
        if not (self.namespace and self.flow_id):
            description = self.description or "Start a flow, given its namespace and id."
            return ToolSpec("kestra_flow", description, _object("namespace", "flowId", inputs=inputs))
        flow = context.run.engine.find_flow(self.namespace, self.flow_id, self.revision).flow
        if not (purpose := self.description or flow.description):
            raise TaskError(
                f"the model cannot tell what {flow.id} does", hint='give the tool or the flow a "description"'
            )
        inputs["description"] = f"The flow's inputs, which are: {', '.join(each.id for each in flow.inputs) or 'none'}."
        name = f"kestra_flow_{flow.namespace.replace('.', '_')}_{flow.id}"
        return ToolSpec(name[-_NAME_CHARACTERS:], purpose, _object(inputs=inputs))

    async def call(self, context: RunContext, arguments: dict[str, Any]) -> str:
        engine = context.run.engine
        namespace, flow_id = self.namespace or arguments["namespace"], self.flow_id or arguments["flowId"]
        inputs = self.inputs | {each["id"]: each["value"] for each in arguments.get("inputs", ())}
        launch = Launch(inputs=inputs, labels=self.labels, parent=context.run)
        execution = (await engine.start(engine.find_flow(namespace, flow_id, self.revision), launch)).execution
        return to_json({"id": execution.id, "namespace": namespace, "flowId": flow_id, "state": execution.state.value})
