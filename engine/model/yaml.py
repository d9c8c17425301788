"""YAML text to nodes, within limits on size, nesting and aliases."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
from ruamel.yaml.error import YAMLError

from engine import limits
from engine.errors import FlowdeckError
from engine.model.nodes import Mapping, Node, Scalar, Sequence, data_of
from engine.model.problems import Problem, Source

_STRING_TAG = "tag:yaml.org,2002:str"
# What pasting from a page or a chat leaves on the line of a syntax error, or on the one before.
_PASTED = (
    (r"(?m)^ *\t", "indent with spaces, not tabs"),
    (r"(?m)^`\Z", "remove the ``` lines around the text"),
    ("(?m)(^ *|[:-])\u00a0", "a no-break space stands here or on the line above; type an ordinary space instead"),
)

# The faults of a half-typed text, on which the two parsers agree.
_SURE_FAULTS = (
    "found unexpected end of stream",
    "could not find expected ':'",
    "mapping values are not allowed in this context",
    "did not find expected key",
    "did not find expected '-' indicator",
)


class YamlError(FlowdeckError):
    """The text cannot be read as one YAML document."""

    def __init__(self, code: str, message: str, start: int, end: int, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.problem = Problem("error", code, message, start, end, hint)


def parse_yaml(text: str, report: Callable[[Problem], None]) -> Node | None:
    """The document's root, or None if it is empty. Faults that leave a usable tree go to `report`."""
    if len(text) > limits.FLOW_BYTES:
        raise YamlError("too-large", f"the text is larger than {limits.FLOW_BYTES // limits.MIB} MiB", 0, 0)
    composer = _Composer()
    try:
        root = composer.compose(iter(CParser(text).get_event, None))
    except (YAMLError, UnicodeError) as refusal:
        if getattr(refusal, "problem", None) in _SURE_FAULTS:
            raise _syntax_error(refusal, text) from None
        # The C parser is eight times as fast, but rejects some sound documents, such as {uri: http://x/y}.
        composer = _Composer(_with_whole_characters)
        try:
            root = composer.compose(YAML(typ="safe", pure=True).parse(text))
        except YAMLError as error:
            raise _syntax_error(error, text) from None
        except (ValueError, OverflowError, AssertionError) as error:  # its answers to "\UFFFFFFFF" and to %YAML 1.9
            raise YamlError("yaml-syntax", f"the text is not valid YAML: {error}", 0, 0) from None
    for problem in composer.problems:
        report(problem)
    return root


def load_yaml(text: str) -> Any:
    """The data in a YAML text."""
    problems: list[Problem] = []
    try:
        root = parse_yaml(text, problems.append)
    except YamlError as error:
        problems.append(error.problem)
    if problems:
        raise FlowdeckError(f"line {Source(text).position(problems[0].start)[0]}: {problems[0].message}")
    return None if root is None else data_of(root)


def _with_whole_characters(text: str) -> str:
    """JSON writers escape an emoji as two halves, which the C parser refuses and the other leaves apart."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _syntax_error(error: Any, text: str) -> YamlError:
    if mark := getattr(error, "problem_mark", None) or getattr(error, "context_mark", None):
        message = ", ".join(part for part in (error.context, error.problem) if part)
        nearby = "\n".join(text[: mark.index + 1].split("\n")[-2:])
        hint = next((hint for pattern, hint in _PASTED if re.search(pattern, nearby)), None)
        return YamlError("yaml-syntax", message, mark.index, mark.index + 1, hint)
    start = getattr(error, "position", 0)
    return YamlError("yaml-syntax", "the text holds a control character", start, start + 1, "delete it")


class _Composer:
    """Builds the tree without recursion, so that deep nesting is refused and cannot overflow the stack."""

    def __init__(self, text_of: Callable[[str], str] = str) -> None:
        self._text_of = text_of
        self.problems: list[Problem] = []
        self._anchors: dict[str, tuple[Node, int, int]] = {}  # a node, its expanded size and its height

    def compose(self, stream: Iterable[Any]) -> Node | None:
        items: list[Node] = []
        opened: list[tuple[Any, list[Node], int, int]] = []
        count = deepest = 0
        for event in stream:
            kind = type(event)
            if kind is events.ScalarEvent:
                style = event.style or ('"' if event.ctag is not None and event.tag == _STRING_TAG else "")
                node: Node = Scalar(self._text_of(event.value), style, event.start_mark.index, event.end_mark.index)
                if event.anchor:
                    self._anchors[event.anchor] = node, 1, 0
                items.append(node)
                count += 1
            elif kind is events.MappingStartEvent or kind is events.SequenceStartEvent:
                opened.append((event, items, count, deepest))
                items, count, deepest = [], count + 1, len(opened)
                _check_limits(event, count, deepest)
            elif kind is events.MappingEndEvent or kind is events.SequenceEndEvent:
                first, siblings, count_before, deepest_before = opened.pop()
                start = first.start_mark.index
                # A block's end mark lies at the next token, past any blank lines and comments.
                end = event.end_mark.index if first.flow_style or not items else max(items[-1].end, items[0].end)
                is_map = kind is events.MappingEndEvent
                node = self._mapping(items, start, end) if is_map else Sequence(items, start, end)
                if first.anchor:
                    self._anchors[first.anchor] = node, count - count_before, deepest - len(opened)
                _check_limits(first, count, deepest)
                items, deepest = siblings, max(deepest, deepest_before)
                items.append(node)
            elif kind is events.AliasEvent:
                node, size, height = self._anchored(event)
                items.append(node)
                count, deepest = count + size, max(deepest, len(opened) + height)
                _check_limits(event, count, deepest)
        return self._only_document(items)

    def _anchored(self, alias: Any) -> tuple[Node, int, int]:
        if alias.anchor not in self._anchors:
            hint = "define it earlier, or quote a value that starts with *"
            message = f'no anchor "&{alias.anchor}" stands before this alias'
            raise YamlError("yaml-syntax", message, alias.start_mark.index, alias.end_mark.index, hint)
        return self._anchors[alias.anchor]

    def _only_document(self, roots: list[Node]) -> Node | None:
        documents = [root for root in roots if not (isinstance(root, Scalar) and root.is_null)]
        if len(documents) > 1:
            hint = "keep one flow in each file"
            raise YamlError("yaml-syntax", "a second document starts here", documents[1].start, documents[1].end, hint)
        return documents[0] if documents else None

    def _mapping(self, items: list[Node], start: int, end: int) -> Mapping:
        mapping = Mapping({}, {}, start, end)
        entries, keys = mapping.entries, mapping.keys
        pairs = iter(items)
        for key, value in zip(pairs, pairs, strict=True):
            if type(key) is not Scalar:
                message = "YAML reads these braces as a map, not as an expression"
                raise YamlError("unquoted-expression", message, start, end, 'put the value in quotes: "{{ ... }}"')
            if key.text in entries:
                message = f'the key "{key.text}" appears twice in this map'
                self.problems.append(Problem("error", "duplicate-key", message, key.start, key.end, "remove one"))
            entries[key.text], keys[key.text] = value, key
        if "<<" in keys and not keys["<<"].style:
            _merge_anchors(mapping)
        return mapping


def _merge_anchors(mapping: Mapping) -> None:
    merged = mapping.entries["<<"]
    sources = merged.items if isinstance(merged, Sequence) else [merged]
    maps = [source for source in sources if isinstance(source, Mapping)]
    if len(maps) == len(sources):
        del mapping.entries["<<"], mapping.keys["<<"]
        for source in maps:
            for key, value in source.entries.items():
                mapping.entries.setdefault(key, value)
                mapping.keys.setdefault(key, source.keys[key])


def _check_limits(event: Any, count: int, depth: int) -> None:
    if depth > limits.YAML_DEPTH:
        message = f"the document is nested more than {limits.YAML_DEPTH} levels deep"
    elif count > limits.YAML_NODES:
        message = f"the document has more than {limits.YAML_NODES:,} values, with its aliases expanded"
    else:
        return
    raise YamlError("too-large", message, event.start_mark.index, event.end_mark.index, "split it into subflows")
