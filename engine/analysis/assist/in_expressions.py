"""Completion inside `{{ }}` and `{% %}`, from the text before the cursor, which need not parse."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from engine.analysis.assist.choices import Completion, CompletionKind, ranked
from engine.analysis.assist.cursor import Cursor
from engine.analysis.names import ROOT_NAMES, Names, Symbol, extra_names
from engine.analysis.order import obstacle
from engine.analysis.outline import Outline, iteration_of, lineage
from engine.analysis.spans import quoted_key
from engine.expressions.catalogue import Builtin, Kind, builtins
from engine.expressions.parser import TAGS
from engine.model.document import Document
from engine.model.nodes import scalars_in
from engine.model.specs import TaskSpec

if TYPE_CHECKING:
    from engine.workspace import Workspace

_LOOK_BACK = 2000
_STRINGS = re.compile(r"""'[^']*'|"[^"]*\"""")
_STEP = r"""\.([\w-]+)|\[\s*(?:['"]([^'"\]]*)['"]|(?:[^\[\]]|\[[^\[\]]*\])*)\s*\]"""
_PATH = re.compile(
    rf"""(?<![\w.\])-])(?P<root>\w+)(?P<steps>(?>{_STEP})*)(?P<opener>\.|\[\s*['"]?)(?P<typed>[\w.-]*?)\Z"""
)
_STORED_NAME = re.compile(r"""\b(kv|secret)\(\s*(?:key\s*=\s*)?(?:\\?(['"])([\w.-]*))?\Z""")
_PRINTED_OUTPUTS = re.compile(r"""(?:Kestra\.outputs\(|::{\s*\\?"outputs\\?"\s*:)\s*{((?>(?:{{.*?}}|{\w*}|[^{}])*))""")
_LOCAL = re.compile(r"{%-?\s*(?:for|set)\s+(\w+)")
_TAG_NAMES = (*TAGS, "raw", "else", "elseif", "endif", "endfor", "endraw", "endmacro", "endblock", "endfilter")
_LOOP = {"index": "From 0.", "revindex": "From the end.", "first": "", "last": "", "length": "The number of items."}
_CONSTANT_ARGUMENTS = {"unit": ("DAYS", "HOURS", "MINUTES", "SECONDS", "WEEKS", "MONTHS", "YEARS")}


def open_expression(text: str, offset: int) -> int | None:
    """Where the `{{` or `{%` that is still open at the offset starts."""
    floor = max(offset - _LOOK_BACK, 0)
    opened = max(text.rfind("{{", floor, offset), text.rfind("{%", floor, offset))
    return None if opened < 0 or re.search(r"}}|%}", text[opened:offset]) else opened


def complete_expression(
    cursor: Cursor, text: str, opened: int, offset: int, workspace: "Workspace | None"
) -> list[Completion]:
    local = _LOCAL.findall(text, min(cursor.node.start, opened), offset)
    style = cursor.node.style or next((mark for mark in "'" if text[:opened].rstrip().endswith(f": {mark}")), "")
    return ExpressionCompleter(Names(cursor.outline), cursor, workspace, style, local).at(text, opened, offset)


class ExpressionCompleter:
    """Without a cursor, every task is on offer, as in a console."""

    def __init__(
        self,
        names: Names,
        cursor: Cursor | None,
        workspace: "Workspace | None",
        style: str = "",
        local: list[str] | None = None,
        values: Mapping[str, Any] | None = None,
    ) -> None:
        self._names, self._cursor, self._workspace = names, cursor, workspace
        self._style, self._local, self._values = style, local or [], values
        self._start = self._end = 0

    def at(self, text: str, opened: int, offset: int) -> list[Completion]:
        before = text[opened:offset]
        self._end = offset + len(re.match(r"\w*", text[offset:])[0])  # type: ignore[index]
        if stored := _STORED_NAME.search(before):
            self._start = offset - len(stored[3] or "")
            quote = "" if stored[2] else '"' if self._style == "'" else "'"
            closing = quote or ("" if text[self._end : self._end + 1] in ("'", '"', "\\") else stored[2])
            names = self._stored_names(stored[1]).items()
            return ranked(
                stored[3] or "", (self._offer(name, "key", quote + name + closing, doc) for name, doc in names)
            )
        outside_strings = _STRINGS.sub("_", before.replace('\\"', '"'))
        path = _PATH.search(before)
        if path and not re.search(r"['\"]", _STRINGS.sub("_", before[: path.start()].replace('\\"', '"'))):
            self._start = offset - len(path["typed"])
            return ranked(path["typed"], self._members(path, text))
        typed = re.search(r"\w*\Z", before)[0]  # type: ignore[index]
        self._start = offset - len(typed)
        lead = outside_strings[: len(outside_strings) - len(typed)].rstrip()
        if re.search(r"['\"]", outside_strings):
            return ranked(typed, self._constants(lead))
        return ranked(typed, self._words(lead, has_call=text.startswith("(", self._end)))

    def _words(self, lead: str, has_call: bool) -> Iterator[Completion]:
        if lead in ("{%", "{%-"):
            yield from (self._offer(name, "keyword", name, "tag") for name in _TAG_NAMES)
        elif lead.endswith("|"):
            yield from self._builtins("filter", has_call)
        elif re.search(r"\bis(\s+not)?\Z", lead):
            yield from self._builtins("test", has_call)
        elif lead.endswith("."):
            return
        elif re.search(r"[\w)\]]\Z", lead) and not re.search(r"\b(and|or|not|in|if|elseif|contains|isIn)\Z", lead):
            yield from (self._offer(word, "keyword", word + " ") for word in ("and", "or", "is", "contains", "isIn"))
        else:
            if lead.endswith((",", "(")) and (call := _open_call(lead)):
                for parameter in call[0].parameters[call[1] :] if call[1] else ():
                    yield self._offer(f"{parameter.name}=", "property", f"{parameter.name}=", parameter.expects)
            yield from (self._offer(name, "variable", name, doc) for name, doc in self._roots().items())
            yield from self._builtins("function", has_call)

    def _constants(self, lead: str) -> Iterator[Completion]:
        if (call := _open_call(lead)) and call[1] < len(call[0].parameters):
            for value in _CONSTANT_ARGUMENTS.get(call[0].parameters[call[1]].name, ()):
                yield self._offer(value, "value", value)

    def _builtins(self, kind: Kind, has_call: bool) -> Iterator[Completion]:
        compat = self._names.outline.document.compat
        for builtin in sorted(builtins(kind).values(), key=lambda each: (compat not in each.generations, each.name)):
            needs_arguments = builtin.variadic or any(parameter.required for parameter in builtin.parameters)
            text = builtin.name + ("()" if (needs_arguments or kind == "function") and not has_call else "")
            cursor = len(text) - (needs_arguments and not has_call)
            shown: CompletionKind = "function" if kind == "function" else "filter"
            yield Completion(builtin.name, shown, self._start, self._end, text, cursor, builtin.usage, builtin.doc)

    def _roots(self) -> dict[str, str]:
        owner = self._cursor.owner if self._cursor else None
        repeats = [iteration_of(spec) for spec in lineage(owner)] if isinstance(owner, TaskSpec) else []
        absent = {"schedule", "workerTaskrun"}
        if self._cursor:
            absent |= {"item"} if "item" not in repeats else set()
            absent |= {"parent", "parents"} if len(repeats) < 2 else set()
        roots = dict.fromkeys(self._local, "Set in this template.")
        roots |= {name: root.doc for name in ROOT_NAMES if name not in absent and (root := self._names.root(name))}
        extra = extra_names(self._cursor.site) if self._cursor else None
        return roots | dict.fromkeys(extra or (), "Given by this task.")

    def _members(self, path: re.Match[str], text: str) -> Iterator[Completion]:
        keys = tuple(step[1] or step[2] for step in re.finditer(_STEP, path["steps"]))
        symbol = self._names.follow(path["root"], keys) or Symbol()
        members = {
            name: member.doc for name, member in symbol.members.items() if self._is_ready(path["root"], keys, name)
        }
        members = self._known_members(path["root"], keys) | members
        opener = path["opener"]
        if symbol.each and path["root"] in ("outputs", "tasks") and opener in (".", "["):
            # The outputs of a task in a loop are listed by value.
            for name, member in symbol.each.members.items():
                written = f"[taskrun.value].{name}"
                yield Completion(
                    name, "variable", self._start - 1, self._end, written, len(written), written, member.doc
                )
        for name, doc in members.items():
            if opener == "." and name.isidentifier():
                yield self._offer(name, "variable", name, doc)
            else:
                written = quoted_key(self._style, name)
                closing = re.match(r"""['"]?\]?""", text[self._end :])[0] if opener != "." else ""  # type: ignore[index]
                end = self._end + len(closing) * closing.endswith("]")
                yield Completion(name, "variable", self._start - len(opener), end, written, len(written), doc)

    def _is_ready(self, root: str, keys: tuple[str | None, ...], name: str) -> bool:
        source = self._names.outline.by_id.get(name) if root in ("outputs", "tasks") and not keys else None
        return not (source and self._cursor and obstacle(self._names.outline, self._cursor.site, source))

    def _known_members(self, root: str, keys: tuple[str | None, ...]) -> dict[str, str]:
        """Those that the types don't declare: from an execution's values, the settings, or a task's properties."""
        if self._values is not None:
            value: Any = self._values
            for key in (root, *keys):
                value = value.get(key) if isinstance(value, Mapping) else None
            return dict.fromkeys(map(str, value), "") if isinstance(value, Mapping) else {}
        if root == "outputs" and keys[1:] and (source := self._names.outline.by_id.get(keys[0] or "")):
            if keys[-1] == "outputs" and self._workspace:
                from engine.analysis.checks.surroundings import saved_flows, subflow_outputs

                return subflow_outputs(self._names.outline, source, self._workspace, saved_flows(self._workspace)) or {}
            if keys[-1] == "vars":
                return dict.fromkeys(_printed_outputs(source), "Printed by its script.")
            declared = source.node.entries.get("outputFiles") if keys[-1] == "outputFiles" else None
            names = (each.text for each in scalars_in(declared)) if declared else ()
            return {name: "" for name in names if re.fullmatch(r"[\w./-]+", name)}
        if root == "loop" and not keys:
            return _LOOP
        if self._workspace and not keys and root == "globals":
            return dict.fromkeys(self._workspace.settings.globals, "")
        if self._workspace and not keys and root == "envs":
            return {name[4:].lower(): "" for name in self._workspace.environment if name.startswith("ENV_")}
        return {}

    def _stored_names(self, function: str) -> dict[str, str]:
        from engine.analysis.checks.surroundings import kv_keys, secret_names
        from engine.workspace.key_uses import uses_in

        document = self._names.outline.document
        names = {use.name: "set by this flow" for use in uses_in(document) if use.sets and function == "kv"}
        if self._workspace and function == "kv":
            names |= kv_keys(self._workspace, document.flow.namespace, inherits=True)
        elif self._workspace:
            names |= dict.fromkeys(secret_names(self._workspace), "secret")
        return names

    def _offer(self, label: str, kind: CompletionKind, text: str, detail: str = "") -> Completion:
        return Completion(label, kind, self._start, self._end, text, len(text), detail.partition("\n")[0])


def _printed_outputs(task: TaskSpec) -> list[str]:
    """The keys that stand in the task's own text, in `Kestra.outputs({...})` or in a `::{"outputs": {...}}::` line."""
    printed = (found[1] for each in scalars_in(task.node) for found in _PRINTED_OUTPUTS.finditer(each.text))
    return [key for text in printed for key in re.findall(r"""(?:^|,)\s*\\?["']?(\w+)\\?["']?\s*:""", text)]


def _open_call(lead: str) -> tuple[Builtin, int] | None:
    """The filter or function whose parentheses are open, and how many arguments it has been given."""
    while (shorter := re.sub(r"\([^()]*\)|\[[^\[\]]*\]|{[^{}]*}", "", lead)) != lead:
        lead = shorter
    call = re.search(r"(\|\s*)?(\w+)\(([^(]*)\Z", lead)
    builtin = builtins("filter" if call[1] else "function").get(call[2]) if call else None
    return (builtin, call[3].count(",")) if call and builtin else None


def complete_in_console(
    document: Document,
    line: str,
    offset: int,
    workspace: "Workspace | None" = None,
    values: Mapping[str, Any] | None = None,
) -> list[Completion]:
    """For one expression, with or without its braces. `values` are an execution's variables, whose keys are offered."""
    opened = open_expression(line, offset) if "{{" in line or "{%" in line else 0
    completer = ExpressionCompleter(Names(Outline(document)), None, workspace, values=values)
    return [] if opened is None else completer.at(line, opened, offset)
