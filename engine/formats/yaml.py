"""YAML, one document at a time, read as flows are and within the same limits."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from engine.errors import FlowdeckError
from engine.formats import FormatError
from engine.formats.text import reading, writing
from engine.model.data import to_data
from engine.model.yaml import load_yaml

_DOCUMENT_START = re.compile(r"---(?:\s|$)")
# Plain to YAML 1.2, but a boolean or a number to the YAML 1.1 that Kestra and most tools read.
_AMBIGUOUS = re.compile(r"y|n|yes|no|on|off|[-+]?[0-9][0-9_:.]*", re.IGNORECASE)


def read_rows(path: Path, *, charset: str = "UTF-8") -> Iterator[Any]:
    """Each document, or each item of a document that is a list."""
    with reading(path, charset) as file:
        for first_line, text in _documents(file):
            try:
                document = load_yaml(text)
            except FlowdeckError as error:
                place = f"in the document that starts on line {first_line}, " if first_line > 1 else ""
                raise FormatError(f"not valid YAML: {place}{error.message}", hint=error.hint) from None
            if document is not None:
                yield from document if isinstance(document, list) else [document]


def _documents(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    first, document = 1, list[str]()
    for number, line in enumerate(lines, 1):
        follows_directive = bool(document) and document[-1].startswith("%")
        if _DOCUMENT_START.match(line) and not follows_directive:
            yield first, "".join(document)
            first, document = number, []
        document.append(line)
    yield first, "".join(document)


class _Representer(SafeRepresenter):
    def represent_text(self, text: str) -> Any:
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if _AMBIGUOUS.fullmatch(text) else None)

    def represent_decimal(self, number: Decimal) -> Any:
        text = f"{number:f}"
        return self.represent_scalar("tag:yaml.org,2002:" + ("float" if "." in text else "int"), text)


_Representer.add_representer(str, _Representer.represent_text)
_Representer.add_representer(Decimal, _Representer.represent_decimal)


def write_rows(path: Path, rows: Iterable[Any], *, charset: str = "UTF-8") -> int:
    """Write a document for each row, and return how many."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer, yaml.default_flow_style, yaml.width = _Representer, False, 1 << 30
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    count = 0
    with writing(path, charset) as file:
        for row in rows:
            file.write("---\n" if count else "")
            yaml.dump(to_data(row), file)
            count += 1
    return count
