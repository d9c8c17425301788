"""Where passages and their vectors are kept."""

import heapq
import math
from operator import itemgetter, mul
from typing import Annotated, Any

import msgspec

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.data import new_id
from engine.model.plugin import Plugin
from engine.plugins.ai.provider import ModelProvider, Vector


class Passage(Model):
    """A piece of a document."""

    content: Annotated[str, "Its text."]
    metadata: Annotated[dict[str, Any], "What is known about it."] = {}


class EmbeddingStore(Plugin):
    """A place for passages that can be searched by meaning."""

    async def add(
        self, context: RunContext, passages: list[Passage], vectors: list[Vector], *, drop: bool
    ) -> dict[str, Any]:
        """Add all or none, and give the store's own outputs."""
        raise NotImplementedError

    async def search(
        self, context: RunContext, provider: ModelProvider, query: str, most: int, least_score: float
    ) -> list[Passage]:
        """The nearest passages first. A score runs from 0 to 1: half of one plus the cosine."""
        raise NotImplementedError


class _Embedding(msgspec.Struct):
    vector: Vector


class _Segment(msgspec.Struct):
    text: str
    metadata: dict[str, dict[str, Any]] = {}


class _Entry(msgspec.Struct):
    id: str
    embedding: _Embedding
    embedded: _Segment


class _Entries(msgspec.Struct):
    """The JSON that Kestra keeps under the key."""

    entries: list[_Entry]


class KestraKVStore(EmbeddingStore, tag="io.kestra.plugin.ai.embeddings.KestraKVStore"):
    """Keep the embeddings under one key of the namespace's KV store."""

    kv_name: Annotated[str | None, "The key. By default, the flow's id and -embedding-store."] = None

    async def add(
        self, context: RunContext, passages: list[Passage], vectors: list[Vector], *, drop: bool
    ) -> dict[str, Any]:
        store, key = context.workspace.store, self._key(context)
        added = [
            _Entry(new_id(), _Embedding(vector), _Segment(passage.content, {"metadata": passage.metadata}))
            for passage, vector in zip(passages, vectors, strict=True)
        ]
        with store.database.transaction():
            entries = [] if drop else self._read(context)
            if vectors:
                self._check_length(context, entries, vectors[0])
            text = msgspec.json.encode(_Entries(entries + added)).decode()
            store.kv.set(context.flow.namespace, key, text, "STRING", masker=context.run.masker)
        return {"kvName": key}

    async def search(
        self, context: RunContext, provider: ModelProvider, query: str, most: int, least_score: float
    ) -> list[Passage]:
        if not (entries := self._read(context)):
            context.log.warn(f'there are no embeddings under "{self._key(context)}"; ingest some, or set kvName')
            return []
        (wanted,), _ = await provider.embed(context, [query])
        self._check_length(context, entries, wanted)
        scored = await context.blocking(
            lambda: [(_score(wanted, entry.embedding.vector), entry.embedded) for entry in entries]
        )
        return [
            Passage(content=segment.text, metadata=segment.metadata.get("metadata", {}))
            for score, segment in heapq.nlargest(most, scored, key=itemgetter(0))
            if score >= least_score
        ]

    def _key(self, context: RunContext) -> str:
        return self.kv_name or f"{context.flow.id}-embedding-store"

    def _read(self, context: RunContext) -> list[_Entry]:
        key = self._key(context)
        entry = context.workspace.store.kv.get(context.flow.namespace, key, masker=context.run.masker)
        try:
            return msgspec.json.decode(entry.value, type=_Entries).entries if entry else []
        except (msgspec.DecodeError, TypeError):
            raise TaskError(
                f'the key "{key}" holds something other than embeddings', hint="set another kvName"
            ) from None

    def _check_length(self, context: RunContext, entries: list[_Entry], vector: Vector) -> None:
        if entries and (length := len(entries[0].embedding.vector)) != len(vector):
            raise TaskError(
                f'"{self._key(context)}" holds vectors of {length} numbers, and this model gives {len(vector)}',
                hint='use the model that made them, or ingest again with "drop: true"',
            )


def _score(first: Vector, second: Vector) -> float:
    lengths = math.hypot(*first) * math.hypot(*second)
    cosine: float = sum(map(mul, first, second)) / lengths if lengths else 0.0
    return (1 + max(cosine, -1.0)) / 2
