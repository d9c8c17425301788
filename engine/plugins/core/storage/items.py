"""Keeping some rows of an Ion file, by an expression in which a row's fields are variables."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.formats import ion
from engine.model.base import Later, Model
from engine.model.plugin import Task
from engine.plugins.common.progress import Progress


class Kept(Model):
    uri: Annotated[str, "The Ion file of the rows that were kept."]
    processed_items_total: Annotated[int, "How many rows were read."]
    dropped_items_total: Annotated[int, "How many were left out."]


def _numbered_rows(context: RunContext, source: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, row in enumerate(Progress(context, "read").rows(ion.read_rows(source)), 1):
        if not isinstance(row, dict):
            raise TaskError(f"row {number} of {source.name} has no named fields")
        yield number, row


def _on_row(number: int, error: TaskError) -> TaskError:
    return TaskError(f"on row {number}, {error.message}", hint=error.hint)


class FilterItems(Task, tag="io.kestra.plugin.core.storage.FilterItems"):
    """Keep, or leave out, the rows for which a condition holds."""

    from_: Annotated[str, "The URI of the Ion file."]
    filter_condition: Annotated[Later[str], "The condition, in which the row's fields are variables."]
    filter_type: Annotated[Literal["INCLUDE", "EXCLUDE"], "What to do with a row for which it holds."] = "INCLUDE"
    error_or_null_behavior: Annotated[Literal["FAIL", "INCLUDE", "EXCLUDE"], "And with a row on which it fails."] = (
        "FAIL"
    )

    has_effects = False

    class Output(Kept):
        pass

    async def run(self, context: RunContext) -> Output:
        return await context.blocking(self._filter, context, context.path_of(self.from_))

    def _filter(self, context: RunContext, source: Path) -> Output:
        total = 0

        def kept_rows() -> Iterator[Any]:
            nonlocal total
            for total, row in _numbered_rows(context, source):
                try:
                    is_kept = context.is_true(self.filter_condition, **row) == (self.filter_type == "INCLUDE")
                except TaskError as error:
                    if self.error_or_null_behavior == "FAIL":
                        raise _on_row(total, error) from None
                    is_kept = self.error_or_null_behavior == "INCLUDE"
                if is_kept:
                    yield row

        kept = ion.write_rows(target := context.temporary(".ion"), kept_rows())
        return self.Output(uri=context.store(target), processed_items_total=total, dropped_items_total=total - kept)


class DeduplicateItems(Task, tag="io.kestra.plugin.core.storage.DeduplicateItems"):
    """Keep the last row for each key. The keys, but not the rows, are held in memory."""

    from_: Annotated[str, "The URI of the Ion file."]
    expr: Annotated[Later[str], "A row's key, in which its fields are variables."]

    has_effects = False

    class Output(Kept):
        num_keys: Annotated[int, "How many different keys there were."]

    async def run(self, context: RunContext) -> Output:
        return await context.blocking(self._deduplicate, context, context.path_of(self.from_))

    def _deduplicate(self, context: RunContext, source: Path) -> Output:
        last_rows: dict[str, int] = {}
        total = 0
        for total, row in _numbered_rows(context, source):
            try:
                last_rows[context.resolve(self.expr, **row)] = total
            except TaskError as error:
                raise _on_row(total, error) from None
        wanted = set(last_rows.values())
        rows = (row for number, row in _numbered_rows(context, source) if number in wanted)
        kept = ion.write_rows(target := context.temporary(".ion"), rows)
        return self.Output(
            uri=context.store(target), processed_items_total=total, dropped_items_total=total - kept, num_keys=kept
        )
