"""Where each provider's API is and how to log in to it, for the `ai` plugin and the providers' own alike."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_EMPTY
from engine.plugins.common.web_api import Api, base_url, bearer, segment
from engine.plugins.core.http.options import HttpOptions, Logged, Timeouts

ApiKey = Annotated[str, "The API key.", CREDENTIAL, NOT_EMPTY]

# The wait is that of the providers' own clients: a model is silent until it has finished.
_TIMEOUTS = Timeouts(read_idle_timeout=timedelta(minutes=10))
_BEARER_APIS = {
    "DEEPSEEK": "https://api.deepseek.com/v1",
    "HUGGINGFACE_ROUTER": "https://router.huggingface.co/v1",
    "MISTRAL": "https://api.mistral.ai/v1",
    "OPENAI": "https://api.openai.com/v1",
    "OPENROUTER": "https://openrouter.ai/api/v1",
    "PERPLEXITY": "https://api.perplexity.ai",
    "TAVILY": "https://api.tavily.com",
}


def model_api(context: RunContext, url: str, headers: Mapping[str, str] = {}) -> Api:
    """Asking a model twice does no harm, so a request is also tried again after a server's error."""
    return Api(context, url, headers, HttpOptions(timeout=_TIMEOUTS), is_repeatable=True)


def bearer_api(context: RunContext, service: str, key: str, url: str | None = None) -> Api:
    return model_api(context, url or base_url(context, service, _BEARER_APIS[service]), bearer(key))


def anthropic_api(context: RunContext, key: str, url: str | None = None) -> Api:
    url = url or base_url(context, "ANTHROPIC", "https://api.anthropic.com") + "/v1"
    return model_api(context, url, {"x-api-key": key, "anthropic-version": "2023-06-01"})


def gemini_api(context: RunContext, key: str, model: str, url: str | None = None) -> Api:
    """Its paths are the model's methods, such as ":generateContent"."""
    url = url or base_url(context, "GOOGLE_GEMINI", "https://generativelanguage.googleapis.com") + "/v1beta"
    name = segment(model.strip().removeprefix("models/"))
    return model_api(context, f"{url.rstrip('/')}/models/{name}", {"x-goog-api-key": key})


def record_usage(context: RunContext, usage: Mapping[str, Any] | None, names: Mapping[str, str]) -> None:
    """`names` gives the metric for each of the provider's counts."""
    for key, metric in names.items():
        if usage and usage.get(key) is not None:
            context.metric(metric, usage[key])


def body_logs(requests: bool, responses: bool) -> list[Logged]:
    wishes: dict[Logged, bool] = {"REQUEST_BODY": requests, "RESPONSE_BODY": responses}
    return [part for part, is_wanted in wishes.items() if is_wanted]
