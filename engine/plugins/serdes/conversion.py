"""What every conversion does: read rows from one stored file, and store them in another."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.formats import FormatError, ion
from engine.formats.text import codec_name
from engine.model.base import Checked, Model
from engine.model.plugin import Task
from engine.plugins.common.progress import Progress

Rows = Callable[[], Iterator[Any]]
"""Gives the rows from the first, for a writer that needs more than one pass."""

Charset = Annotated[str, "The text's encoding.", Checked(codec_name)]
OnBadLines = Annotated[
    Literal["ERROR", "WARN", "SKIP"], "For a bad row: fail, or leave it out with or without a warning."
]

_MOST_WARNINGS = 100


class Converted(Model):
    uri: Annotated[str, "The converted file."]
    size: Annotated[int, "How many rows it has."]


class Conversion(Task):
    """Reads Ion and writes Ion. A type replaces one of the two, or both."""

    from_: Annotated[str, "The URI of the file to convert."]

    has_effects = False
    suffix: ClassVar[str] = ".ion"

    class Output(Converted):
        pass

    def read(self, source: Path, context: RunContext) -> Iterator[Any]:
        return ion.read_rows(source)

    def write(self, target: Path, rows: Rows, context: RunContext) -> int:
        return ion.write_rows(target, rows())

    def target(self, context: RunContext) -> Path:
        return context.temporary(self.suffix)

    async def run(self, context: RunContext) -> Output:
        return await context.blocking(self._convert, context, context.path_of(self.from_))

    def _convert(self, context: RunContext, source: Path) -> Output:
        target = self.target(context)
        with naming(source):
            size = self.write(target, lambda: Progress(context, "read").rows(self.read(source, context)), context)
        context.metric("records", size)
        return self.Output(uri=context.store(target), size=size)


@contextmanager
def naming(source: Path) -> Iterator[None]:
    """Say which file a fault is in."""
    try:
        yield
    except FormatError as error:
        raise TaskError(f"{source.name}: {error.message}", hint=error.hint) from None
    except RecursionError:
        raise TaskError(f"{source.name}: a row is nested too deeply") from None


def bad_row_handler(policy: OnBadLines, context: RunContext) -> Callable[[FormatError], None]:
    """Rows that are left out are always counted, in the metric "skipped"."""
    count = 0

    def handle(problem: FormatError) -> None:
        nonlocal count
        if policy == "ERROR":
            raise problem
        context.checkpoint()
        context.metric("skipped", 1)
        count += 1
        if policy == "WARN" and count <= _MOST_WARNINGS:
            last = '; the metric "skipped" counts any more' if count == _MOST_WARNINGS else ""
            context.log.warn(f"left out: {problem.message}{last}")

    return handle
