"""Sends the request of the function http()."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import httpx
import msgspec
from msgspec import Struct

from engine.errors import FlowdeckError
from engine.expressions import limits
from engine.expressions.java.yaml_writer import write_yaml
from engine.expressions.values import LISTS, parse_json, plain, to_json, to_text
from engine.model.times import parse_duration
from engine.model.yaml import load_yaml


class _Section(Struct, rename="camel", forbid_unknown_fields=True):
    """A part of `options`. One that is not declared is refused rather than ignored."""


class _Timeout(_Section):
    connect_timeout: str = "PT30S"
    read_idle_timeout: str = "PT5M"


class _Credentials(_Section):
    username: str | None = None
    password: str = ""


class _Auth(_Credentials):
    type: str = "BASIC"
    token: str = ""


class _Proxy(_Credentials):
    type: str = "DIRECT"
    address: str = ""
    port: int = 0


class _Ssl(_Section):
    insecure_trust_all_certificates: bool = False


class _Options(_Section):
    timeout: _Timeout = msgspec.field(default_factory=_Timeout)
    proxy: _Proxy = msgspec.field(default_factory=_Proxy)
    ssl: _Ssl = msgspec.field(default_factory=_Ssl)
    auth: _Auth | None = None
    follow_redirects: bool = True
    allow_failed: bool = False
    allowed_response_codes: list[int] | None = None


def request(
    uri: str,
    method: str,
    query: Mapping[str, Any],
    body: Any,
    content_type: str,
    headers: Mapping[str, Any],
    options: Mapping[str, Any],
    accept: str,
) -> Any:
    """The value of the response's body. Raises FlowdeckError."""
    try:
        chosen = msgspec.convert(plain(options, keep_nulls=False), _Options, strict=False)
    except msgspec.ValidationError as error:
        raise FlowdeckError(f"the options of http() don't fit: {error}") from None
    try:
        sent = httpx.Headers(_pairs(headers), encoding="utf-8")
        sent["Accept"] = accept
        if body is not None:
            sent["Content-Type"] = content_type
        if chosen.auth and chosen.auth.type == "BEARER":
            sent["Authorization"] = f"Bearer {chosen.auth.token}"
        url = httpx.URL(uri)
        if query:
            url = url.copy_with(query=b"&".join(filter(None, (url.query, urlencode(_pairs(query)).encode()))))
        content = None if body is None else _encode(body, content_type)
        with _client(chosen) as client, client.stream(method, url, headers=sent, content=content) as response:
            _check_status(response, chosen)
            data = bytearray()
            for chunk in response.iter_bytes():
                data += chunk
                limits.check_text(len(data))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise FlowdeckError(f"{method} {uri} failed: {str(error) or type(error).__name__}") from None
    text = data.decode(response.encoding or "utf-8", errors="replace").removeprefix("\ufeff")
    if not text.strip():
        return None
    return load_yaml(text) if "yaml" in response.headers.get("Content-Type", "") else parse_json(text)


def _pairs(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        (to_text(name), to_text(item))
        for name, value in values.items()
        for item in (value if isinstance(value, LISTS) else [value])
        if item is not None
    ]


def _encode(body: Any, content_type: str) -> str:
    if isinstance(body, str):
        return body
    if "json" in content_type:
        return to_json(body)
    if "yaml" in content_type:
        return write_yaml(plain(body, keep_nulls=False))
    if "x-www-form-urlencoded" in content_type and isinstance(body, Mapping):
        return urlencode(_pairs(body))
    raise FlowdeckError(f"http() cannot write this body as {content_type}", hint="pass it as text")


def _client(options: _Options) -> httpx.Client:
    auth, proxy = options.auth, options.proxy
    schemes = {"BASIC": httpx.BasicAuth, "DIGEST": httpx.DigestAuth}
    if (auth and auth.type not in (*schemes, "BEARER")) or proxy.type not in ("DIRECT", "HTTP"):
        raise FlowdeckError("http() knows the auth types BASIC, DIGEST and BEARER, and the proxy type HTTP")
    login = None if proxy.username is None else (proxy.username, proxy.password)
    return httpx.Client(
        auth=schemes[auth.type](auth.username or "", auth.password) if auth and auth.type in schemes else None,
        proxy=httpx.Proxy(f"http://{proxy.address}:{proxy.port}", auth=login) if proxy.type == "HTTP" else None,
        verify=not options.ssl.insecure_trust_all_certificates,
        follow_redirects=options.follow_redirects,
        timeout=httpx.Timeout(
            parse_duration(options.timeout.read_idle_timeout).total_seconds(),
            connect=parse_duration(options.timeout.connect_timeout).total_seconds(),
        ),
    )


def _check_status(response: httpx.Response, options: _Options) -> None:
    status = response.status_code
    if options.allowed_response_codes:
        allowed = status in options.allowed_response_codes
    else:
        allowed = options.allow_failed or status < 400
    if not allowed:
        raise FlowdeckError(f"{response.url.host} answered {status} {response.reason_phrase}".rstrip())
