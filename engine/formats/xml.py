"""XML, mapped to rows as Kestra maps it: attributes and children become fields, and repeated children a list."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any
from xml.parsers import expat
from xml.sax.saxutils import escape

from engine.formats import FormatError
from engine.formats.text import reading, writing

MAX_DEPTH = 256

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})(\.[0-9]+(?:[eE][-+]?[0-9]{1,9})?)?")
_WORDS = {"true": True, "false": False, "null": None}
_NAME = re.compile(r"[^\W\d][\w.:-]*")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read_rows(
    path: Path, *, charset: str = "UTF-8", query: str | None = None, force_list: Collection[str] = ()
) -> Iterator[Any]:
    """The elements at `query` (as "/catalog/book"), streamed; or else the document, unwrapped if it is just a list."""
    builder = _Builder(query.strip("/").split("/") if query else None, force_list)
    with reading(path, charset) as file:
        while chunk := file.read(1 << 16):
            yield from builder.feed(chunk)
        if path.stat().st_size:
            yield from builder.feed("")


class _Builder:
    def __init__(self, wanted: list[str] | None, force_list: Collection[str]) -> None:
        self._wanted = wanted
        self._force_list = force_list
        self._path: list[str] = []
        self._open: list[tuple[dict[str, Any], list[str]]] = []  # the fields and text of each element being built
        self._rows: list[Any] = []
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text
        self._parser.EntityDeclHandler = self._refuse_entity

    def feed(self, chunk: str) -> list[Any]:
        """The rows that `chunk` completes; an empty chunk ends the document."""
        try:
            self._parser.Parse(chunk, not chunk)
        except expat.ExpatError as error:
            raise FormatError(f"line {error.lineno} is not valid XML: {expat.ErrorString(error.code)}") from None
        rows, self._rows = self._rows, []
        return rows

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise FormatError(f'line {self._parser.CurrentLineNumber} declares the entity "{name}", which is not allowed')

    def _name(self, name: str) -> str:
        return name.rpartition(":")[2] if self._wanted else name

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._path.append(self._name(name))
        if len(self._path) > MAX_DEPTH:
            raise FormatError(f"line {self._parser.CurrentLineNumber} nests elements over {MAX_DEPTH} deep")
        if self._wanted:  # with a query, Kestra does not count namespace declarations among the attributes
            attributes = {key: text for key, text in attributes.items() if key.partition(":")[0] != "xmlns"}
        if self._open or self._wanted in (None, self._path):
            self._open.append(({self._name(key): _scalar(text) for key, text in attributes.items()}, []))

    def _text(self, text: str) -> None:
        if self._open:
            self._open[-1][1].append(text)

    def _end(self, _: str) -> None:
        name = self._path.pop()
        if not self._open:
            return
        fields, pieces = self._open.pop()
        text = "".join(pieces).strip()
        if fields and text:
            self._add(fields, "content", _scalar(text))
        value = fields or _scalar(text)
        if self._open:
            self._add(self._open[-1][0], name, value)
        elif self._wanted:
            self._rows.append(value)
        elif len(fields) == 1 and isinstance(items := next(iter(fields.values())), list):
            self._rows += items
        else:
            self._rows.append({name: value})

    def _add(self, fields: dict[str, Any], name: str, value: Any) -> None:
        if name not in fields:
            fields[name] = [value] if name in self._force_list else value
        elif isinstance(fields[name], list):
            fields[name].append(value)
        else:
            fields[name] = [fields[name], value]


def _scalar(text: str) -> Any:
    if number := _NUMBER.fullmatch(text):
        return Decimal(text) if number[1] else int(text)
    return _WORDS.get(text.lower(), text)


def write_rows(
    path: Path, rows: Iterable[Any], *, root: str, text_of: Callable[[Any], str], charset: str = "UTF-8"
) -> int:
    """Write each row as an `item` element of `root`, and return how many."""

    def element(name: str, value: Any, indent: str) -> str:
        if isinstance(value, list):
            return "".join(element(name, item, indent) for item in value)
        if value is None or value == {}:
            return f"{indent}<{_checked(name)}/>\n"
        if isinstance(value, dict):
            content = "\n" + "".join(element(key, item, indent + "  ") for key, item in value.items()) + indent
        else:
            content = escape(text_of(value), {"\r": "&#xd;"})
            if forbidden := _FORBIDDEN.search(content):
                raise FormatError(f'field "{name}" holds the character {forbidden[0]!r}, which XML cannot')
        return f"{indent}<{_checked(name)}>{content}</{name}>\n"

    count = 0
    with writing(path, charset) as file:
        file.write(f"<?xml version='1.0' encoding='{charset}'?>\n<{_checked(root)}>\n")
        for row in rows:
            file.write(element("item", row, "  "))
            count += 1
        file.write(f"</{root}>\n")
    return count


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise FormatError(f'"{name}" cannot name an XML element', hint="use letters, digits, _ and -, from a letter on")
    return name
