"""Sources of passages to put before a model with its prompt."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import POSITIVE, Between
from engine.model.plugin import Plugin
from engine.plugins.ai.embeddings import EmbeddingStore, Passage
from engine.plugins.ai.endpoints import ApiKey, bearer_api
from engine.plugins.ai.provider import ModelProvider
from engine.plugins.common.clients import REQUEST_CHECK

MaxResults = Annotated[int, "The most passages to give.", POSITIVE]
MinScore = Annotated[float, "The least likeness, from 0 to 1, where 0.5 is none.", Between(0, 1)]

_QUERY_CHARACTERS = 400  # Tavily refuses more


class ContentRetriever(Plugin):
    """Finds passages for a prompt."""

    async def retrieve(self, context: RunContext, query: str) -> list[Passage]:
        raise NotImplementedError


class EmbeddingStoreRetriever(ContentRetriever, tag="io.kestra.plugin.ai.retriever.EmbeddingStoreRetriever"):
    """The ingested passages that are nearest to the prompt."""

    embeddings: Annotated[EmbeddingStore, "Where the passages are."]
    embedding_provider: Annotated[ModelProvider, "The model that embedded them."]
    max_results: MaxResults = 3
    min_score: MinScore = 0.0

    async def retrieve(self, context: RunContext, query: str) -> list[Passage]:
        return await self.embeddings.search(context, self.embedding_provider, query, self.max_results, self.min_score)


class TavilyWebSearch(ContentRetriever, tag="io.kestra.plugin.ai.retriever.TavilyWebSearch"):
    """What a web search for the prompt's first 400 characters finds."""

    tested_with = REQUEST_CHECK

    api_key: ApiKey
    max_results: MaxResults = 3

    async def retrieve(self, context: RunContext, query: str) -> list[Passage]:
        request = {"query": " ".join(query.split())[:_QUERY_CHARACTERS], "max_results": self.max_results}
        with await bearer_api(context, "TAVILY", self.api_key).post("/search", request) as reply:
            return [
                Passage(content=f"{page['title']}\n{page['content']}", metadata={"url": page["url"]})
                for page in reply["results"]
            ]
