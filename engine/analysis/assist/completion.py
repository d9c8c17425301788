"""Completion in a half-typed flow. A mark is put where the cursor is, and the text is mended until it parses."""

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING

from engine.analysis.assist.choices import Completion, CompletionKind, match_cost, ranked
from engine.analysis.assist.cursor import Cursor, find_cursor, load, salvaged
from engine.analysis.assist.in_expressions import complete_expression, open_expression
from engine.analysis.checks.lines import fault_lines
from engine.analysis.describing import summary_of, type_words
from engine.analysis.outline import Outline, called_flow
from engine.analysis.structure import bare
from engine.model.document import flat_inputs
from engine.model.models import Field, ModelShape, TaggedShape, model_shape
from engine.model.nodes import Node, scalars_in
from engine.model.plugin import Plugin
from engine.model.problems import Source
from engine.model.shapes import ChoiceShape, ListShape, MapShape, ScalarShape, Shape, UnionShape
from engine.model.specs import PluginShape, SpecShape
from engine.plugins.registry import PREFIX, find_type, type_names

if TYPE_CHECKING:
    from engine.workspace import Workspace

_MARK = "cursor0mark"
_LINE = re.compile(r"(?P<lead> *(?:- +)*)(?:(?P<key>[\w.-]+): +)?(?P<value>.*)")
_WORD_END = re.compile(r"[\w.]*")
_OTHER_WORDS = {"bash": "shell", "cron": "schedule", "k8s": "kubernetes", "javascript": "node"}
_DURATIONS = {"PT30S": "30 seconds", "PT5M": "5 minutes", "PT1H": "an hour", "P1D": "a day"}
_CRON_LINES = {
    "*/15 * * * *": "every 15 minutes",
    "0 * * * *": "every hour",
    "0 9 * * *": "every day at 09:00",
    "0 9 * * 1-5": "weekdays at 09:00",
    "0 0 1 * *": "the first of each month",
}


def complete(source: Source, offset: int, workspace: "Workspace | None" = None) -> list[Completion]:
    """What may be written at the offset, filtered by what is there already, best first."""
    text = source.text
    start = text.rfind("\n", 0, offset) + 1
    end = len(text) if (end := text.find("\n", offset)) < 0 else end
    line = _LINE.fullmatch(text, start, offset)
    if line is None or line["value"].startswith("#"):
        return []
    head, value = text[start : line.start("value")], line["value"]

    def cursor_in(*mended: str) -> Cursor | None:
        texts = [text[:start] + each + text[end:] for each in mended]
        chosen = next((each for each in texts if not fault_lines(each)), texts[-1])
        document = load(Source(salvaged(chosen, keep=text.count("\n", 0, start)), source.path), workspace)
        return find_cursor(Outline(document), _is_marked)

    if (opened := open_expression(text, offset)) is not None:
        as_typed = [] if value.startswith("{{") else [text[start:offset] + _MARK + text[offset:end]]
        cursor = cursor_in(*as_typed, head + _MARK)
        if cursor and (opened >= start or cursor.node.start <= opened):
            return complete_expression(cursor, text, opened, offset, workspace)
    word_end = _WORD_END.match(text, offset).end()  # type: ignore[union-attr]
    if value[:1] in ("[", "{"):
        typed = re.split(r"[\[{,]\s*[\"']?|: +[\"']?", value)[-1]
        before = text[start : offset - len(typed)] + _MARK
        cursor = cursor_in(before + text[word_end:end], before + ("]" if value[0] == "[" else "}"))
    elif line["key"]:
        typed, cursor = value.lstrip("\"'"), cursor_in(head + _MARK)
    elif re.fullmatch(r"[\w.-]*", value):
        has_colon = text.startswith(":", word_end)
        typed, cursor = value, cursor_in(head + _MARK + (text[word_end:end] if has_colon else ":"))
    else:
        return []
    if cursor is None or cursor.node.text != _MARK:
        return []
    is_alone = not text[word_end:end].strip() and value[:1] not in ("[", "{", '"', "'")
    return _Completer(cursor, typed, offset - len(typed), word_end, len(line["lead"]), is_alone, workspace).run(text)


def _is_marked(node: Node) -> bool:
    return any(_MARK in scalar.text for scalar in scalars_in(node))


class _Completer:
    """Keys and values. More lines are inserted only if the word `is_alone` at the end of its line."""

    def __init__(
        self,
        cursor: Cursor,
        typed: str,
        start: int,
        end: int,
        indent: int,
        is_alone: bool,
        workspace: "Workspace | None",
    ) -> None:
        self.cursor, self.typed, self.workspace = cursor, typed, workspace
        self.start, self.end, self.is_alone = start, end, is_alone
        self.newline = "\n" + " " * indent

    def run(self, text: str) -> list[Completion]:
        cursor = self.cursor
        if cursor.is_key:
            return ranked(self.typed, self._keys(has_colon=text.startswith(":", self.end)))
        if cursor.key == "type" and (cursor.is_default or isinstance(cursor.holder_shape, SpecShape | PluginShape)):
            return self._types(getattr(cursor.holder_shape, "families", (Plugin,)))
        if cursor.key == "type" and isinstance(cursor.holder_shape, TaggedShape):
            members = cursor.holder_shape.members.items()
            return ranked(self.typed, (self._type(tag, tag, member) for tag, member in members))
        return ranked(self.typed, self._values(cursor.shape, cursor.key, is_quoted=text[self.start - 1] in "\"'"))

    def _keys(self, has_colon: bool) -> Iterator[Completion]:
        cursor, shape = self.cursor, self.cursor.holder_shape
        if isinstance(shape, ListShape):
            if isinstance(bare(shape.item), SpecShape | TaggedShape) and self.is_alone:
                yield self._offer("- id", "property", f"- id: \0{self.newline}  type: ", "a new entry")
            return
        present = {
            field.key for model in cursor.models for key in cursor.holder.entries if (field := model.spellings.get(key))
        }
        fields = {field.key: field for model in cursor.models for field in model.fields.values()}
        if isinstance(shape, TaggedShape) and not fields:
            first, *others = shape.members.values()
            fields = {key: field for key, field in first.fields.items() if all(key in other.fields for other in others)}
        if isinstance(shape, TaggedShape | PluginShape) and "type" not in cursor.holder.entries:
            yield self._offer("type", "property", "type" if has_colon else "type: ", "required")
        own = cursor.models[-1].fields if isinstance(shape, SpecShape) else fields
        for field in sorted(fields.values(), key=lambda field: (not field.required, field.key not in own)):
            if field.key not in present and field.key not in cursor.holder.entries:
                text = field.key if has_colon else self._entry(field) if self.is_alone else f"{field.key}: "
                detail = type_words(field.shape) + ", required" * field.required
                yield self._offer(field.key, "property", text, detail, field.doc)
        for name, doc in self._subflow_inputs().items():
            if name not in cursor.holder.entries:
                yield self._offer(name, "property", name if has_colon else f"{name}: ", doc)
        if len(cursor.holder.entries) == 1 and not fields:
            # A bare word after a dash reads as a key, but may as well be an item of a list of choices.
            yield from self._values(shape, cursor.keys[-2] if cursor.keys[1:] else "", is_quoted=False)

    def _entry(self, field: Field) -> str:
        """A key, and the start of the kind of value that it takes."""
        shape = bare(field.shape)
        if isinstance(shape, ListShape):
            item = bare(shape.item)
            has_id = isinstance(item, SpecShape) or (isinstance(item, TaggedShape) and field.key != "conditions")
            first = f"id: \0{self.newline}    type: " if has_id else "type: " if isinstance(item, PluginShape) else ""
            return f"{field.key}:{self.newline}  - {first}"
        if isinstance(shape, TaggedShape | PluginShape):
            return f"{field.key}:{self.newline}  type: "
        if isinstance(shape, ModelShape | MapShape):
            return f"{field.key}:{self.newline}  "
        return f"{field.key}: |{self.newline}  " if field.language else f"{field.key}: "

    def _types(self, families: tuple[type[Plugin], ...]) -> list[Completion]:
        typed = self.typed
        typed = "" if PREFIX.startswith(typed) and len(typed) > 2 else typed.removeprefix(PREFIX)
        typed = _OTHER_WORDS.get(typed.casefold(), typed)
        found = []
        for name in type_names():
            label = name.removeprefix(PREFIX)
            cost = match_cost(typed, label)
            if cost is not None and (kind := find_type(name)) and issubclass(kind, families):
                # The start of a package's name is as weak a sign as the start of a class's.
                cost = max(cost, 3) if cost == 1 and "." not in typed else cost
                is_old, is_core = ".legacy." in label, label.startswith("core.")
                found.append((is_old, cost, not is_core, len(label) * bool(typed), label, kind))
        found.sort(key=lambda entry: entry[:-1])
        return [self._type(label, PREFIX + label, model_shape(kind)) for *_, label, kind in found]

    def _type(self, label: str, name: str, model: ModelShape) -> Completion:
        given = set(self.cursor.holder.entries)
        for default in self.cursor.outline.document.flow.plugin_defaults:
            given.update(default.values if name.startswith(default.type) else ())
        wanted = model.required if self.is_alone and not self.cursor.is_default else []
        entries = [self._entry(field) for field in wanted if given.isdisjoint((field.key, *field.former_names))]
        if entries and "\0" not in entries[0]:
            entries[0] += "\0"
        return self._offer(label, "type", self.newline.join([name, *entries]), summary_of(model.model))

    def _values(self, shape: Shape | None, key: str, is_quoted: bool) -> Iterator[Completion]:
        for value, detail in (_choices(shape) or self._named_values(key)).items():
            needs_quotes = " " in value and not is_quoted
            yield self._offer(value, "value", f'"{value}"' if needs_quotes else value, detail)

    def _named_values(self, key: str) -> dict[str, str]:
        cursor, workspace = self.cursor, self.workspace
        if key == "cron":
            return _CRON_LINES
        if key.casefold() == "timezone":
            return dict.fromkeys(_time_zones(), "")
        if key == "dependsOn" and cursor.owner:
            return {spec.id: spec.type for spec in cursor.outline.tasks if spec.parent is cursor.owner}
        if key in ("namespace", "flowId") and workspace:
            from engine.analysis.checks.surroundings import saved_flows

            flows, namespace = saved_flows(workspace), cursor.holder.text("namespace")
            if key == "namespace":
                return {file.namespace: "" for file in flows if file.namespace}
            is_known = any(file.namespace == namespace for file in flows)
            return {file.id: file.namespace for file in flows if file.namespace == namespace or not is_known}
        return {}

    def _subflow_inputs(self) -> dict[str, str]:
        cursor = self.cursor
        called = cursor.owner and called_flow(cursor.owner, cursor.outline.document.flow.namespace)
        if not (called and self.workspace and cursor.keys == ("inputs", _MARK)):
            return {}
        from engine.analysis.checks.surroundings import saved_flow, saved_flows

        child = saved_flow(self.workspace, saved_flows(self.workspace), called)
        return {name: f"{each.type} input" for name, each in flat_inputs(child.flow.inputs).items()} if child else {}

    def _offer(self, label: str, kind: CompletionKind, text: str, detail: str = "", doc: str = "") -> Completion:
        """A NUL in the text marks where the cursor lands."""
        cursor = text.index("\0") if "\0" in text else len(text)
        return Completion(label, kind, self.start, self.end, text.replace("\0", ""), cursor, detail, doc)


def _choices(shape: Shape | None) -> dict[str, str]:
    shape = bare(shape)
    if isinstance(shape, ChoiceShape):
        return dict.fromkeys(shape.choices, "")
    if isinstance(shape, UnionShape):
        return {value: detail for member in shape.members for value, detail in _choices(member).items()}
    if isinstance(shape, ScalarShape):
        return {"true": "", "false": ""} if shape.kind is bool else _DURATIONS if shape.kind is timedelta else {}
    return {}


@cache
def _time_zones() -> list[str]:
    from zoneinfo import available_timezones

    return sorted(available_timezones())
