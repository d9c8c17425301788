"""One request and its answer, on httpx."""

import os
import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from engine.errors import TaskError
from engine.expressions import to_json
from engine.masking import MASK, Masker
from engine.plugins.core.http.client import Call, StatusError, headers_of
from engine.plugins.core.http.options import BasicAuth, BearerAuth, DigestAuth, HttpOptions

# httpx imports its own command line, and with it click, rich and pygments, unless that import fails.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402

T = TypeVar("T")

_MOST_REDIRECTS = 50
_QUOTED_CHARACTERS = 2000  # of a body, in an error or a log
_SHORTEST_HIDDEN = 6  # hiding a shorter credential would blot out ordinary words
_PRIVATE_HEADER_WORDS = ("auth", "cookie", "key", "token", "secret", "password", "signature")


class Exchange:
    """`run` blocks, and another thread may `cancel` it. No message holds a credential or a secret address."""

    def __init__(self, call: Call, options: HttpOptions, masker: Masker, log: Callable[[str], None]) -> None:
        self._call, self._options, self._masker, self._log = call, options, masker, log
        self._sockets: list[socket.socket] = []
        self._is_cancelled = False
        self._url = url = _parse(call.full_url)
        self._headers = self._build_headers()
        self._hidden = Masker()
        shows_path = call.shows_path and not masker.holds(call.url)
        path = url.raw_path.decode().partition("?")[0]
        self._target = f"{call.method} {url.scheme}://{url.netloc.decode()}{path if shows_path else ''}"
        # Servers quote the request in their errors.
        private = [value.split()[-1] for name, value in self._headers.items() if value and _is_private(name)]
        for text in (*private, url.password, url.query.decode(), "" if shows_path else path):
            if len(text) >= _SHORTEST_HIDDEN:
                self._hidden.add(text)

    def run(self, read: Callable[[httpx.Response], T]) -> T:
        try:
            with ExitStack() as held:
                client = held.enter_context(self._client())
                response = held.enter_context(
                    client.stream(
                        self._call.method,
                        self._url,
                        headers=self._headers,
                        extensions={"trace": self._note_socket},
                        **self._body(held),
                    )
                )
                self._log_response(response)
                if not self._options.allows(response.status_code):
                    raise self._refusal(response)
                return read(response)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._failure(error) from None

    def cancel(self) -> None:
        self._is_cancelled = True
        for connection in self._sockets:
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def _note_socket(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._sockets.append(details["return_value"].get_extra_info("socket"))
            if self._is_cancelled:
                self.cancel()

    def _build_headers(self) -> httpx.Headers:
        headers = httpx.Headers({"User-Agent": "flowdeck"}, encoding="utf-8")
        given = dict(self._call.headers)
        if self._call.json is not None:
            headers["Content-Type"] = "application/json"
        if isinstance(auth := self._options.chosen_auth, BearerAuth):
            given["Authorization"] = f"Bearer {auth.token.strip()}"
        for name, value in given.items():
            value = value.strip()  # a secret often ends in a line feed
            if any(character in name + value for character in "\r\n\0"):
                raise TaskError(f"the header {name!r} holds a line break")
            headers[name] = value
        return headers

    def _body(self, held: ExitStack) -> dict[str, Any]:
        call = self._call
        files = [
            (
                part.name,
                (part.filename, held.enter_context(content.open("rb")) if isinstance(content, Path) else content),
            )
            for part in call.parts
            for content in [part.content]
        ]
        content = call.content if call.json is None else to_json(call.json, keep_nulls=True).encode()
        return {"content": content, "data": call.form, "files": files}

    def _client(self) -> httpx.Client:
        options, auth, proxy = self._options, self._options.chosen_auth, self._options.chosen_proxy
        login: httpx.Auth | None = None
        if isinstance(auth, BasicAuth | DigestAuth):
            login = (httpx.BasicAuth if isinstance(auth, BasicAuth) else httpx.DigestAuth)(auth.username, auth.password)
        through = None
        if proxy.address:
            proxy_login = None if proxy.username is None else (proxy.username, proxy.password)
            through = httpx.Proxy(httpx.URL(scheme="http", host=proxy.address, port=proxy.port), auth=proxy_login)
        connect, read = options.seconds
        return httpx.Client(
            auth=login,
            proxy=through,
            verify=not options.ssl.insecure_trust_all_certificates and _tls(os.environ.get("SSL_CERT_FILE")),
            follow_redirects=options.follow_redirects,
            default_encoding=options.default_charset,
            max_redirects=_MOST_REDIRECTS,
            timeout=httpx.Timeout(read, connect=connect),
            event_hooks={"request": [self._before_sending]},
        )

    def _before_sending(self, request: httpx.Request) -> None:
        if request.url.scheme == "https":
            _load_authorities(_tls(os.environ.get("SSL_CERT_FILE")))
        if "REQUEST_HEADERS" in self._options.logged:
            self._log(f"request: {self._target}{self._listed(request.headers)}")
        if "REQUEST_BODY" in self._options.logged and isinstance(request.stream, httpx.ByteStream):
            self._log(f"request body: {self._quoted(request.read().decode(errors='replace'))}")

    def _log_response(self, response: httpx.Response) -> None:
        if "RESPONSE_HEADERS" in self._options.logged:
            self._log(f"response: {response.status_code} {response.reason_phrase}{self._listed(response.headers)}")
        if "RESPONSE_BODY" in self._options.logged:
            response.stream = _Overheard(response, lambda text: self._log(f"response body: {self._quoted(text)}"))

    def _listed(self, headers: httpx.Headers) -> str:
        return "".join(f"\n{name}: {MASK if _is_private(name) else value}" for name, value in headers.multi_items())

    def _quoted(self, text: str) -> str:
        """Masked before it is cut, since the start of a secret would not be recognised."""
        text = self._hidden.mask(self._masker.mask(text)).strip()
        return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…"

    def _refusal(self, response: httpx.Response) -> StatusError:
        start = b""
        with suppress(httpx.HTTPError):
            start = next(response.iter_bytes(16 * _QUOTED_CHARACTERS), b"")
        body = self._quoted(start.decode(response.encoding or "utf-8", errors="replace"))
        status = f"{response.status_code} {response.reason_phrase}".rstrip()
        error = StatusError(f"{self._target} answered {status}{': ' if body else ''}{body}")
        error.code, error.headers = response.status_code, headers_of(response)
        return error

    def _failure(self, error: Exception) -> TaskError:
        connect, read = self._options.seconds
        cause, hint = str(error) or type(error).__name__, None
        if isinstance(error, httpx.ConnectTimeout):
            cause, hint = f"no connection within {connect:g} s", "options.timeout.connectTimeout sets this wait"
        elif isinstance(error, httpx.TimeoutException):
            cause, hint = f"the server was silent for {read:g} s", "options.timeout.readIdleTimeout sets this wait"
        elif isinstance(error, httpx.TooManyRedirects):
            cause = f"more than {_MOST_REDIRECTS} redirects"
        elif "CERTIFICATE_VERIFY_FAILED" in cause:
            hint = "to trust your own authority, set SSL_CERT_FILE to its certificate"
        elif cause.startswith("[Errno"):
            cause = cause.partition("] ")[2]
        proxy = self._options.chosen_proxy
        way = f" through the proxy {proxy.address}:{proxy.port}" if proxy.address else ""
        return TaskError(f"{self._target} failed{way}: {self._quoted(cause)}", hint=hint)


class _Overheard(httpx.SyncByteStream):
    """Passes a body on, and reports how it starts, without holding the whole of it."""

    def __init__(self, response: httpx.Response, report: Callable[[str], None]) -> None:
        assert isinstance(response.stream, httpx.SyncByteStream)
        self._stream, self._headers, self._report = response.stream, response.headers, report

    def __iter__(self) -> Any:
        for index, chunk in enumerate(self._stream):
            if index == 0:
                with suppress(httpx.DecodingError):  # part of a compressed body may not be readable alone
                    self._report(httpx.Response(200, headers=self._headers, content=chunk).text)
            yield chunk

    def close(self) -> None:
        self._stream.close()


def _parse(address: str) -> httpx.URL:
    """The address is not quoted, since it may be a secret."""
    try:
        url = httpx.URL(address)
    except (httpx.InvalidURL, UnicodeError):
        raise TaskError("the address is not a URL", hint="check its host and port, and look for line breaks") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise TaskError(
            "the address must start with http:// or https:// and a host" if address else "the address is empty"
        )
    return url


def _is_private(header: str) -> bool:
    return any(word in header.lower() for word in _PRIVATE_HEADER_WORDS)


@cache
def _tls(_authorities_file: str | None) -> ssl.SSLContext:
    """It checks certificates, and trusts nobody yet: loading authorities takes 30 ms, which plain HTTP is spared."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@cache
def _load_authorities(context: ssl.SSLContext) -> None:
    import certifi

    context.load_default_certs()  # the system's, or those of SSL_CERT_FILE
    context.load_verify_locations(certifi.where())
