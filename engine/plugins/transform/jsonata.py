"""JSONata, through jsonata-python."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import RunContext
from engine.expressions import parse_json
from engine.formats import ion
from engine.model.base import POSITIVE, Model
from engine.model.data import to_data
from engine.model.plugin import Task
from engine.plugins.common.progress import Progress


class Transform(Task):
    expression: Annotated[str, "The JSONata expression."]
    max_depth: Annotated[int, "How deeply its evaluation may nest.", POSITIVE] = 1000

    extra = ("jsonata", "jsonata")
    has_effects = False

    def compiled(self, context: RunContext) -> Callable[[Any, str], Any]:
        """A function of a value, and of the words that name it in an error. Use it on the thread that made it."""
        from jsonata import JException, Jsonata

        try:
            program = Jsonata(self.expression)
        except JException as error:
            raise TaskError(f"the JSONata expression is not valid: {error}") from None
        depth = 0

        def enter(*_: Any) -> None:
            nonlocal depth
            context.checkpoint()
            if (depth := depth + 1) > self.max_depth:
                raise RecursionError

        def leave(*_: Any) -> None:
            nonlocal depth
            depth -= 1

        program.environment.set_evaluate_entry_callback(enter)
        program.environment.set_evaluate_exit_callback(leave)

        def evaluate(value: Any, subject: str) -> Any:
            try:
                return _as_json(program.evaluate(_as_json(value)))
            except RecursionError:
                hint = "check that each recursive function ends, or raise maxDepth"
                raise TaskError(f"the JSONata expression nests too deeply on {subject}", hint=hint) from None
            except (JException, ValueError, TypeError, ArithmeticError) as error:
                raise TaskError(f"the JSONata expression fails on {subject}: {error}") from None

        return evaluate


def _as_json(value: Any) -> Any:
    """JSONata knows only JSON's types, and computes with floats."""
    if isinstance(value, dict):
        return {name: _as_json(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    return float(value) if isinstance(value, Decimal) else to_data(value)


class TransformValue(Transform, tag="io.kestra.plugin.transform.jsonata.TransformValue"):
    """Transform one JSON value with JSONata."""

    from_: Annotated[str, "The value, as JSON."]

    class Output(Model):
        value: Annotated[Any, "The result."]

    async def run(self, context: RunContext) -> Output:
        try:
            value = parse_json(self.from_)
        except FlowdeckError as error:
            raise TaskError(f'"from": {error.message}', hint="for a stored file, use {{ read(uri) }}") from None
        return self.Output(value=await context.blocking(lambda: self.compiled(context)(value, "the value")))


class TransformItems(Transform, tag="io.kestra.plugin.transform.jsonata.TransformItems"):
    """Transform each row of an Ion file with JSONata. A row that gives nothing is left out."""

    from_: Annotated[str, "The URI of the Ion file."]
    explode_array: Annotated[bool, "Where a row gives an array, write each item as a row."] = True

    class Output(Model):
        uri: Annotated[str, "The Ion file of results."]
        processed_items_total: Annotated[int, "How many rows it has."]

    async def run(self, context: RunContext) -> Output:
        def work(source: Path) -> TransformItems.Output:
            count = ion.write_rows(target := context.temporary(".ion"), self._results(context, source))
            return self.Output(uri=context.store(target), processed_items_total=count)

        return await context.blocking(work, context.path_of(self.from_))

    def _results(self, context: RunContext, source: Path) -> Iterator[Any]:
        evaluate = self.compiled(context)
        for number, row in enumerate(Progress(context, "transformed").rows(ion.read_rows(source)), 1):
            result = evaluate(row, f"row {number}")
            yield from result if self.explode_array and isinstance(result, list) else [result]
