"""The providers of models. Each turns a `Chat` into its own API's request, and the reply into an `Answer`."""

from typing import Annotated, ClassVar

from msgspec.structs import replace

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import NOT_EMPTY, camel_case
from engine.model.plugin import Plugin
from engine.plugins.ai.conversation import Answer, Chat, TokenUsage
from engine.plugins.ai.endpoints import body_logs
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.payloads import batches
from engine.plugins.common.web_api import Api

Vector = list[float]

_BATCH_TEXTS = 100  # Gemini's limit, the lowest


class ModelProvider(Plugin):
    """A model, and the service that runs it."""

    tested_with = REQUEST_CHECK
    unsupported: ClassVar[tuple[str, ...]] = ("clientPem", "caPem")
    obsolete = {"configuration": "it belongs on the task, beside the provider"}

    lacks: ClassVar[tuple[str, ...]] = ()
    """The settings of a configuration that its API has no place for."""

    batch_characters: ClassVar[int] = 250_000
    """How much text to embed in one request, well within the provider's limit in tokens."""

    model_name: Annotated[str, "The model, as the provider names it.", NOT_EMPTY]
    base_url: Annotated[str | None, "The API's address, if it is not the provider's own."] = None

    async def chat(self, context: RunContext, chat: Chat) -> Answer:
        configuration = chat.configuration
        for name in self.lacks:
            if getattr(configuration, name) is not None:
                raise TaskError(f'{type(self).__name__} has no setting "{camel_case(name)}"', hint="remove it")
        logs = body_logs(configuration.log_requests, configuration.log_responses)
        api = self.api(context)
        return await self.ask(replace(api, options=replace(api.options, logs=logs)), chat)

    async def embed(self, context: RunContext, texts: list[str]) -> tuple[list[Vector], TokenUsage]:
        api, usage = self.api(context), TokenUsage()
        vectors: list[Vector] = []
        for batch in batches(texts, _BATCH_TEXTS, self.batch_characters, len):
            found, tokens = await self.embed_batch(api, batch)
            if len(found) != len(batch):
                raise TaskError(f"{self.model_name} gave {len(found)} embeddings for {len(batch)} texts")
            vectors += found
            usage += TokenUsage.of(tokens, 0)
        return vectors, usage

    def api(self, context: RunContext) -> Api:
        raise NotImplementedError

    async def ask(self, api: Api, chat: Chat) -> Answer:
        raise NotImplementedError

    async def embed_batch(self, api: Api, texts: list[str]) -> tuple[list[Vector], int | None]:
        """The vectors, in order, and the tokens that they cost."""
        raise TaskError(f"{type(self).__name__} has no embedding models", hint="use another provider for embeddings")
