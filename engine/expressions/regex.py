"""Java's regular expressions, translated for the `regex` package, which has their features and a time limit."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from engine.errors import FlowdeckError, LimitError
from engine.expressions import limits
from engine.expressions.values import describe

if TYPE_CHECKING:
    from regex import Match, Pattern

_PIECE = r"""(?sx)
    \\Q(?P<quoted>.*?)(?:\\E|\Z)
    | \\(?P<negation>[pP]){(?P<property>[^}]*)}
    | \\x{(?P<code>[0-9a-fA-F]{1,6})}
    | \\k<(?P<group>\w+)>
    | \\c(?P<control>.)
    | \(\?(?P<flags>[a-zA-Z-]+)(?=[:)])
    | {(?P<repeats>[0-9]{6,})
    | \\. | \[\^?\]? | ."""
_WORD = "a-zA-Z0-9_"
# Java's classes are ASCII unless the pattern says (?U).
_CLASSES = {"w": _WORD, "d": "0-9", "s": r" \t\n\x0b\f\r", "v": r"\n-\r\x85\u2028\u2029", "h": r"\t\p{Zs}"}
_POSIX = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "Punct": r"!-/:-@\[-`{-\~",
    "Graph": r"!-\~",
    "Print": r" -\~",
    "Blank": r" \t",
    "Space": _CLASSES["s"],
    "Cntrl": r"\x00-\x1f\x7f",
    "XDigit": "0-9a-fA-F",
}
_ESCAPES = {
    r"\b": f"(?:(?<=[{_WORD}])(?![{_WORD}])|(?<![{_WORD}])(?=[{_WORD}]))",
    r"\B": f"(?:(?<=[{_WORD}])(?=[{_WORD}])|(?<![{_WORD}])(?![{_WORD}]))",
    r"\Z": r"(?=\r?\n?\Z)",
    r"\z": r"\Z",
    r"\e": r"\x1b",
}
_METACHARACTERS = frozenset("\\.[]{}()*+?^$|")


def translate(pattern: str) -> str:
    """The pattern in the syntax of the `regex` package's version 1."""
    pieces: list[str] = []
    depth = 0
    flags = ""
    for match in re.finditer(_PIECE, pattern):
        piece, unicode = match[0], "U" in flags
        if match["quoted"] is not None:
            piece = re.escape(match["quoted"])
        elif match["property"] in _POSIX and not unicode:
            piece = f"[{'^' * (match['negation'] == 'P')}{_POSIX[match['property']]}]"
        elif match["property"]:
            piece = piece.replace("{java", "{")
        elif match["code"]:
            piece = f"\\U{match['code']:0>8}"
        elif match["group"]:
            piece = f"(?P={match['group']})"
        elif match["control"]:
            piece = re.escape(chr(ord(match["control"]) ^ 64))
        elif match["flags"] and not depth:
            flags += match["flags"].partition("-")[0]
            # These flags of Java's are unknown here or mean something else; "u" stands in where none is left.
            piece = "(?" + re.sub("[Udu]", "", match["flags"]).rstrip("-").ljust(1, "u")
        elif match["repeats"] and not depth:
            raise LimitError("a regular expression may ask for fewer than 100,000 repeats")
        elif piece[0] == "\\" and (letter := piece[1:].lower()) in _CLASSES and not (unicode and letter in "wds"):
            piece = f"[{'^' * piece[1].isupper()}{_CLASSES[letter]}]"
        elif piece in _ESCAPES and not (unicode and piece in (r"\b", r"\B")):
            piece = _ESCAPES[piece]
        elif piece == "^" and "m" in flags and not depth:
            piece = r"^(?!\Z)"  # for Java, no line starts after the last line end
        elif piece[0] == "[":
            depth += 1
        elif piece == "]" and depth:
            depth -= 1
        elif depth and (piece in "|~:" or (piece == "-" and pieces[-1] == "-")):
            piece = "\\" + piece  # doubled, these would be operators on sets
        pieces.append(piece)
    return "".join(pieces)


@lru_cache(maxsize=512)
def compile_regex(pattern: str) -> Pattern[str]:
    """Compile a Java regular expression. Raises FlowdeckError."""
    import regex

    try:
        # WORD makes ".", "^" and "$" take a carriage return for the end of a line, as Java does.
        return regex.compile(translate(pattern), regex.V1 | regex.WORD)
    except (regex.error, ValueError, OverflowError) as error:
        reason = getattr(error, "msg", error)
        hint = "put a backslash before a character that is meant as it stands"
        raise FlowdeckError(f"{describe(pattern)} is not a regular expression: {reason}", hint=hint) from None


@contextmanager
def _in_time() -> Iterator[float]:
    try:
        yield limits.MAX_SECONDS
    except TimeoutError:
        message = f"the regular expression ran for more than the limit of {limits.MAX_SECONDS:g} seconds"
        raise LimitError(message, hint="look for a repeat inside a repeat, such as (a+)+") from None


def search(pattern: str, text: str) -> Match[str] | None:
    """Java's `Matcher.find`."""
    with _in_time() as timeout:
        return compile_regex(pattern).search(text, timeout=timeout)


def matches(pattern: str, text: str) -> bool:
    """Java's `String.matches`: whether the whole text fits."""
    with _in_time() as timeout:
        return compile_regex(pattern).fullmatch(text, timeout=timeout) is not None


def replace_all(pattern: str, replacement: str, text: str, count: int = 0) -> str:
    """Java's `String.replaceAll`, with groups written `$1` or `${name}`. A `count` of 1 is `replaceFirst`."""
    compiled = compile_regex(pattern)
    with _in_time() as timeout:
        return compiled.sub(_expander(compiled, replacement), text, count, timeout=timeout)


def _expander(compiled: Pattern[str], replacement: str) -> Callable[[Match[str]], str]:
    parts: list[str | int] = []
    for escaped, digits, name, other in re.findall(r"(?s)\\(.)|\$([0-9]{1,9})|\${(\w+)}|([^$\\]+|.)", replacement):
        if digits:
            # Java takes as many digits as still name a group.
            length = max((n for n in range(1, len(digits) + 1) if int(digits[:n]) <= compiled.groups), default=1)
            parts += int(digits[:length]), digits[length:]
        else:
            parts.append(compiled.groupindex.get(name, -1) if name else -1 if other in ("$", "\\") else escaped + other)
    sound = all(isinstance(part, str) or 0 <= part <= compiled.groups for part in parts)
    size = 0

    def expand(match: Match[str]) -> str:
        nonlocal size
        if not sound:
            message = f"the replacement, {describe(replacement)}, names a group that the pattern doesn't have"
            raise FlowdeckError(message, hint="write \\$ for a dollar sign, and \\\\ for a backslash")
        text = "".join([part if isinstance(part, str) else match[part] or "" for part in parts])
        size += len(text)
        limits.check_text(size)
        return text

    return expand


def split(pattern: str, text: str, limit: int = 0) -> list[str]:
    """Java's `String.split`: groups add nothing, and with no `limit` the empty parts at the end are dropped."""
    if pattern and _METACHARACTERS.isdisjoint(pattern):
        parts = text.split(pattern, min(limit, len(text) + 1) - 1 if limit > 0 else -1)
    else:
        parts, offset = [], 0
        with _in_time() as timeout:
            for match in compile_regex(pattern).finditer(text, timeout=timeout):
                if len(parts) + 1 == limit:
                    break
                if match.end():
                    parts.append(text[offset : match.start()])
                    offset = match.end()
        parts.append(text[offset:])
    while limit == 0 and text and parts and not parts[-1]:
        parts.pop()
    return parts
