"""The state of one pass over a flow's nodes: where it is, and the problems found so far."""

from typing import TYPE_CHECKING, Any

from engine.errors import nearest
from engine.model.defaults import PluginDefaults
from engine.model.models import Field, ModelShape
from engine.model.nodes import NOWHERE, Mapping, Node, Scalar
from engine.model.pending import BROKEN, Mismatch
from engine.model.problems import Edit, Fix, Problem, Severity

if TYPE_CHECKING:
    from engine.model.specs import Spec, TaskSpec


class Reader:
    def __init__(self, defaults: PluginDefaults | None = None, compat: str = "1.3") -> None:
        self.defaults = defaults or PluginDefaults([], [], compat)
        self.compat = compat
        self.problems: list[Problem] = []
        self.path: list[str] = []  # the keys from the task being read down to the current node
        self.property_name = ""
        self.in_credential = False
        self.owner: Spec | None = None  # the task or trigger being read
        self.tasks: list[TaskSpec] = []  # every task, in the order of the text

    def read_field(self, field: Field, node: Node) -> Any:
        outer = self.property_name, self.in_credential
        self.property_name, self.in_credential = field.key, self.in_credential or field.credential
        self.path.append(field.key)
        value = field.shape.read(node, self)
        self.path.pop()
        self.property_name, self.in_credential = outer
        return value

    def report(
        self, severity: Severity, code: str, message: str, node: Node, hint: str | None = None, fix: Fix | None = None
    ) -> None:
        if node.start == NOWHERE:
            message += " (from the pluginDefaults in flowdeck.toml)"
            node, fix = self.owner.anchor if self.owner else Scalar("", "", 0, 0), None
        problem = Problem(severity, code, message, node.start, node.end, hint, fix)
        self.problems.append(problem)
        if problem.is_gap and self.owner:
            self.owner.gaps.append(problem)

    def reject(self, node: Node, mismatch: Mismatch) -> Any:
        """Report a value that doesn't fit."""
        fix = replacement(node, mismatch.likely) if mismatch.likely and isinstance(node, Scalar) else None
        subject = f'"{self.path[-1]}": ' if self.path else ""
        self.report("error", "invalid-value", subject + mismatch.message, node, mismatch.hint, fix)
        return BROKEN

    def reject_model(self, node: Mapping, mismatch: Mismatch) -> Any:
        """Report properties that don't fit together."""
        self.report(
            "error", "invalid-value", f"{self._subject(node)}: {mismatch.message}", anchor_of(node), mismatch.hint
        )
        return BROKEN

    def report_missing(self, field: Field, node: Mapping) -> None:
        is_misspelt = any(
            problem.fix and problem.fix.edits[0].text.strip("'\"") == field.key for problem in self.problems[-9:]
        )
        if not is_misspelt:
            message = f'{self._subject(node)} needs "{field.key}"'
            hint = f"{field.key}: {field.doc.removesuffix('.')}" if field.doc else None
            severity: Severity = "warning" if field.is_saved_without else "error"
            self.report(severity, "missing-property", message, anchor_of(node), hint)

    def report_unknown_key(self, key: Scalar, shape: ModelShape, beside: ModelShape | None) -> None:
        kind = shape.tag.rpartition(".")[2] or (f'"{self.path[-1]}"' if self.path else "a flow")
        if key.text in shape.unsupported or (beside and key.text in beside.unsupported):
            self.report("warning", "unsupported-property", f'flowdeck does not support "{key.text}" on {kind}', key)
        elif reason := shape.obsolete.get(key.text) or (beside and beside.obsolete.get(key.text)):
            self.report("hint", "obsolete-property", f'"{key.text}" has no effect: {reason}', key)
        else:
            likely = nearest(key.text, [*shape.fields, *(beside.fields if beside else ())])
            known = ", ".join(shape.fields) or "none of its own"
            hint = f'did you mean "{likely}"?' if likely else f"it has {known}"
            fix = replacement(key, likely) if likely else None
            self.report("error", "unknown-property", f'{kind} has no property "{key.text}"', key, hint, fix)

    def report_former_name(self, node: Mapping, key: str, field: Field) -> None:
        place = node.keys[key]
        if field.key in node.entries:
            message = f'"{key}" and "{field.key}" are two spellings of one property'
            self.report("error", "duplicate-key", message, place, f'keep "{field.key}"')
            return
        fix = replacement(place, field.key, safe=True)
        if field.former_names[key].portable:
            self.report("hint", "old-spelling", f'"{key}" is now spelt "{field.key}"', place, fix=fix)
        else:
            message = f'Kestra refuses "{key}" here, and knows only "{field.key}"'
            self.report("warning", "not-portable", message, place, f'write "{field.key}"', fix)

    def _subject(self, node: Mapping) -> str:
        if name := node.text("id") or node.text("name"):
            return f'"{name}"'
        if self.path:
            return f'"{self.path[-1]}"'
        return f"this {self.owner.noun}" if self.owner else "the flow"


def anchor_of(node: Mapping) -> Node:
    """The small node that stands for a whole map in a report: its id, its type or its first key."""
    return node.entries.get("id") or node.entries.get("type") or next(iter(node.keys.values()), node)


def replacement(node: Scalar, text: str, *, safe: bool = False) -> Fix:
    quote = node.style if node.style in "'\"" else ""
    # An anchor or a tag before the text is part of the node, and must stay.
    is_as_written = node.style in "'\"" and not any(mark in node.text for mark in " \n\\'\"")
    start = max(node.end - len(node.text) - 2 * len(quote), node.start) if is_as_written else node.start
    return Fix(f'Write "{text}"', (Edit(start, node.end, quote + text + quote),), safe)
