"""Retrieval: embedding documents, searching them, and answering from them."""

from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from msgspec.structs import asdict

from engine.errors import LimitError, TaskError
from engine.execution.context import RunContext
from engine.limits import MIB
from engine.model.base import Model
from engine.model.plugin import Task
from engine.paths import files_under, inside
from engine.plugins.ai.assistant import Assistant, ChatOutput, Guardrails, Tool
from engine.plugins.ai.conversation import Chat, ChatConfiguration, Message, TokenUsage
from engine.plugins.ai.embeddings import EmbeddingStore, Passage
from engine.plugins.ai.memory import Memory
from engine.plugins.ai.provider import ModelProvider
from engine.plugins.ai.retriever import ContentRetriever, EmbeddingStoreRetriever, MaxResults, MinScore
from engine.plugins.ai.splitting import DocumentSplitter
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.core.http.client import BODY_BYTES, Call, send


class _OnStore(Task):
    tested_with = REQUEST_CHECK
    runs_on_owner = True

    provider: Annotated[ModelProvider, "The embedding model."]
    embeddings: Annotated[EmbeddingStore, "Where the passages are kept."]


class IngestDocument(_OnStore, tag="io.kestra.plugin.ai.rag.IngestDocument"):
    """Embed text documents and keep them for searching. The store changes only if all goes well."""

    unsupported = ("bulkSize",)

    from_path: Annotated[str | None, "A folder in the working folder, with all below it."] = None
    from_internal_URIs: Annotated[list[str], "Files, such as earlier tasks' outputs."] = []
    from_external_URLs: Annotated[list[str], "Addresses to download."] = []
    from_documents: Annotated[list[Passage], "Documents written in the flow."] = []
    metadata: Annotated[dict[str, str], "Added to the metadata of every document."] = {}
    document_splitter: Annotated[DocumentSplitter | None, "Without one, a document is one passage."] = None
    drop: Annotated[bool, "Replace what the store holds."] = False

    class Output(TokenUsage):
        ingested_documents: Annotated[int, "How many documents were embedded."]
        embedding_store_outputs: Annotated[dict[str, Any], "What the store tells, such as kvName."]

    async def run(self, context: RunContext) -> Output:
        documents = [document async for document in self._documents(context) if document.content.strip()]
        if not documents:
            raise TaskError("there is no text to ingest, so the store is left as it was")
        passages = await context.blocking(self._split, documents)
        vectors, usage = await self.provider.embed(context, [passage.content for passage in passages])
        outputs = await self.embeddings.add(context, passages, vectors, drop=self.drop)
        context.metric("indexed.documents", len(documents))
        usage.record(context)
        return self.Output(**asdict(usage), ingested_documents=len(documents), embedding_store_outputs=outputs)

    def _split(self, documents: list[Passage]) -> list[Passage]:
        splitter = self.document_splitter
        return [
            Passage(content=text, metadata=self.metadata | document.metadata | {"index": str(index)})
            for document in documents
            for index, text in enumerate(splitter.split(document.content) if splitter else [document.content])
        ]

    async def _documents(self, context: RunContext) -> AsyncIterator[Passage]:
        paths = [context.path_of(uri) for uri in self.from_internal_URIs]
        if self.from_path is not None:
            folder = inside(context.folder, self.from_path)
            if not folder.is_dir():
                raise TaskError(f"there is no folder {self.from_path}", hint="fill it in the same WorkingDirectory")
            paths += [inside(folder, name) for name in files_under(folder, lambda entry: entry.name == ".git")]
        for path in paths:
            if path.stat().st_size > BODY_BYTES:
                raise LimitError(f"{path.name} is larger than {BODY_BYTES // MIB} MiB")
            yield _document(context, path.read_bytes(), "utf-8-sig", path.name, {"file_name": path.name})
        for url in self.from_external_URLs:
            reply = await send(context, Call("GET", url, shows_path=True))
            yield _document(context, reply.content, reply.charset, url.partition("?")[0], {"url": url})
        for document in self.from_documents:
            yield document


def _document(context: RunContext, content: bytes, charset: str, name: str, metadata: dict[str, Any]) -> Passage:
    """What is not text gives an empty document: its bytes would be embedded as nonsense."""
    try:
        text = content.decode(charset)
    except UnicodeError:
        text = "\0"
    if "\0" in text or text.startswith("%PDF"):
        context.log.warn(f"{name} is left out, since it is not text in {charset.removesuffix('-sig').upper()}")
        text = ""
    return Passage(content=text, metadata=metadata)


class Search(_OnStore, tag="io.kestra.plugin.ai.rag.Search"):
    """Find the ingested passages that are nearest in meaning to a query."""

    query: Annotated[str, "What to look for."]
    max_results: MaxResults
    min_score: MinScore
    fetch_type: Annotated[Literal["NONE", "FETCH", "FETCH_ONE", "STORE"], "How to give the passages."] = "NONE"

    class Output(Model):
        results: Annotated[list[str] | None, "The passages, nearest first, with FETCH or FETCH_ONE."] = None
        uri: Annotated[str | None, "An Ion file of the passages, with STORE."] = None
        size: Annotated[int | None, "How many were found."] = None

    async def run(self, context: RunContext) -> Output:
        from engine.formats import ion

        found = await self.embeddings.search(context, self.provider, self.query, self.max_results, self.min_score)
        texts = [passage.content for passage in found]
        if self.fetch_type == "NONE":
            return self.Output()
        if self.fetch_type == "STORE":
            ion.write_rows(path := context.temporary(".ion"), texts)
            return self.Output(uri=await context.blocking(context.store, path), size=len(texts))
        return self.Output(results=texts if self.fetch_type == "FETCH" else texts[:1], size=len(texts))


class RetrieverConfiguration(Model):
    """Which of the store's passages to send."""

    max_results: MaxResults = 3
    min_score: MinScore = 0.0


class ChatCompletion(Task, tag="io.kestra.plugin.ai.rag.ChatCompletion"):
    """Have a model answer a prompt from the passages that are nearest to it."""

    tested_with = REQUEST_CHECK
    runs_on_owner = True

    prompt: Annotated[str, "What to ask."]
    system_message: Annotated[str | None, "The model's standing instruction."] = None
    chat_provider: Annotated[ModelProvider, "The model that answers."]
    chat_configuration: Annotated[ChatConfiguration, "How it is to answer."] = ChatConfiguration()
    embeddings: Annotated[EmbeddingStore | None, "Where the ingested passages are."] = None
    embedding_provider: Annotated[ModelProvider | None, "The model that embedded them. By default, chatProvider."] = (
        None
    )
    content_retriever_configuration: Annotated[RetrieverConfiguration, "Which to send."] = RetrieverConfiguration()
    content_retrievers: Annotated[list[ContentRetriever], "More sources of passages."] = []
    tools: Annotated[list[Tool], "What the model may call."] = []
    memory: Annotated[Memory | None, "Where to keep the conversation for later tasks."] = None
    guardrails: Annotated[Guardrails, "Tests of the prompt and the answer."] = Guardrails()

    class Output(ChatOutput):
        completion: Annotated[str | None, "The older name of textOutput."] = None

    async def run(self, context: RunContext) -> Output:
        retrievers = self.content_retrievers
        if self.embeddings:
            provider, which = (
                self.embedding_provider or self.chat_provider,
                asdict(self.content_retriever_configuration),
            )
            retrievers = [
                EmbeddingStoreRetriever(embeddings=self.embeddings, embedding_provider=provider, **which),
                *retrievers,
            ]
        if not retrievers:
            raise TaskError('give "embeddings" or "contentRetrievers"')
        assistant = Assistant(self.chat_provider, self.guardrails, self.tools, retrievers, self.memory)
        chat = Chat(self.system_message, [Message("user", [self.prompt])], self.chat_configuration)
        output = await assistant.answer(context, chat)
        return self.Output(**asdict(output), completion=output.text_output)
