"""Rows that a task takes from a property, and rows that it gives back as `fetchType` asks."""

from collections.abc import AsyncIterable, Iterable, Iterator
from typing import Annotated, Any, Literal

from engine import limits
from engine.errors import FlowdeckError, LimitError
from engine.execution.context import RunContext
from engine.expressions import parse_json
from engine.model.base import Model
from engine.paths import is_file_uri
from engine.plugins.common.groups import Group
from engine.plugins.common.progress import Progress

FetchType = Literal["STORE", "FETCH", "FETCH_ONE", "NONE"]
FETCH_DOC = "FETCH_ONE gives the first row, FETCH all rows, and STORE an Ion file of them."


class Fetched(Model):
    """What one query gave."""

    row: Annotated[dict[str, Any] | None, "The first row, with FETCH_ONE."] = None
    rows: Annotated[list[dict[str, Any]] | None, "The rows, with FETCH."] = None
    uri: Annotated[str | None, "The Ion file of the rows, with STORE."] = None
    size: Annotated[int | None, "How many rows were fetched."] = None


class Fetching(Group):
    """What to keep of a query's rows, in today's words or the old ones."""

    __slots__ = ()

    fetch_type: Annotated[FetchType, FETCH_DOC] = "NONE"
    fetch: Annotated[bool, "The old way to write fetchType: FETCH."] = False
    fetch_one: Annotated[bool, "The old way to write fetchType: FETCH_ONE."] = False
    store: Annotated[bool, "The old way to write fetchType: STORE."] = False

    @property
    def fetching(self) -> FetchType:
        return "FETCH" if self.fetch else "FETCH_ONE" if self.fetch_one else "STORE" if self.store else self.fetch_type


def fetch_rows(context: RunContext, rows: Iterable[dict[str, Any]], fetching: FetchType) -> Fetched:
    """It reads no more of `rows` than it needs, and blocks."""
    from engine.formats import ion

    rows = Progress(context, "fetched").rows(rows)
    if fetching == "STORE":
        size = ion.write_rows(path := context.temporary(".ion"), rows)
        return Fetched(uri=context.store(path), size=size)
    if fetching == "FETCH_ONE":
        first = next(rows, None)
        return Fetched(row=first, size=int(first is not None))
    if fetching == "NONE":
        return Fetched()
    kept, size = [], 0
    for row in rows:
        if (size := size + len(ion.dumps(row))) > limits.OUTPUT_BYTES:
            raise too_many_rows()
        kept.append(row)
    return Fetched(rows=kept, size=len(kept))


async def store_pages(context: RunContext, pages: AsyncIterable[list[Any]]) -> tuple[str, int]:
    """The URI of an Ion file of a web API's rows, and how many there are. One page is in memory at a time."""
    from engine.formats import ion

    size = 0
    with (path := context.temporary(".ion")).open("w", encoding="utf-8") as file:
        async for rows in pages:
            await context.blocking(file.writelines, (ion.dumps(row) + "\n" for row in rows))
            size += len(rows)
    return await context.blocking(context.store, path), size


def too_many_rows() -> LimitError:
    most = limits.OUTPUT_BYTES // limits.MIB
    return LimitError(f"the rows are more than the {most} MiB that outputs can hold", hint="use fetchType: STORE")


def structured(value: Any) -> Any:
    """A list or map, also when an expression has turned it into JSON text. Any other value stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return parse_json(value)
        except FlowdeckError:
            return value
    return value


def items_of(context: RunContext, source: Any) -> Iterator[Any]:
    """Kestra's `from`: one item, a list, the JSON of either, or the URI of an Ion file. It blocks."""
    from engine.formats import ion

    if is_file_uri(source):
        return Progress(context, "sent").rows(ion.read_rows(context.path_of(source.strip())))
    source = structured(source)
    return Progress(context, "sent").rows(source if isinstance(source, list) else [source])
