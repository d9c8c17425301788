"""The documentation of whatever is under the cursor."""

from contextlib import closing
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from msgspec import Struct

from engine.analysis.assist.cursor import Cursor, cursor_at
from engine.analysis.checks.syntax import KINDS
from engine.analysis.describing import default_words, doc_of, property_example, type_example, type_words
from engine.analysis.names import Names, outputs_of
from engine.analysis.reading import reading_of
from engine.analysis.spans import index_at
from engine.analysis.structure import kind_of
from engine.expressions import is_template, tree
from engine.expressions.catalogue import builtins
from engine.model.document import Document
from engine.model.models import Field, TaggedShape, model_shape
from engine.model.plugin import Plugin

if TYPE_CHECKING:
    from engine.workspace import Workspace

_FIRE_TIMES = 5


class Hover(Struct):
    """All of it is plain text, and `example` is YAML. `expression` is the one that `last_value` belongs to."""

    title: str
    body: str = ""
    example: str = ""
    next_times: list[datetime] = []
    expression: str = ""
    last_value: str | None = None

    def markdown(self) -> str:
        parts = [f"**`{self.title}`**", self.body.replace("\n", "  \n")]
        if self.next_times:
            parts.append("Next:\n" + "\n".join(f"- {time:%a %Y-%m-%d %H:%M:%S %Z}" for time in self.next_times))
        if self.last_value is not None:
            value = "\n".join(f"    {line}" for line in self.last_value.split("\n"))
            parts.append(f"In the last execution:\n\n{value}")
        if self.example:
            parts.append(f"```yaml\n{self.example}\n```")
        return "\n\n".join(filter(None, parts))


def hover(document: Document, offset: int, workspace: "Workspace | None" = None) -> Hover | None:
    """With a workspace, an expression also gets its value in the flow's last execution."""
    cursor = cursor_at(document, offset, workspace)
    if cursor is None:
        return None
    if is_template(cursor.node.text) and (found := _expression(cursor, offset)):
        if workspace and found.expression:
            from engine.analysis.assist.last_values import last_value

            found.last_value = last_value(workspace, cursor, found.expression)
        return found
    if cursor.key == "type" and (kind := kind_of(cursor.holder)):
        return _type(kind)
    if cursor.key == "type" and isinstance(cursor.holder_shape, TaggedShape) and cursor.models:
        model = cursor.models[0]
        return Hover(model.tag, f"{doc_of(model.model)}\n\nProperties: {', '.join(model.fields)}")
    if cursor.keys == ("id",) and cursor.owner and cursor.owner.kind:
        return _type(cursor.owner.kind)
    if cursor.keys == ("type",) and cursor.owner and not cursor.is_key:
        return Hover(
            cursor.node.text, "flowdeck does not have this type. If the name is right, mock the task to run the rest."
        )
    if cursor.field is None:
        return None
    found = _property(cursor.field)
    if cursor.key == "cron":
        found.next_times = _next_times(cursor, workspace)
        if found.next_times:
            from engine.scheduling.cron_words import describe_cron

            found.body = f"Fires {describe_cron(cursor.holder.text('cron') or '')}.\n{found.body}"
    return found


def _type(kind: type[Plugin]) -> Hover:
    shape = model_shape(kind)
    lists = {
        "Required": [field.key for field in shape.required],
        "Optional": [key for key, field in shape.fields.items() if not field.required],
        "Outputs": list(outputs_of(kind).members),
    }
    facts = "\n".join(f"{name}: {', '.join(keys)}" for name, keys in lists.items() if keys)
    return Hover(shape.tag, f"{doc_of(kind)}\n\n{facts}".strip(), type_example(kind))


def _property(field: Field) -> Hover:
    default = default_words(field)
    facts = "Required." if field.required else f"Default: {default}" if default else ""
    example = "" if "..." in (sample := property_example(field)) else sample
    return Hover(f"{field.key}: {type_words(field.shape)}", f"{field.doc}\n{facts}".strip(), example)


def _expression(cursor: Cursor, offset: int) -> Hover | None:
    text, found = cursor.node.text, cursor.expression_at(offset)
    if isinstance(found, tuple):
        read, depth = found
        end = read.path.steps[depth - 1].end if depth else read.path.start + len(read.path.name)
        end = text.index("]", end) + 1 if depth and type(read.path.steps[depth - 1]) is not tree.Key else end
        symbol, written = Names(cursor.outline).follow(read.path.name, read.keys[:depth]), text[read.path.start : end]
        members = f"\nHas: {', '.join(list(symbol.members)[:30])}" if symbol and symbol.members else ""
        return Hover(written, (symbol.doc + members).strip() if symbol else "", expression=written)
    if found and (kind := KINDS.get(type(found))) and (builtin := builtins(kind).get(found.name)):
        only = f"\nOnly in Kestra {builtin.generations[0]}." if len(builtin.generations) == 1 else ""
        return Hover(builtin.usage, builtin.doc + only, expression=text[found.start : found.end])
    index, template = (
        index_at(cursor.outline.text, cursor.node, offset),
        reading_of(text, cursor.outline.document.compat).template,
    )
    for node in template.body if template else ():
        if isinstance(node, tree.Print) and node.start <= index < node.end and text.startswith("{{", node.start):
            written = text[node.value.start : node.value.end]
            return Hover(written, expression=written)
    return None


def _next_times(cursor: Cursor, workspace: "Workspace | None") -> list[datetime]:
    """Under the trigger's zone and conditions."""
    from engine.scheduling.timetable import next_dates
    from engine.workspace import Workspace

    document = cursor.outline.document
    spec = next((each for each in cursor.outline.triggers if each is cursor.owner), None)
    if spec is None:
        return []
    if workspace and workspace.has_store:
        return next_dates(workspace, document, spec, _FIRE_TIMES)
    # Testing a condition opens a store, and a mere look must leave none behind.
    with TemporaryDirectory(prefix="flowdeck-") as folder:
        root, environment = (workspace.root, workspace.environment) if workspace else (Path(folder), None)
        with closing(Workspace(root, environment, Path(folder, "state"))) as scratch:
            return next_dates(scratch, document, spec, _FIRE_TIMES)
