import json

from hypothesis import given
from hypothesis import strategies as st

from engine.plugins.ai.splitting import DocumentSplitter
from tests.services.language_models import KEY
from tests.support.tasks import failure, outputs, run_task

INGEST = "ai.rag.IngestDocument"
MODEL = {"type": "io.kestra.plugin.ai.provider.OpenAI", "modelName": "m", "apiKey": KEY}
STORE = {"provider": MODEL, "embeddings": {"type": "io.kestra.plugin.ai.embeddings.KestraKVStore"}}


def stored(workspace, namespace="demo", key="test-embedding-store"):
    return [entry["embedded"]["text"] for entry in json.loads(workspace.store.kv.get(namespace, key).value)["entries"]]


def split(text, size, overlap=0):
    return list(DocumentSplitter(max_segment_size_in_chars=size, max_overlap_size_in_chars=overlap).split(text))


async def test_documents_add_up_unless_the_store_is_dropped(workspace, models):
    for text, drop, held in (("one", False, ["one"]), ("two", False, ["one", "two"]), ("three", True, ["three"])):
        await outputs(workspace, INGEST, **STORE, fromInternalURIs=[workspace.put("\ufeff" + text)], drop=drop)
        assert stored(workspace) == held


async def test_a_failed_ingestion_leaves_the_store_as_it_was(workspace, models):
    await outputs(workspace, INGEST, **STORE, fromDocuments=[{"content": "kept"}])
    assert "404" in await failure(workspace, INGEST, **STORE, drop=True, fromExternalURLs=[models.url + "/gone"])
    run = await run_task(workspace, INGEST, **STORE, drop=True, fromInternalURIs=[workspace.put("%PDF-1.7", "a.pdf")])
    assert run.state == "FAILED" and "a.pdf is left out" in run.log(level="WARN")[0]
    assert stored(workspace) == ["kept"]


async def test_vectors_of_another_model_or_another_value_are_refused(workspace, models):
    await outputs(workspace, INGEST, **STORE, fromDocuments=[{"content": "kept"}])
    models.server.reply("/openai/embeddings", json={"data": [{"index": 0, "embedding": [1, 2]}]})
    assert "this model gives 2" in await failure(
        workspace, "ai.rag.Search", **STORE, query="q", maxResults=1, minScore=0
    )
    workspace.store.kv.set("demo", "test-embedding-store", 5, "NUMBER")
    assert "other than embeddings" in await failure(workspace, INGEST, **STORE, fromDocuments=[{"content": "new"}])


async def test_only_the_nearest_passages_go_with_the_prompt(workspace, models):
    splitter = {"maxSegmentSizeInChars": 25, "maxOverlapSizeInChars": 0}
    document = {"content": "Otters eat urchins.\n\nTrains need rails.", "metadata": {"page": 1}}
    await outputs(workspace, INGEST, **STORE, fromDocuments=[document], documentSplitter=splitter)
    output = await outputs(
        workspace,
        "ai.rag.ChatCompletion",
        chatProvider=MODEL,
        embeddings=STORE["embeddings"],
        contentRetrieverConfiguration={"maxResults": 1},
        contentRetrievers=[{"type": "io.kestra.plugin.ai.retriever.TavilyWebSearch", "apiKey": KEY}],
        prompt="What do otters eat? " * 30,
    )
    assert output["sources"][0] == {"content": "Otters eat urchins.", "metadata": {"page": 1, "index": "0"}}
    assert models.chats[0]["messages"][0]["content"].endswith("Otters eat urchins.\n\nTides\nHigh at noon.")


def test_a_passage_starts_with_the_last_sentences_of_the_one_before():
    assert split("One two. Three. Four five six.", 22, 8) == ["One two. Three.", "Three. Four five six."]


@given(st.text("ab. \n", max_size=200), st.integers(2, 30), st.integers(0, 29))
def test_passages_fit_their_size_and_lose_no_text(text, size, overlap):
    assert all(0 < len(passage) <= size for passage in split(text, size, overlap % size))
    assert "".join("".join(split(text, size)).split()) == "".join(text.split())
