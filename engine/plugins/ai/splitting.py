"""Cutting a document into passages."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from engine.model.base import NOT_NEGATIVE, POSITIVE, Model

# Each matches where a unit starts, so that the pieces together are the text.
_STARTS = {
    "PARAGRAPH": r"(?<=\n\n)(?=[^\n])",
    "LINE": r"(?<=\n)(?=[^\n])",
    "SENTENCE": r"(?<=[.!?]\s)|(?<=[。！？])",
    "WORD": r"(?<=\s)(?=\S)",
}


class DocumentSplitter(Model):
    """How to cut documents. A unit that is too long is cut into the next smaller ones."""

    splitter: Annotated[Literal["RECURSIVE", "PARAGRAPH", "LINE", "SENTENCE", "WORD"], "The largest unit."] = (
        "RECURSIVE"
    )
    max_segment_size_in_chars: Annotated[int, "The longest passage.", POSITIVE]
    max_overlap_size_in_chars: Annotated[int, "How much of a passage's end may start the next.", NOT_NEGATIVE]

    def __post_init__(self) -> None:
        if self.max_overlap_size_in_chars >= self.max_segment_size_in_chars:
            raise ValueError('"maxOverlapSizeInChars" must be less than "maxSegmentSizeInChars"')

    def split(self, text: str) -> Iterator[str]:
        first = 0 if self.splitter == "RECURSIVE" else list(_STARTS).index(self.splitter)
        passage = ""
        for piece in self._pieces(text.replace("\r\n", "\n"), list(_STARTS.values())[first:]):
            if (room := self.max_segment_size_in_chars - len(piece.rstrip())) < len(passage):
                if passage.strip():
                    yield passage.strip()
                passage = _last_sentences(passage, min(self.max_overlap_size_in_chars, room))
            passage += piece
        if passage.strip():
            yield passage.strip()

    def _pieces(self, text: str, starts: list[str]) -> Iterator[str]:
        size = self.max_segment_size_in_chars
        if len(text.rstrip()) <= size:
            yield from [text] if text else []
        elif starts:
            for unit in re.split(starts[0], text):
                yield from self._pieces(unit, starts[1:])
        else:
            yield from (text[start : start + size] for start in range(0, len(text), size))


def _last_sentences(passage: str, most: int) -> str:
    start = re.compile(f"{_STARTS['SENTENCE']}|{_STARTS['LINE']}").search(passage, max(len(passage) - most, 1))
    return passage[start.start() :] if start else ""
