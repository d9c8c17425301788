"""The `ai` plugin's tasks, over each provider's own API."""

import json

import pytest

from tests.services.http_server import Canned
from tests.services.language_models import KEY, Calls
from tests.support.data import flow_of
from tests.support.tasks import failure, outputs, run_task

CHAT, AGENT = "ai.completion.ChatCompletion", "ai.agent.AIAgent"
PROVIDERS = [
    "OpenAI",
    "AzureOpenAI",
    "DeepSeek",
    "HuggingFace",
    "MistralAI",
    "OpenRouter",
    "LocalAI",
    "GoogleGemini",
    "Anthropic",
    "Ollama",
]
DIALECTS = ["OpenAI", "GoogleGemini", "Anthropic", "Ollama"]
HELLO = [{"type": "USER", "content": "Hi"}]
PNG = b"\x89PNG\r\n"


@pytest.fixture
def provider(models):
    def written(name="OpenAI"):
        own = {
            "AzureOpenAI": {"apiKey": KEY, "endpoint": f"{models.url}/azure/"},
            "LocalAI": {"baseUrl": f"{models.url}/localai"},
            "Ollama": {"endpoint": f"{models.url}/ollama"},
        }
        return {"type": f"io.kestra.plugin.ai.provider.{name}", "modelName": "m"} | own.get(name, {"apiKey": KEY})

    return written


@pytest.mark.parametrize("name", PROVIDERS)
async def test_a_chat_reaches_the_model_and_its_answer_comes_back(workspace, models, provider, name):
    turns = [("SYSTEM", "Be brief"), ("USER", "One"), ("AI", "Two"), ("USER", "Three")]
    messages = [{"type": kind, "content": text} for kind, text in turns]
    configuration = {"temperature": 0, "topP": 0.25, "maxToken": 77}
    output = await outputs(workspace, CHAT, provider=provider(name), messages=messages, configuration=configuration)
    assert (output["textOutput"], output["finishReason"]) == ("Hello 👋", "STOP")
    assert output["tokenUsage"] == {"inputTokenCount": 7, "outputTokenCount": 3, "totalTokenCount": 10}
    sent = json.dumps(models.chats[0])
    assert sent.index("Be brief") < sent.index('"One"') < sent.index('"Two"') < sent.index("Three")
    assert all(part in sent for part in ('"temperature": 0.0', "0.25", "77"))


@pytest.mark.parametrize("name", PROVIDERS)
async def test_extraction_tells_the_model_the_fields(workspace, models, provider, name):
    models.answers = ['```json\n{"city": "Oslo"}\n```']
    task = {"provider": provider(name), "prompt": "In Oslo", "schemaName": "Place", "jsonFields": ["city"]}
    output = await outputs(workspace, "ai.completion.JSONStructuredExtraction", **task)
    assert json.loads(output["extractedJson"]) == {"city": "Oslo"}
    assert "city" in json.dumps(models.chats[0])


@pytest.mark.parametrize("name", DIALECTS)
async def test_a_tools_result_goes_back_to_the_model(workspace, models, provider, name):
    models.answers = [Calls("searchWeb", {"query": "tides {{ 1 + 1 }}"}), "Noon"]
    tools = [{"type": "io.kestra.plugin.ai.tool.TavilyWebSearch", "apiKey": KEY}]
    output = await outputs(workspace, AGENT, provider=provider(name), prompt="When?", tools=tools)
    assert (output["textOutput"], output["tokenUsage"]["totalTokenCount"]) == ("Noon", 20)
    assert models.server.asked("/tavily/search")[0].json["query"] == "tides {{ 1 + 1 }}"
    assert "High at noon." in json.dumps(models.chats[1]) and "High at noon." in output["toolExecutions"][0]["result"]


@pytest.mark.parametrize("name", DIALECTS)
async def test_a_picture_is_sent_with_its_text(workspace, models, provider, name):
    blocks = [{"text": "What?"}, {"type": "IMAGE", "uri": workspace.put(PNG)}]
    await outputs(workspace, CHAT, provider=provider(name), messages=[{"type": "USER", "contentBlocks": blocks}])
    assert "iVBORw0K" in json.dumps(models.chats[0])


@pytest.mark.parametrize("name", [name for name in PROVIDERS if name not in ("Anthropic", "DeepSeek")])
async def test_search_finds_the_nearest_of_many_passages(workspace, models, provider, name):
    store = {"provider": provider(name), "embeddings": {"type": "io.kestra.plugin.ai.embeddings.KestraKVStore"}}
    documents = [{"content": f"filler {number}"} for number in range(101)] + [{"content": "otters eat urchins"}]
    await outputs(workspace, "ai.rag.IngestDocument", **store, fromDocuments=documents)
    found = await outputs(
        workspace, "ai.rag.Search", **store, query="otters eat", maxResults=2, minScore=0.8, fetchType="FETCH"
    )
    assert found == {"results": ["otters eat urchins"], "size": 1}


async def test_strict_json_closes_the_schema_and_a_wrong_answer_fails(workspace, models, provider):
    models.answers = [{"n": 1}, "Sorry"]
    form = {"type": "JSON", "strictJson": True, "jsonSchema": {"properties": {"n": {"type": "integer"}}}}
    task = {"provider": provider(), "messages": HELLO, "configuration": {"responseFormat": form}}
    assert (await outputs(workspace, CHAT, **task))["jsonOutput"] == {"n": 1}
    schema = models.chats[0]["response_format"]["json_schema"]["schema"]
    assert (schema["required"], schema["additionalProperties"]) == (["n"], False)
    assert "not JSON" in await failure(workspace, CHAT, **task)


@pytest.mark.parametrize(("answer", "chosen"), [("spam.\n", "SPAM"), ("maybe", "maybe")])
async def test_a_class_is_given_as_the_flow_spells_it(workspace, models, provider, answer, chosen):
    models.answers = [answer]
    run = await run_task(
        workspace, "ai.completion.Classification", provider=provider(), prompt="Buy!", classes=["SPAM", "HAM"]
    )
    assert run.outputs_of("task")["classification"] == chosen
    assert bool(run.log(level="WARN")) is (chosen == "maybe")


async def test_a_wrong_key_is_reported_without_being_shown(workspace, provider):
    error = await failure(workspace, CHAT, provider=provider() | {"apiKey": "not-the-key"}, messages=HELLO)
    assert "401" in error and "not-the-key" not in error


async def test_a_setting_that_the_provider_lacks_is_refused(workspace, provider):
    assert '"topK"' in await failure(workspace, CHAT, provider=provider(), messages=HELLO, configuration={"topK": 3})


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"promptFeedback": {"blockReason": "SAFETY"}}, "blocked the prompt: SAFETY"),
        ({"candidates": [{"content": {}, "finishReason": "MAX_TOKENS"}]}, "raise maxToken"),
        ({"status": "fine"}, "not in the form of its API"),
    ],
)
async def test_an_answer_without_text_is_no_success(workspace, models, provider, reply, cause):
    busy = Canned(status=503, headers={"Retry-After": "0"})
    models.server.replies("/google_gemini/v1beta/models/m:generateContent", busy, Canned(json=reply))
    assert cause in await failure(workspace, CHAT, provider=provider("GoogleGemini"), messages=HELLO)


async def test_guardrails_hold_back_a_prompt_or_an_answer(workspace, models, provider):
    rules = {
        "input": [{"expression": "{{ message | length < 5 }}", "message": "too long"}],
        "output": [{"expression": "{{ not (response contains 'Hello') }}", "message": "too warm"}],
    }
    for prompt, message, requests in (
        ("A long one", "Input guardrail: too long", 0),
        ("Hi", "Output guardrail: too warm", 1),
    ):
        output = await outputs(workspace, AGENT, provider=provider(), prompt=prompt, guardrails=rules)
        assert (output["guardrailViolationMessage"], len(models.chats), "textOutput" in output) == (
            message,
            requests,
            False,
        )


async def test_memory_carries_the_latest_messages_to_the_next_task(workspace, models, provider):
    memory = {"type": "io.kestra.plugin.ai.memory.KestraKVStore", "messages": 3}
    tasks = [
        {"id": word, "type": AGENT, "provider": provider(), "prompt": word, "memory": memory}
        for word in ("a", "b", "c")
    ]
    await workspace.run(flow_of(*tasks))
    assert [message["content"] for message in models.chats[2]["messages"]] == ["b", "Hello 👋", "c"]


async def test_an_agent_starts_a_flow_and_asks_another_agent(workspace, models, provider):
    workspace.save_flow("""
        id: greet
        description: Greets someone.
        inputs: [{id: who, type: STRING}]
        tasks: [{id: say, type: io.kestra.plugin.core.log.Log, message: "Hi {{ inputs.who }}"}]
    """)
    tools = [
        {"type": "io.kestra.plugin.ai.tool.KestraFlow", "namespace": "demo", "flowId": "greet"},
        {"type": "io.kestra.plugin.ai.tool.AIAgent", "description": "Knows names.", "provider": provider()},
    ]
    start = Calls("kestra_flow_demo_greet", {"inputs": [{"id": "who", "value": "Ada"}]})
    models.answers = [Calls("kestra_agent_tool", {"prompt": "Who?"}), "Ada", start, "Done"]
    asked, started = (await outputs(workspace, AGENT, provider=provider(), prompt="Go", tools=tools))["toolExecutions"]
    assert asked["result"] == "Ada"
    assert workspace.result(json.loads(started["result"])["id"]).log() == ["Hi Ada"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (Calls("searchWeb", {"query": "again"}), "after 2 rounds"),
        (Calls("searchWeb", {}), "'query' is a required property"),
        (Calls("erase", {}), "which it does not have"),
    ],
)
async def test_a_model_that_misuses_its_tools_is_stopped(workspace, models, provider, call, cause):
    models.answers = [call]
    tools = [{"type": "io.kestra.plugin.ai.tool.TavilyWebSearch", "apiKey": KEY}]
    assert cause in await failure(
        workspace, AGENT, provider=provider(), prompt="Go", tools=tools, maxSequentialToolsInvocations=2
    )
