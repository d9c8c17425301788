"""The Zoomcamp's flows that ask a language model."""

import json

import pytest

from tests.services.language_models import KEY

ANSWER = "Filters ✨ and more"


@pytest.fixture(autouse=True)
def gemini(workspace, models):
    workspace.store.kv.set("zoomcamp", "GEMINI_API_KEY", KEY, "STRING")
    models.answers = [ANSWER]


async def test_the_answer_is_logged_with_its_emoji(tutorial):
    execution = await tutorial("zoomcamp/10_chat_without_rag")

    assert execution.outputs_of("chat_without_rag")["textOutput"] == ANSWER
    assert f"❌ Response WITHOUT RAG (no retrieved context):\n{ANSWER}" in "\n".join(execution.log("log_results"))


async def test_embeddings_are_stored_and_the_question_carries_the_document(workspace, tutorial, models):
    notes = "Kestra 1.1 adds new filters and human tasks."
    models.server.reply("/kestra-io/docs/refs/heads/main/src/contents/blogs/release-1-1/index.md", notes)

    execution = await tutorial("zoomcamp/11_chat_with_rag", {"https://raw.githubusercontent.com": models.url})

    store = json.loads(workspace.store.kv.get("zoomcamp", "11_chat_with_rag-embedding-store").value)
    assert [entry["embedded"]["text"] for entry in store["entries"]] == [notes]
    assert notes in models.chats[0]["contents"][0]["parts"][0]["text"]
    assert ANSWER in "\n".join(execution.log("log_results"))
