"""Hides secrets in whatever is stored or shown."""

import re
from binascii import b2a_base64
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from sys import maxsize
from typing import Any, AnyStr, Generic

import msgspec

MASK = "******"
# A line or an encoding of a secret that is shorter than this would match ordinary text, and tell little.
SHORTEST_PART = 4
_SHORTEST_START = 12  # of a secret that a message has cut short
_WORD = "\0word:"  # marks a word among the values, so that it stays one wherever they are stored or sent
_CUTS = ("...", "…", '"', "'", "\n")
_CREDENTIAL_NAME = r"(?i)(password|passwd|passphrase|pwd|secret|token|key)\Z"
_BASE64_LINES = (64, 76)  # as openssl and base64 wrap them
_FEW = 256  # up to this many forms, searching for each is always the quicker way
_SEARCHES_PER_LOOKUP = 256  # characters that a search passes in the time of one slice and look-up

_Span = tuple[int, int]


class _Forms(Generic[AnyStr]):
    """Texts to look for. A loop that signs each request adds thousands, so the cost must not grow with their number."""

    def __init__(self) -> None:
        self.known: set[AnyStr] = set()
        self.words: set[AnyStr] = set()
        """Those that count only where no letter or digit touches them."""
        self._all: list[AnyStr] = []
        self._lengths: list[int] = []
        self._by_length: dict[int, list[AnyStr]] = {}

    def add(self, form: AnyStr, is_word: bool) -> None:
        if not is_word:
            self.words.discard(form)
        if form in self.known:
            return
        if is_word:
            self.words.add(form)
        self.known.add(form)
        self._all.append(form)
        alike = self._by_length.setdefault(len(form), [])
        alike.append(form)
        if len(alike) == 1:
            self._lengths.append(len(form))

    def found_in(self, text: AnyStr) -> list[AnyStr]:
        if len(self._all) <= _FEW:
            return [form for form in self._all if form in text]
        found: list[AnyStr] = []
        for length in self._lengths:
            alike, places = self._by_length[length], len(text) - length + 1
            if len(alike) * (1 + places / _SEARCHES_PER_LOOKUP) > places:
                found += self.known.intersection(text[start : start + length] for start in range(places))
            else:
                found += [form for form in alike if form in text]
        return found

    def spans(self, text: AnyStr) -> list[_Span]:
        spans = []
        for form in self.found_in(text):
            is_word, start = form in self.words, text.find(form)
            while start >= 0:
                end = start + len(form)
                if not (is_word and (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())):
                    spans.append((start, end))
                start = text.find(form, end)
        return spans


class Masker:
    """The secrets of one execution, in every form in which they are likely to be printed.

    One thread may add while others mask.
    """

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.values: list[str] = []
        """The secrets as they were added, from which an equal masker can be made."""
        self.longest = 0
        """Bytes in the longest form: a stream must hold back one less to catch a secret that spans two chunks."""
        self.shortest = maxsize
        """Characters in the shortest secret."""
        self._added: set[str] = set()
        self._texts: _Forms[str] = _Forms()
        self._bytes: _Forms[bytes] = _Forms()
        self._in_json: _Forms[bytes] = _Forms()
        for value in values:
            self.add(value)

    def __bool__(self) -> bool:
        return bool(self.values)

    def add(self, value: str) -> None:
        """Mask the value from now on, with each of its lines and its base64, URL-encoded and escaped forms."""
        if value in self._added or not value.strip():
            return
        self._added.add(value)
        self.values.append(value)
        if not (is_word := value.startswith(_WORD)):
            self.shortest = min(self.shortest, len(value))
        for form in [value.removeprefix(_WORD)] if is_word else set(_forms(value)):
            self._in_json.add(msgspec.json.encode(form.encode(errors="replace").decode())[1:-1], is_word)
            self._bytes.add(encoded := _encode(form), is_word)
            self._texts.add(form, is_word)
            self.longest = max(self.longest, len(encoded))

    def add_word(self, piece: str) -> None:
        """Mask a piece of a secret where it stands alone: it is so short that it would match inside ordinary words."""
        self.add(_WORD + piece)

    def holds(self, text: str) -> bool:
        return bool(self._texts.spans(text))

    def mask(self, text: str, cover: Callable[[str], str] = lambda _secret: MASK) -> str:
        """The text with each secret replaced by what `cover` makes of it."""
        return _replace(text, self._texts.spans(text), cover)

    def mask_error(self, message: str) -> str:
        """Also masks the start of a long secret, where the message quotes a value and cuts it short."""
        message = self.mask(message)
        starts = []
        for line in (line.strip() for value in self.values for line in value.splitlines()):
            start = message.find(line[:_SHORTEST_START]) if len(line) > _SHORTEST_START else -1
            while start >= 0:
                end = start + agreement(message[start : start + len(line)], line)
                if end == len(message) or message.startswith(_CUTS, end):
                    starts.append((start, end))
                start = message.find(line[:_SHORTEST_START], end)
        return _replace(message, starts, lambda _secret: MASK)

    def mask_bytes(self, data: bytes) -> bytes:
        mask = MASK.encode()
        return _replace(data, self._bytes.spans(data), lambda _secret: mask)

    def mask_value(self, value: Any, cover: Callable[[str], str] = lambda _secret: MASK) -> Any:
        """A JSON value with its text, keys and numbers masked; the same object if it holds no secret."""
        if not self.values:
            return value
        # Searching the value as JSON is many times as fast as walking it, and few values hold a secret.
        with suppress(TypeError, UnicodeError):
            written = msgspec.json.encode(value)
            if not self._in_json.found_in(written):
                return value
        return self._mask_parts(value, cover)

    def _mask_parts(self, value: Any, cover: Callable[[str], str]) -> Any:
        if isinstance(value, bool):
            return value
        if isinstance(value, str):
            return self.mask(value, cover)
        if isinstance(value, int | float | Decimal):
            return cover(str(value)) if str(value) in self._texts.known else value
        if isinstance(value, list | tuple):
            items = [self._mask_parts(item, cover) for item in value]
            return value if _same(items, value) else items
        if isinstance(value, Mapping):
            pairs = [part for pair in value.items() for part in pair]
            masked = self._mask_parts(pairs, cover)
            return value if masked is pairs else dict(zip(masked[::2], masked[1::2], strict=True))
        return value


def agreement(first: str, second: str) -> int:
    """The length of the start that two texts share."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(first), len(second)))


def _same(first: Iterable[object], second: Iterable[object]) -> bool:
    return all(one is other for one, other in zip(first, second, strict=True))


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _replace(text: AnyStr, spans: list[_Span], cover: Callable[[AnyStr], AnyStr]) -> AnyStr:
    """Secrets that overlap are covered as one, so that masking one leaves no end of the other showing."""
    if not spans:
        return text
    spans.sort()
    pieces: list[AnyStr] = []
    done, (start, end) = 0, spans[0]
    for next_start, next_end in spans:
        if next_start >= end:
            pieces += text[done:start], cover(text[start:end])
            done, start = end, next_start
        end = max(end, next_end)
    pieces += text[done:start], cover(text[start:end]), text[end:]
    return text[:0].join(pieces)


def _forms(value: str) -> Iterator[str]:
    # Space around a secret, such as the last newline of a file, is not part of it, and keeps log lines apart.
    secret = value.strip()
    yield secret
    for line in secret.splitlines():
        # Lines such as "}," or "-----" say nothing, and are everywhere.
        if len(line := line.strip()) >= SHORTEST_PART and any(map(str.isalnum, line)):
            yield line
    yield from (part for part in _credentials_in(secret) if len(part) >= SHORTEST_PART)
    for text in {value, secret}:
        yield from (form for form in _encodings(text) if len(form) >= SHORTEST_PART and form != value)


def _credentials_in(secret: str) -> Iterator[str]:
    """The password of an address, and the credentials among a JSON secret's fields: what a script takes out itself."""
    from urllib.parse import unquote

    for password in re.findall(r"://[^/\s:@]*:([^/\s]+)@", secret):
        yield from (password, unquote(password))
    for name, written in re.findall(r'"([\w-]+)"\s*:\s*("(?:[^"\\]|\\.)+")', secret):
        if re.search(_CREDENTIAL_NAME, name):
            with suppress(msgspec.DecodeError, UnicodeError):
                if (field := msgspec.json.decode(written)).strip():
                    yield from _forms(field)


def _encodings(text: str) -> Iterator[str]:
    from json import dumps
    from urllib.parse import quote, quote_plus

    data = _encode(text)
    yield from (dumps(text)[1:-1], dumps(text, ensure_ascii=False)[1:-1])
    # As Python, a shell's trace and SQL quote it.
    yield from (repr(text)[1:-1], repr(data)[2:-1], *(text.replace("'", mark) for mark in ("'\\''", "'\"'\"'", "''")))
    java_style = quote_plus(data, safe="*").replace("~", "%7E")
    yield from (quote(data), quote(data, safe=""), quote_plus(data), java_style)
    for encoded in _base64_forms(data):
        yield from (encoded, encoded.replace("+", "-").replace("/", "_"))


def _base64_forms(data: bytes) -> Iterator[str]:
    """The base64 of the data alone, also in lines, and the characters that it decides wherever it stands in more."""
    yield b2a_base64(data, newline=False).decode()
    unpadded = b2a_base64(data, newline=False).decode()[: len(data) * 8 // 6]
    for width in _BASE64_LINES:
        yield from (unpadded[start : start + width] for start in range(0, len(unpadded), width))
    for shift in range(3):
        encoded = b2a_base64(bytes(shift) + data, newline=False).decode()
        yield encoded[(shift * 8 + 5) // 6 : (shift + len(data)) * 8 // 6]
