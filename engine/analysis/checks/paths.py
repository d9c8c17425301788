"""Checks a path such as `outputs.extract.uri` against what the flow declares, and against what has run by then."""

from collections.abc import Collection
from itertools import islice

from engine.analysis.names import ROOT_NAMES, Names, Symbol, extra_names, outputs_of
from engine.analysis.order import Obstacle, obstacle
from engine.analysis.outline import Site, iteration_of, layout_of, lineage, loop_value, value_holder
from engine.analysis.reading import Read, reading_of
from engine.analysis.spans import key_edit, key_span, span_in
from engine.errors import nearest
from engine.expressions import is_template, tree
from engine.model.models import model_shape
from engine.model.nodes import Scalar, Sequence, scalars_in
from engine.model.problems import Edit, Fix, Problem, Severity
from engine.model.specs import TaskSpec

_MOST_LISTED = 12
_MOST_COMPARED = 5000  # past this many pairs of a mistake and a name, no more guesses: each costs microseconds
# The code, and the words before the name, for an unknown first key under each root.
_UNKNOWN = {
    "inputs": ("unknown-input", "there is no input"),
    "vars": ("unknown-variable", "there is no variable"),
    "outputs": ("unknown-task", "no task has the id"),
    "tasks": ("unknown-task", "no task has the id"),
}
_OBSTACLES: dict[Obstacle, tuple[str, str, str]] = {
    "itself": ("output-not-ready", "has no outputs while it starts", "read them in a later task"),
    "later": ("output-not-ready", "has not run by then", "move it earlier, or give a fallback with ??"),
    "parallel": ("parallel-output", "runs at the same time, and may not have ended", "put the two in a Sequential"),
    "independent": ("parallel-output", "may not have ended by then", "add it to this task's dependsOn"),
    "branch": ("output-not-ready", "is in another branch, so it has not run", "give a fallback with ??"),
    "loop": ("loop-output", "is inside a Loop, which hides its outputs", 'declare them in the Loop\'s "outputs"'),
    "disabled": ("output-not-ready", "is disabled, so it never runs", "give a fallback with ??"),
}
_FETCH_TYPES = {"row": "FETCH_ONE", "rows": "FETCH", "uri": "STORE"}
_OLD_FETCH_KEYS = ("fetch", "fetchOne", "store")
_TEXT_PROPERTIES = ("length", "size", "empty", "blank", "bytes", "trim", "toUpperCase", "toLowerCase")  # Java's
_COMMON_OUTPUTS = ("uri", "uris", "body", "value", "values", "row", "rows", "size", "vars", "outputs", "outputFiles")


class PathCheck:
    """One read at one site. Where the flow provides for a name's absence, only a likely misspelling is reported."""

    __slots__ = ("keys", "names", "outline", "path", "problems", "read", "site")

    def __init__(self, names: Names, site: Site, read: Read, problems: list[Problem]) -> None:
        self.names, self.site, self.read, self.problems = names, site, read, problems
        self.outline, self.path, self.keys = names.outline, read.path, read.keys

    def run(self) -> None:
        name, root = self.path.name, self.names.root(self.path.name)
        if self.site.is_later and name in (extra_names(self.site) or ()):
            return
        if root is None:
            self._check_unknown_root()
        elif self.site.owner and (not isinstance(self.site.owner, TaskSpec) or self.site.reads_other_flow):
            # A trigger renders before there is an execution, so it has only what the flow declares.
            is_own = name in ("vars", "inputs") and not self.site.reads_other_flow
            if is_own and self._check_keys(root) and name == "vars":
                self._check_rendering()
            elif name == "trigger" and not self.site.reads_other_flow and self.site.key in ("inputs", "labels"):
                self._check_keys(outputs_of(self.site.owner.kind))
        elif name == "trigger" and not self.outline.triggers:
            self._check_lacking_trigger(root)
        elif self._check_keys(root):
            if name == "outputs" and self.keys and (source := self.outline.by_id.get(str(self.keys[0]))):
                self._check_outputs(source)
            elif name == "vars":
                self._check_rendering()
            elif name == "item" or (name == "taskrun" and self.keys[:1] == ("value",)):
                self._check_loop_value()

    # Names

    def _check_unknown_root(self) -> None:
        name, extra = self.path.name, extra_names(self.site)
        if (extra is None or self.read.is_guarded) and not self.keys:
            return
        # Where there may be any name, only a slip such as `output.x.y` or `input.x` can be told.
        likely = nearest(name, (*ROOT_NAMES, *(extra or ())), 0.8 if extra is None or self.read.is_guarded else 0.72)
        if extra is None or self.read.is_guarded:
            meant = self.names.root(likely or "")
            if not (meant and self.keys[0] in meant.members):
                return
        from engine.expressions.hints import variable_hint

        for root in ("inputs", "vars", "outputs"):
            if not likely and self.names.follow(root, (name,)):
                likely = f"{root}.{name}"
        span = self._span(self.path.start, self.path.start + len(name))
        hint = f'did you mean "{likely}"?' if likely else variable_hint(name, ())
        hint = hint or "if this text is not meant for Pebble, wrap it in {% raw %}...{% endraw %}"
        fix = Fix(f'Write "{likely}"', (Edit(*span, likely),)) if likely else None
        self._report("unknown-name", f'there is no variable "{name}"', span, hint, fix)

    def _check_keys(self, symbol: Symbol) -> bool:
        """Whether the path leads somewhere, as far as can be told."""
        for index, key in enumerate(self.keys):
            if type(key) is str and key in symbol.members:
                if key in _FETCH_TYPES and _FETCH_TYPES.keys() <= symbol.members.keys():
                    self._check_fetch_type(index)
                symbol = symbol.members[key]
                if "-" in key and type(self.path.steps[index]) is tree.Key:
                    self._report_hyphen(index)
            elif symbol.each:
                if self._skips_iteration(index, symbol):
                    return False
                symbol = symbol.each
            elif symbol.is_text and type(key) is str and key not in _TEXT_PROPERTIES:
                self._report_unparsed(index)
                return True
            elif (
                not symbol.is_closed or type(key) is not str or _is_subtraction(key, symbol) or key in ("size", "empty")
            ):
                return True
            else:
                self._report_unknown_key(index, symbol)
                return False
        return True

    def _report_unknown_key(self, index: int, holder: Symbol) -> None:
        name, key = self.path.name, str(self.keys[index])
        likely = nearest(key, holder.members) if len(self.problems) * len(holder.members) < _MOST_COMPARED else None
        if not likely and (self.read.is_guarded or self._is_tested_around()):
            return
        if index == 0 and name in _UNKNOWN:
            code, message = _UNKNOWN[name][0], f'{_UNKNOWN[name][1]} "{key}"'
        elif name == "outputs":
            code, message = "unknown-output", f'task "{self.keys[0]}" has no output "{key}"'
            if any(type(each) is str for each in self.keys[1:index]):
                message = f'{self._before(index)} has no "{key}"'
        else:
            code = _UNKNOWN.get(name, ("unknown-name",))[0]
            message = f'{self._before(index)} has no "{key}"'
        span = self._key_span(index)
        hint, fix = _listed(holder.members), None
        if likely:
            hint, fix = f'did you mean "{likely}"?', Fix(f'Write "{likely}"', (self._renaming(index, likely),))
        elif deeper := next((each for each in ("vars", "values", "outputs", "row") if each in holder.members), None):
            hint = f"{hint}; did you mean {self._before(index)}.{deeper}.{key}?"
        self._report(code, message, span, hint, fix, "hint" if self.read.is_guarded and index else "warning")

    def _report_unparsed(self, index: int) -> None:
        text = self._before(index)
        start, end = self._span(self.path.start, self.path.start + len(text))
        fix = Fix("Parse it with fromJson()", (Edit(start, start, "fromJson("), Edit(end, end, ")")))
        message = f'{text} is text, so it has no "{self.keys[index]}"'
        self._report("unparsed-json", message, self._key_span(index), f"if it is JSON, write fromJson({text})", fix)

    def _report_hyphen(self, index: int) -> None:
        key = str(self.keys[index])
        edit = self._renaming(index, key)
        message = f'Kestra reads the hyphen in ".{key}" as a subtraction'
        hint = f"write {self._before(index)}{edit.text}"
        self._report("not-portable", message, self._key_span(index), hint, Fix(f"Write {edit.text}", (edit,), True))

    def _check_lacking_trigger(self, trigger: Symbol) -> None:
        if not (self.read.is_guarded or self._is_tested_around() or (self.keys and self.keys[0] in trigger.members)):
            hint = "add a trigger, or give a fallback, as in trigger.date ?? execution.startDate"
            self._report("no-trigger", "this flow has no trigger to read from", self._whole(), hint)

    # Outputs

    def _check_outputs(self, source: TaskSpec) -> None:
        same_iteration = len(self.keys) < 2 or "taskrun.value" in self.site.node.text[self.path.start : self.path.end]
        found = obstacle(self.outline, self.site, source, same_iteration=same_iteration)
        if self.read.is_guarded or (found and self._is_tested_around()):
            return
        if found:
            code, why, hint = _OBSTACLES[found]
            self._report(code, f'task "{source.id}" {why}', self._key_span(0), hint)
        elif "outputFiles" in self.keys[1:]:
            self._check_output_files(source, self.keys.index("outputFiles", 1))

    def _skips_iteration(self, index: int, level: Symbol) -> bool:
        """Report a key that is an output's name where a loop's value must stand."""
        key, source = self.keys[index], self.outline.by_id.get(str(self.keys[0]))
        if self.path.name not in ("outputs", "tasks") or type(key) is not str or source is None:
            return False
        loops = [spec.parent for spec in lineage(source) if spec.parent and iteration_of(spec) == "each"]
        if index > len(loops):
            return False
        while level.each:
            level = level.each
        loop = loops[index - 1]
        values = loop.node.entries.get("values") or loop.node.entries.get("value")
        is_output = key in (level.members or _COMMON_OUTPUTS)
        if not is_output or (values and any(key in each.text for each in scalars_in(values) if "{" not in each.text)):
            return False
        reader, before = self.site.owner, self._before(index)
        hint, fix = f"pick one, as in {before}['a value'].{key}, or take all with {before} | jq('.[].{key}')", None
        if isinstance(reader, TaskSpec) and loop in reader.ancestors():
            end, step = self._span(self.path.start, self.path.start + len(before))[1], f"[{loop_value(reader, loop)}]"
            hint, fix = f"write {before}{step}.{key}", Fix("Read the current iteration", (Edit(end, end, step),))
        message = f'task "{source.id}" runs in the loop "{loop.id}", so its outputs are listed by value'
        self._report("loop-output", message, self._key_span(index), hint, fix)
        return True

    def _check_fetch_type(self, index: int) -> None:
        """A query gives only one of `row`, `rows` and `uri`."""
        source = self.outline.by_id.get(str(self.keys[0])) if self.path.name == "outputs" else None
        if self.read.is_guarded or not (source and source.kind and "fetchType" in model_shape(source.kind).fields):
            return
        actual, needed = source.constant("fetch_type"), _FETCH_TYPES[str(self.keys[index])]
        if actual not in (None, needed) and source.node.entries.keys().isdisjoint(_OLD_FETCH_KEYS):
            message = f'task "{source.id}" gives no "{self.keys[index]}" with the fetchType {actual}'
            self._report("unknown-output", message, self._key_span(index), f'give it "fetchType: {needed}"')

    def _check_output_files(self, source: TaskSpec, index: int) -> None:
        if not source.kind or "outputFiles" not in model_shape(source.kind).fields:
            return
        if any("outputdir" in each.text.lower().replace("_", "") for each in scalars_in(source.node)):
            return
        declared, name = source.node.entries.get("outputFiles"), (*self.keys, None)[index + 1]
        if declared is None or (isinstance(declared, Scalar) and declared.is_null):
            hint = f'add "outputFiles: [{name}]" to it' if name else 'list the files to keep in its "outputFiles"'
            self._report("no-output-files", f'task "{source.id}" declares no outputFiles', self._key_span(index), hint)
        elif isinstance(declared, Sequence) and type(name) is str:
            from fnmatch import fnmatchcase

            patterns = [each.text for each in scalars_in(declared)]
            loose = [pattern.replace("**/", "*").removeprefix("./").removeprefix("/") for pattern in patterns]
            if not any("{" in each or ":" in each or fnmatchcase(name, f"*{each}*") for each in loose):
                message = f'"{name}" matches none of the outputFiles of task "{source.id}"'
                self._report("no-output-files", message, self._key_span(index + 1), f"it keeps {', '.join(patterns)}")

    # Variables and loops

    def _check_rendering(self) -> None:
        if self.read.is_rendered or not self.keys or self.site.is_variable:
            return
        variable = self.names.follow("vars", self.keys)
        if variable and variable.place and any(map(self._holds_expression, scalars_in(variable.place))):
            start, end = self._whole()
            written = self.site.node.text[self.path.start : self.path.end]
            message = f"{written} holds an expression, which stays text without render()"
            fix = Fix("Wrap it in render()", (Edit(start, start, "render("), Edit(end, end, ")")))
            self._report("missing-render", message, (start, end), f"write render({written})", fix)

    def _holds_expression(self, node: Scalar) -> bool:
        """Braces that are meant for another tool, such as Helm, name nothing of the flow's."""
        if not is_template(node.text):
            return False
        reading = reading_of(node.text, self.outline.document.compat)
        calls_function = any(type(call) is tree.Call for call in reading.calls)
        return calls_function or any(read.path.name in ROOT_NAMES for read in reading.reads)

    def _check_loop_value(self) -> None:
        reader = self.site.owner
        if self.read.is_guarded or not isinstance(reader, TaskSpec) or extra_names(self.site) is None:
            return
        around = lineage(reader)
        repeats = [iteration_of(spec) for spec in around]
        if any(layout_of(spec.parent) is None for spec in around) or getattr(reader.kind, "iterates", None) == "item":
            return
        if self.path.name == "item":
            if "item" not in repeats:
                hint = "the value of a ForEach is taskrun.value" if "each" in repeats else None
                self._report("loop-value", "there is no item here, outside any Loop", self._whole(), hint)
        elif iteration_of(value_holder(reader)) != "each":
            loops = [spec.parent for spec in around if spec.parent and iteration_of(spec) == "each"]
            meant = loop_value(reader, loops[-1]) if loops else "item.value" if "item" in repeats else None
            span = self._span(self.path.start, self.path.steps[0].end)
            fix = Fix(f'Write "{meant}"', (Edit(*span, meant),)) if meant else None
            message = "only a task directly under a ForEach has taskrun.value"
            self._report("loop-value", message, span, meant and f"write {meant}", fix)

    # Places and reports

    def _renaming(self, index: int, key: str) -> Edit:
        return key_edit(self.outline.text, self.site.node, self.path.steps[index], key)

    def _is_tested_around(self) -> bool:
        """Whether a condition of this task or of one around it asks if something is there."""
        owner = self.site.owner
        specs = lineage(owner) if isinstance(owner, TaskSpec) else []
        tests = (spec.node.text(key) or "" for spec in specs for key in ("condition", "runIf", "when"))
        subject = str(self.keys[0]) if self.keys and self.path.name != "trigger" else self.path.name
        return any(subject in test and ("defined" in test or "??" in test) for test in tests)

    def _before(self, index: int) -> str:
        """The path as it is written, up to a step."""
        return self.site.node.text[self.path.start : self.path.steps[index].start].rstrip()[:-1].rstrip()

    def _key_span(self, index: int) -> tuple[int, int]:
        return key_span(self.outline.text, self.site.node, self.path.steps[index])

    def _whole(self) -> tuple[int, int]:
        return self._span(self.path.start, self.path.end)

    def _span(self, start: int, end: int) -> tuple[int, int]:
        return span_in(self.outline.text, self.site.node, start, end)

    def _report(
        self,
        code: str,
        message: str,
        span: tuple[int, int],
        hint: str | None,
        fix: Fix | None = None,
        severity: Severity = "warning",
    ) -> None:
        self.problems.append(Problem(severity, code, message, *span, hint, fix))


def _is_subtraction(key: str, holder: Symbol) -> bool:
    """Whether `a-b` is the member `a` less a number or a variable."""
    left, _, right = key.rpartition("-")
    return (left in holder.members or (bool(left) and _is_subtraction(left, holder))) and (
        right.isdecimal() or right in ROOT_NAMES
    )


def _listed(names: Collection[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f"there {'is' if len(names) == 1 else 'are'} {', '.join(islice(names, _MOST_LISTED)) or 'none'}{more}"
