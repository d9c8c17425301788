"""What a template reads and calls, taken from its tree."""

from functools import lru_cache

from msgspec import Struct

from engine.expressions import ExpressionError, parse, tree


class Read(Struct, gc=False):
    """A path that starts at one of the flow's names. `keys` has None for a step that only a run can tell.

    It `is_guarded` if its absence is provided for, and `is_rendered` inside `render()`.
    """

    path: tree.Path
    keys: tuple[object, ...]
    is_guarded: bool = False
    is_rendered: bool = False


class Reading(Struct, gc=False):
    """Either `template` or `error` is set."""

    template: tree.Template | None
    error: ExpressionError | None
    reads: list[Read]
    calls: list[tree.Invocation]


@lru_cache(maxsize=4096)
def reading_of(text: str, compat: str) -> Reading:
    try:
        template = parse(text, compat)
    except ExpressionError as error:
        return Reading(None, error.with_traceback(None), [], [])
    reading = Reading(template, None, [], [])
    for node in template.body:
        if type(node) is tree.Text:
            continue
        if not (type(node) is tree.Print and type(path := node.value) is tree.Path):
            return _read_all(template)
        keys = tuple([tree.constant_key(step) for step in path.steps])
        if None in keys:
            return _read_all(template)
        reading.reads.append(Read(path, keys))
    return reading


def _read_all(template: tree.Template) -> Reading:
    reads: list[Read] = []
    calls: list[tree.Invocation] = []
    local = {"_context"}
    tested: set[tuple[object, ...]] = set()
    pending: list[tuple[tree.Node, bool, bool]] = [(template, False, False)]
    while pending:
        node, is_guarded, is_rendered = pending.pop()
        guards: tree.Node | None = None
        if isinstance(node, tree.Path):
            reads.append(Read(node, tuple(map(tree.constant_key, node.steps)), is_guarded, is_rendered))
        elif isinstance(node, tree.Invocation):
            calls.append(node)
            is_rendered |= type(node) is tree.Call and node.name in ("render", "renderOnce")
            if isinstance(node, tree.Filter | tree.Test) and node.name in ("default", "defined"):
                guards = node.target
                if isinstance(guards, tree.Path) and node.name == "defined":
                    tested.add((guards.name, *map(tree.constant_key, guards.steps[:1])))
        elif isinstance(node, tree.Binary) and node.operator in ("??", "???"):
            guards = node.left
        elif isinstance(node, tree.For):
            local |= {node.name, "loop"}
        elif isinstance(node, tree.Set):
            local.add(node.name)
        elif isinstance(node, tree.Macro):
            local.update(str(parameter.name) for parameter in node.parameters)
        pending += [(child, is_guarded or child is guards, is_rendered) for child in reversed(tree.children(node))]
    for read in reads:
        read.is_guarded |= (read.path.name,) in tested or (read.path.name, *read.keys[:1]) in tested
    return Reading(template, None, [read for read in reads if read.path.name not in local], calls)
