"""Indentation made of tabs or no-break spaces, and indentation that was lost altogether."""

from itertools import pairwise

from engine.analysis.checks.lines import Line, fault_lines
from engine.analysis.fixing import apply_edits
from engine.analysis.structure import bare, field_of, inner_shape, models_of
from engine.model.document import Document
from engine.model.flow import Flow
from engine.model.models import TaggedShape, model_shape
from engine.model.nodes import Mapping, Scalar, Sequence
from engine.model.problems import Edit, Fix, Problem, Source
from engine.model.shapes import Shape
from engine.model.specs import PluginShape, SpecShape

_NO_MAP, _NO_LIST = Mapping({}, {}, 0, 0), Sequence([], 0, 0)
_MOST_REPORTED = 50
_ONLY_OF_FLOWS = ("triggers", "pluginDefaults", "taskDefaults", "afterExecution", "errors", "finally")


def unusual_spaces(lines: list[Line], document: Document) -> list[Problem]:
    """The lines that are indented with anything but spaces. One fix mends them all, with the tab width that fits."""
    faulty, block_indent = [], None
    for line in lines:
        if not line.text.strip():
            faulty += [line] * bool(line.indent.strip(" "))
            continue
        # Past the indentation of a block, a tab is part of its text.
        if line.block and block_indent and line.indent.startswith(block_indent) and not block_indent.strip(" "):
            continue
        block_indent = (block_indent or line.indent) if line.block else None
        if line.indent.strip(" "):
            faulty.append(line)
    # A parser takes a tab in some places, and a no-break space for a part of the key.
    if not faulty or (document.root and all(line.indent.isascii() for line in faulty)):
        return []
    if not document.root and document.errors[0].end < faulty[0].start:
        return []  # no width can be told to fit until that earlier fault is mended
    text = document.source.text

    def edits(width: int) -> tuple[Edit, ...]:
        return tuple(
            Edit(line.start, line.start + len(line.indent), " " * len(line.indent.expandtabs(width))) for line in faulty
        )

    def faults(width: int) -> int:
        mended = apply_edits(text, edits(width))
        return len(lines) * 2 - where[0] if (where := fault_lines(mended)) else len(Document(Source(mended)).errors)

    fix = Fix("Indent with spaces", edits(min((2, 4, 8, 6), key=faults)), safe=True)
    problems = []
    for line in sorted(faulty, key=lambda line: not line.text.strip())[:_MOST_REPORTED]:
        code, noun = ("tab", "a tab") if "\t" in line.indent else ("unusual-space", "a no-break or other special space")
        message = f"this line is indented with {noun}, and YAML takes only plain spaces"
        hint = "indent with spaces, or run: flowdeck validate --fix"
        problems.append(Problem("error", code, message, line.start, line.start + len(line.indent), hint, fix))
    return problems


def lost_indentation(lines: list[Line]) -> list[Problem]:
    """For a flow whose lines all start at the margin. The fix is safe where the types leave only one way to nest."""
    filled = [line for line in lines if not line.is_blank]
    slipped = (line for item, line in pairwise(filled) if item.dashes and item.key and line.key and not line.dashes)
    if any(line.indent for line in filled) or (first := next(slipped, None)) is None:
        return []
    rebuilder = _Rebuilder()
    edits = tuple(Edit(line.start, line.start, " " * column) for line in lines if (column := rebuilder.place(line)))
    mended = apply_edits("\n".join(line.text for line in lines), edits)
    is_sure = rebuilder.is_sure and not fault_lines(mended) and not Document(Source(mended)).errors
    message = "the indentation seems to be lost: every line starts at the margin"
    hint = (
        "run: flowdeck validate --fix"
        if is_sure
        else "copy the flow again, or take the editor's fix and check its nesting"
    )
    fix = Fix("Restore the indentation", edits, is_sure) if edits else None
    return [Problem("error", "lost-indentation", message, first.start, first.end, hint, fix)]


class _Level:
    """A map or a list that is still open. Of a list, `keys` has only the key that its first item starts with."""

    def __init__(self, column: int, shape: Shape | None, is_list: bool) -> None:
        self.column, self.is_list = column, is_list
        self.shape = bare(shape, _NO_LIST if is_list else _NO_MAP)
        self.models = [] if is_list else models_of(shape, _NO_MAP)
        self.keys: set[str | None] = set()

    def expects(self, key: str) -> bool:
        is_tag = key == "type" and isinstance(self.shape, TaggedShape | PluginShape)
        return not self.is_list and key not in self.keys and (is_tag or field_of(self.models, key) is not None)

    def allows(self, key: str) -> bool:
        """Whether it is a free map, or one whose type is unknown."""
        return not self.is_list and key not in self.keys and len(self.models) <= isinstance(self.shape, SpecShape)

    def take(self, key: str, value: str) -> Shape | None:
        self.keys.add(key)
        if key == "type":
            name = Scalar(value.partition(" #")[0].strip("\"' "), "", 0, 0)
            self.models = models_of(self.shape, Mapping({"type": name}, {}, 0, 0))
        field = field_of(self.models, key)
        return field.shape if field else inner_shape(self.shape, _NO_MAP)


class _Rebuilder:
    """Gives each line to the innermost open map or list that has a place for it."""

    def __init__(self) -> None:
        self.is_sure = True
        self._levels = [_Level(0, model_shape(Flow, False), is_list=False)]
        self._opened: tuple[Shape | None] | None = None  # the shape under a key that has no value yet
        self._in_block = False

    def place(self, line: Line) -> int:
        """The column that the line starts at."""
        levels = self._levels
        if not line.text.strip():
            return 0
        if self._in_block and not self._ends_block(line):
            self.is_sure &= any(level.keys and "description" in level.keys for level in levels[:1]) and len(levels) == 1
            return levels[-1].column + 2
        self._in_block = line.opens_block
        if line.is_blank or line.text.strip() == "---":
            return 0
        if self._opened:
            levels.append(_Level(levels[-1].column + 2, self._opened[0], bool(line.dashes)))
        elif line.dashes or line.key:
            del levels[levels.index(self._list_for(line) if line.dashes else self._map_for(line)) + 1 :]
        else:
            self.is_sure = False
            return levels[-1].column + 2
        self._opened, column = None, levels[-1].column
        if line.dashes:
            levels[-1].keys = levels[-1].keys or {line.key}
            if line.key:
                levels.append(_Level(column + len(line.dashes), inner_shape(levels[-1].shape, _NO_LIST), is_list=False))
        if line.key:
            shape = levels[-1].take(line.key, line.value)
            self._opened = None if line.value.partition("#")[0].strip() else (shape,)
        return column

    def _ends_block(self, line: Line) -> bool:
        if line.dashes:
            return any(level.is_list and line.key in level.keys for level in self._levels)
        return line.key is not None and any(level.expects(line.key) for level in self._levels)

    def _list_for(self, line: Line) -> _Level:
        lists = [level for level in self._levels if level.is_list]
        alike = [level for level in lists if line.key in level.keys]
        self.is_sure &= len(alike) == 1
        return (alike or lists or self._levels)[-1]

    def _map_for(self, line: Line) -> _Level:
        key, flow = line.key or "", self._levels[0]
        expecting = [level for level in self._levels if level.expects(key)]
        free = [level for level in self._levels if level.allows(key)]
        if free and line.value and expecting == [flow]:
            expecting = []  # a section of the flow has its value on the lines below
        inner = [level for level in free if expecting and level.column > expecting[-1].column]
        # A free map inside a task could hold "labels" or "inputs" as well as the flow could.
        is_section = expecting == [flow] and (key in _ONLY_OF_FLOWS or all(level.column == 2 for level in inner))
        self.is_sure &= (len(expecting or free) == 1 and (is_section or not inner)) or key == "description"
        return (expecting or free or [level for level in self._levels if not level.is_list])[-1]
