"""The plugins of single providers."""

import json

import pytest

from tests.services.language_models import KEY, Calls
from tests.support.tasks import failure, outputs, run_task

LOGIN = {"apiKey": KEY, "model": "m"}
HELLO = [{"type": "USER", "content": "Hi"}]


async def test_openai_puts_the_prompt_last_and_counts_tokens(workspace, models):
    task = {"messages": [{"role": "System", "content": "Be brief"}], "prompt": "Hi", "maxTokens": 5}
    run = await run_task(workspace, "openai.ChatCompletion", **LOGIN, **task, jsonResponseSchema='{"type": "object"}')
    assert run.outputs_of("task")["choices"][0]["message"]["content"] == "Hello 👋"
    assert models.chats[0]["messages"] == [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Hi"}]
    assert models.chats[0]["max_completion_tokens"] == 5
    assert {metric.name: metric.value for metric in run.task_run("task").metrics}["usage.total.tokens"] == 10


async def test_openai_can_be_made_to_call_a_function(workspace, models):
    models.answers = [Calls("rate", {"stars": "5"})]
    stars = {"name": "stars", "type": "string", "description": "How good", "enumValues": ["1", "5"], "required": True}
    task = LOGIN | {"prompt": "Great", "functions": [{"name": "rate", "parameters": [stars]}]}
    output = await outputs(workspace, "openai.ChatCompletion", **task, functionCall="rate")
    assert output["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] == '{"stars": "5"}'
    assert models.chats[0]["tools"][0]["function"]["parameters"]["required"] == ["stars"]
    assert "not among" in await failure(workspace, "openai.ChatCompletion", **task, functionCall="other")


async def test_a_response_takes_text_or_messages_with_stored_pictures(workspace, models):
    output = await outputs(workspace, "openai.Responses", **LOGIN, input="[1, 2]")
    assert (output["outputText"], output["sources"], models.chats[0]["input"]) == (
        "Hello 👋",
        ["https://sea.test"],
        "[1, 2]",
    )
    picture = {"type": "input_image", "image_url": workspace.put(b"\x89PNG\r\n")}
    await outputs(workspace, "openai.Responses", **LOGIN, input=[{"role": "user", "content": [picture]}])
    assert models.chats[1]["input"][0]["content"][0]["image_url"] == "data:image/png;base64,iVBORw0K"


async def test_drawn_pictures_are_stored(workspace, models):
    output = await outputs(workspace, "openai.CreateImage", apiKey=KEY, prompt="A puppy", n=2)
    assert [workspace.path_of(uri).read_bytes() for uri in output["images"]] == [b"\x89PNG"] * 2


async def test_anthropic_gives_text_or_the_tools_that_it_asks_for(workspace, models):
    models.answers = ["Hello", Calls("rate", {"stars": 5})]
    task = LOGIN | {"system": "Be brief", "messages": HELLO, "tools": [{"name": "rate"}]}
    assert (await outputs(workspace, "anthropic.ChatCompletion", **task))["outputText"] == "Hello"
    output = await outputs(workspace, "anthropic.ChatCompletion", **task)
    assert (output["stopReason"], output["toolUses"]) == (
        "tool_use",
        [{"id": "toolu_1", "name": "rate", "input": {"stars": 5}}],
    )


@pytest.mark.parametrize(
    ("schema", "given"),
    [({"type": "array"}, [{"a": 1}]), ({"type": "object", "properties": {"a": {"type": "array"}}}, {"a": 1})],
)
async def test_deepseek_gives_a_list_only_where_the_whole_answer_is_one(workspace, models, schema, given):
    models.answers = [{"a": 1}]
    output = await outputs(
        workspace, "deepseek.ChatCompletion", apiKey=KEY, modelName="m", messages=HELLO, jsonResponseSchema=schema
    )
    assert json.loads(output["response"]) == given


async def test_perplexity_answers_in_a_schema(workspace, models):
    output = await outputs(
        workspace, "perplexity.ChatCompletion", **LOGIN, messages=HELLO, jsonResponseSchema={"type": "object"}
    )
    assert (output["outputText"], json.loads(output["rawResponse"])["id"]) == ("Hello 👋", "chat-1")


async def test_gemini_answers_each_message_in_one_chat(workspace, models):
    models.answers = ["One", "Two", "Three", {"a": 1}]
    chat = await outputs(workspace, "gemini.ChatCompletion", **LOGIN, messages=HELLO * 2)
    assert chat == {"predictions": [{"content": "One"}, {"content": "Two"}]}
    assert [turn["role"] for turn in models.chats[1]["contents"]] == ["user", "model", "user"]
    assert await outputs(workspace, "gemini.TextCompletion", **LOGIN, prompt="Hi") == {
        "predictions": [{"content": "Three"}]
    }
    task = LOGIN | {"prompt": "Hi", "jsonResponseSchema": {"type": "object"}}
    assert await outputs(workspace, "gemini.StructuredOutputCompletion", **task) == {"predictions": ['{"a": 1}']}


async def test_hugging_face_gives_the_models_own_answer(workspace, apis):
    apis.reply("/huggingface/org/model", json=[{"label": "spam"}])
    output = await outputs(
        workspace, "huggingface.Inference", apiKey=KEY, model="org/model", inputs="Buy!", useCache=False
    )
    assert (output, apis.requests[0].json) == ({"output": [{"label": "spam"}]}, {"inputs": "Buy!"})
    assert apis.requests[0].headers["x-use-cache"] == "false"
