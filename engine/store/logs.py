"""Reading logs. They are stored in chunks, which stay bytes until someone looks."""

from collections.abc import Iterator, Sequence

from msgspec import Struct, convert

from engine.model.records import Level
from engine.store.database import Database
from engine.store.executions import KEY_OF

_CHUNKS_AT_ONCE = 64


class Chunk(Struct, gc=False, array_like=True):
    """Lines that came from one attempt at one time and level. If `whole`, they are a single message.

    `task_run` is a task run's number, and is None for the execution's own messages.
    """

    id: int
    task_run: int | None
    task_id: str | None
    attempt: int
    level: Level
    time: float
    lines: int
    whole: bool


class Logs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def chunks(self, execution_id: str, after: int = 0) -> list[Chunk]:
        """The chunks past the one with the id `after`, without their text."""
        sql = (
            "SELECT id, task_run, task_id, attempt, level, time, lines, whole FROM logs"
            f" WHERE execution = {KEY_OF} AND id > ? ORDER BY id"
        )
        return convert(self._database.query(sql, (execution_id, after)), list[Chunk], strict=False)

    def texts(self, chunks: Sequence[Chunk]) -> Iterator[tuple[Chunk, bytes]]:
        """Each chunk with its lines, joined by line feeds. One that has been purged meanwhile is left out."""
        for start in range(0, len(chunks), _CHUNKS_AT_ONCE):
            batch = chunks[start : start + _CHUNKS_AT_ONCE]
            sql = f"SELECT id, text FROM logs WHERE id IN ({', '.join('?' * len(batch))})"
            texts = dict(self._database.query(sql, [chunk.id for chunk in batch]))
            yield from ((chunk, texts[chunk.id]) for chunk in batch if chunk.id in texts)

    def messages(
        self, execution_id: str, after: int = 0, level: Level = Level.TRACE
    ) -> Iterator[tuple[Chunk, list[str]]]:
        """Each chunk at or above a level, with its messages as text."""
        for chunk, blob in self.texts([chunk for chunk in self.chunks(execution_id, after) if chunk.level >= level]):
            text = blob.decode(errors="replace")
            yield chunk, [text] if chunk.whole else text.split("\n")
