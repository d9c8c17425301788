"""An execution's log as numbered lines. Only an index is kept; the text stays in the store until it is needed."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from app.tui.execution.live import LiveExecution
from engine.model.records import Level
from engine.model.times import format_instant
from engine.store.logs import Chunk
from engine.store.search import holding
from widgets.log_view import LogRow

_CACHED_BYTES = 2 << 20
_LABEL_WIDTH = 28


class LogFilter(NamedTuple):
    """`within` is the number of a task run, which stands for the runs inside it too."""

    level: Level = Level.INFO
    within: int | None = None
    text: str = ""
    folds_repeats: bool = False


class _Picked(NamedTuple):
    """The lines of a chunk that are shown, and how many equal ones each stands for."""

    lines: "array[int]"
    repeats: "array[int]"


class LogLines:
    """The lines that pass a filter. `catch_up` takes in the chunks that have arrived since."""

    def __init__(self, live: LiveExecution, shown: LogFilter) -> None:
        self.filter = shown
        self.label_width = 0
        self.below_level = 0
        """How many lines the level hides."""
        self._live, self._logs = live, live.workspace.store.logs
        self._taken = 0
        self._chunks: list[Chunk] = []
        self._starts = [0]
        self._picked: dict[int, _Picked] = {}
        self._last_line: tuple[int | None, int, Level, bytes] | None = None
        self._cache: dict[int, list[bytes]] = {}
        self._cached_bytes = 0
        self.catch_up()

    def catch_up(self) -> bool:
        """Whether there is anything new."""
        arrived, self._taken = self._live.chunks[self._taken :], len(self._live.chunks)
        ours = self._of_task_run(arrived)
        wanted = [chunk for chunk in ours if chunk.level >= self.filter.level]
        self.below_level += sum(chunk.lines for chunk in ours if chunk.level < self.filter.level)
        for chunk in {chunk.task_id: chunk for chunk in wanted if chunk.task_run != self.filter.within}.values():
            self.label_width = max(self.label_width, min(len(self._label(chunk)), _LABEL_WIDTH))
        if self.filter.text or self.filter.folds_repeats:
            for chunk, blob in self._logs.texts(wanted):
                self._pick(chunk, blob)
        else:
            for chunk in wanted:
                self._add(chunk, chunk.lines)
        return bool(ours)

    def _of_task_run(self, chunks: list[Chunk]) -> list[Chunk]:
        """Those that the filter's task run, and the runs inside it, wrote."""
        if (within := self.filter.within) is None or not chunks:
            return chunks
        inside: set[int | None] = {within}
        for run in self._live.task_runs.values():  # A flowable's run comes before those inside it.
            if run.parent in inside:
                inside.add(run.number)
        return [chunk for chunk in chunks if chunk.task_run in inside]

    def _label(self, chunk: Chunk) -> str:
        run = None if chunk.task_run is None else self._live.task_runs.get(chunk.task_run)
        return self._live.label(run) if run else chunk.task_id or ""

    def _add(self, chunk: Chunk, lines: int) -> None:
        self._chunks.append(chunk)
        self._starts.append(self._starts[-1] + lines)

    def _pick(self, chunk: Chunk, blob: bytes) -> None:
        numbers: Sequence[int] = list(holding(blob, self.filter.text)) if self.filter.text else range(chunk.lines)
        repeats = [1] * len(numbers)
        if self.filter.folds_repeats and numbers:
            lines = blob.split(b"\n")
            lines = [lines[number] for number in numbers] if self.filter.text else lines
            firsts = [0, *compress(count(1), map(ne, lines, lines[1:]))]
            if len(firsts) < len(lines):
                numbers = [numbers[first] for first in firsts]
                repeats = [end - first for first, end in zip(firsts, [*firsts[1:], len(lines)], strict=True)]
            if self._last_line == (chunk.task_run, chunk.attempt, chunk.level, lines[0]):
                self._picked[self._chunks[-1].id].repeats[-1] += repeats[0]
                numbers, repeats = numbers[1:], repeats[1:]
            self._last_line = chunk.task_run, chunk.attempt, chunk.level, lines[-1]
        if numbers:
            self._picked[chunk.id] = _Picked(array("I", numbers), array("I", repeats))
            self._add(chunk, len(numbers))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> LogRow:
        place = self._place_of(index)
        chunk, number, repeats = self._chunks[place], index - self._starts[place], 1
        if picked := self._picked.get(chunk.id):
            number, repeats = picked.lines[number], picked.repeats[number]
        lines = self._lines(chunk)
        message = lines[number].decode(errors="replace") if number < len(lines) else "(purged)"
        return LogRow(chunk.time, chunk.level.name, chunk.task_run, self._label(chunk), message, repeats, chunk.attempt)

    def _place_of(self, index: int) -> int:
        return bisect_right(self._starts, index) - 1

    def _lines(self, chunk: Chunk) -> list[bytes]:
        if chunk.id not in self._cache:
            blob = next((blob for _, blob in self._logs.texts([chunk])), None)
            if self._cached_bytes > _CACHED_BYTES and len(self._cache) > 2:
                self._cache, self._cached_bytes = {}, 0
            self._cache[chunk.id] = [] if blob is None else blob.split(b"\n")
            self._cached_bytes += len(blob or b"")
        return self._cache[chunk.id]

    def find(self, text: str, start: int, direction: int) -> int | None:
        first = self._place_of(start)
        # The first chunk comes last too, for its lines on the other side of the start.
        places = [(first + direction * step) % len(self._chunks) for step in range(len(self._chunks) + 1)]
        place_of = {self._chunks[place].id: place for place in places}
        for step, (chunk, blob) in enumerate(self._logs.texts([self._chunks[place] for place in places])):
            hits = self._indexes(place_of[chunk.id], holding(blob, text))
            for index in hits if direction > 0 else reversed(list(hits)):
                if step or (index - start) * direction >= 0:
                    return index
        return None

    def _indexes(self, place: int, numbers: Iterator[int]) -> Iterator[int]:
        """Where some lines of a chunk are shown, if they are."""
        picked = self._picked.get(self._chunks[place].id)
        for number in numbers:
            offset = bisect_right(picked.lines, number) - 1 if picked else number
            if not picked or (offset >= 0 and picked.lines[offset] == number):
                yield self._starts[place] + offset

    def errors(self, task_run: int | None = None) -> list[int]:
        """The first line of each stretch of errors: of one task run, or of any."""
        marks = [(chunk.level is Level.ERROR, chunk.task_run, chunk.attempt) for chunk in self._chunks]
        return [
            self._starts[place]
            for place, (is_error, number, _) in enumerate(marks)
            if is_error and task_run in (None, number) and (place == 0 or marks[place - 1] != marks[place])
        ]

    def start_of(self, task_run: int) -> int | None:
        """A task run's first line."""
        return next((self._starts[place] for place, c in enumerate(self._chunks) if c.task_run == task_run), None)

    def index_like(self, other: "LogLines", index: int) -> int:
        """The place here of a line of the same log under another filter, or of the nearest line."""
        place = other._place_of(index)
        chunk, offset = other._chunks[place], index - other._starts[place]
        number = other._picked[chunk.id].lines[offset] if chunk.id in other._picked else offset
        here = bisect_right(self._chunks, chunk.id, key=lambda each: each.id) - 1
        if here < 0 or self._chunks[here].id != chunk.id:
            return self._starts[here + 1]
        picked = self._picked.get(chunk.id)
        return self._starts[here] + (max(0, bisect_right(picked.lines, number) - 1) if picked else number)

    def export(self) -> Iterator[bytes]:
        """The lines that are shown, whole and unfolded, each with its time, level and task."""
        for chunk, blob in self._logs.texts(self._chunks):
            prefix = f"{format_instant(chunk.time)} {chunk.level.name:<5} {self._label(chunk)} ".encode()
            lines, picked = blob.split(b"\n"), self._picked.get(chunk.id)
            if picked:
                lines = [lines[number] for number, repeats in zip(*picked, strict=True) for _ in range(repeats)]
            yield prefix + (b"\n" + prefix).join(lines) + b"\n"
