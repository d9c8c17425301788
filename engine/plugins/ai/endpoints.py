"""Where each provider's API is and how to log in to it, for the `ai` plugin and the providers' own alike."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import Annotated, Any

from msgspec import Struct

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_EMPTY
from engine.plugins.core.http.client import Call
from engine.plugins.core.http.options import HttpOptions, Logged, Timeouts
from engine.plugins.web_api import base_url, bearer, call_api, given, reading

ApiKey = Annotated[str, "The API key.", CREDENTIAL, NOT_EMPTY]

# The wait and the statuses are those of the providers' own clients: a model is silent until it has finished.
_TIMEOUTS = Timeouts(read_idle_timeout=timedelta(minutes=10))
_PASSING = (408, 429, 500, 502, 503, 504, 529)
_BEARER_APIS = {
    "DEEPSEEK": "https://api.deepseek.com/v1",
    "MISTRAL": "https://api.mistral.ai/v1",
    "OPENAI": "https://api.openai.com/v1",
    "OPENROUTER": "https://openrouter.ai/api/v1",
    "PERPLEXITY": "https://api.perplexity.ai",
    "TAVILY": "https://api.tavily.com",
}


class Endpoint(Struct):
    """One provider's API, as one task uses it."""

    context: RunContext
    url: str
    headers: Mapping[str, str] = {}
    params: list[tuple[str, str]] = []
    logs: list[Logged] = []

    async def post(self, path: str, body: Mapping[str, Any]) -> AbstractContextManager[Any]:
        """Send the entries that are set. Read the answer in a `with` block."""
        call = Call("POST", self.url.rstrip("/") + path, self.headers, self.params, json=given(body), shows_path=True)
        options = HttpOptions(timeout=_TIMEOUTS, logs=self.logs)
        return reading(await call_api(self.context, call, options, retry_on=_PASSING))


def bearer_api(context: RunContext, service: str, key: str, url: str | None = None) -> Endpoint:
    return Endpoint(context, url or base_url(context, service, _BEARER_APIS[service]), bearer(key))


def anthropic_api(context: RunContext, key: str, url: str | None = None) -> Endpoint:
    url = url or base_url(context, "ANTHROPIC", "https://api.anthropic.com") + "/v1"
    return Endpoint(context, url, {"x-api-key": key, "anthropic-version": "2023-06-01"})


def gemini_api(context: RunContext, key: str, model: str, url: str | None = None) -> Endpoint:
    """Its paths are the model's methods, such as ":generateContent"."""
    from urllib.parse import quote

    url = url or base_url(context, "GOOGLE_GEMINI", "https://generativelanguage.googleapis.com") + "/v1beta"
    name = quote(model.strip().removeprefix("models/"), safe="")
    return Endpoint(context, f"{url.rstrip('/')}/models/{name}", {"x-goog-api-key": key})


def record_usage(context: RunContext, usage: Mapping[str, Any] | None, names: Mapping[str, str]) -> None:
    """`names` gives the metric for each of the provider's counts."""
    for key, metric in names.items():
        if usage and usage.get(key) is not None:
            context.metric(metric, usage[key])
