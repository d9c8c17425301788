"""Points every service with a fixed address at the local web server."""

import pytest

SERVICES = (
    "AIRBYTE", "ALGOLIA", "ANTHROPIC", "DEEPSEEK", "DROPBOX", "DROPBOX_CONTENT", "FIVETRAN", "GITLAB",
    "GOOGLE_CALENDAR", "GOOGLE_DRIVE", "GOOGLE_GEMINI", "GOOGLE_SHEETS", "HIGHTOUCH", "HUBSPOT", "HUGGINGFACE",
    "HUGGINGFACE_ROUTER", "KLAVIYO", "LINE", "LINEAR", "MISTRAL", "OPENAI", "OPENROUTER", "PERPLEXITY", "SENDGRID",
    "SERVICENOW", "TAVILY", "TELEGRAM",
)  # fmt: skip


@pytest.fixture
def apis(workspace, http_server, monkeypatch):
    """Each service is under its name, such as /openai. It is the proxy for all other hosts too, and refuses them."""
    for service in SERVICES:
        workspace.environment[f"{service}_BASE_URL"] = f"{http_server.url}/{service.lower()}"
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, http_server.url)
    monkeypatch.setenv("no_proxy", http_server.host)
    return http_server
