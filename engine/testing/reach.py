"""Whether a script may run again in a recorded test: only if all that it does is known to stay in its folder.

This keeps a test from repeating a deployment by accident. It is no sandbox against a script that hides what it does.
"""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence

from engine.expressions import is_template
from engine.masking import MASK
from engine.model.nodes import scalars_in
from engine.model.specs import TaskSpec

_SHELL, _PYTHON = "engine.plugins.scripts.shell", "engine.plugins.scripts.python"
_CODE = ("script", "commands", "beforeCommands")
_SHARES_FILES = ("namespaceFiles", "volumes")
_PLACE_OUTSIDE = re.compile(
    r"""(?<!kestra)://|\.\./|\$\{?HOME|(?:^|[\s"'=<>(])(?:~/|/(?!dev/(?:null|std)|bin/|usr/)[A-Za-z_.])""",
    re.MULTILINE,
)

_COMMANDS = """
    : [ [[ awk base64 basename bc break cat continue cp cut date diff echo exit export expr false grep gzip head jq ls
    md5sum mkdir paste printf pwd read sed seq set sha256sum sleep sort tail tee test touch tr true uniq wc
    done fi for }
""".split()  # noqa: SIM905
_LEADS_A_COMMAND = frozenset(["do", "elif", "else", "if", "then", "until", "while", "!", "{"])
_WRITES_WHERE_A_VARIABLE_SAYS = re.compile(r">\s*\"?\$|\b(?:cp|gzip|mkdir|tee|touch|sed -i)\b[^\n;|&]*\$")
_AWK_RUNS = re.compile(r"\bsystem *\(|\bgetline\b|\bprintf?\b[^\n']*\| *\"")
_NO_COMMAND = re.compile(
    r"""(?<!\S)\#[^\n]*                                    # a comment
    | <<-?\s*['"]?(\w+)['"]?\n(?:(?!\$\(|`).)*?\n\s*\1$    # a here-document that runs nothing
    | \\. | '[^']*' | "(?:\\.|[^"\\])*"                    # quoted text
    | [<>]&\d""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)

_MODULES = """
    base64 bisect calendar collections copy csv dataclasses datetime decimal enum fractions functools gzip hashlib heapq
    io itertools json math operator pprint random re statistics string sys textwrap time typing uuid zoneinfo
    kestra numpy pandas polars yaml
""".split()  # noqa: SIM905
_READ_FROM_OS = ("environ", "getenv", "path")


def why_it_may_reach_out(spec: TaskSpec, renderings: Sequence[Mapping[str, str]]) -> str | None:
    """None for a script task that is safe to repeat. `renderings` has each run's rendered templates."""
    assert spec.kind is not None
    if spec.kind.__module__ not in (_SHELL, _PYTHON):
        return "only shell and Python scripts are checked"
    if not renderings:
        return "it did not run"
    if shared := next((name for name in _SHARES_FILES if _has_key(spec, name)), None):
        return f"it has {shared}"
    return next((why for rendered in renderings for why in _reasons(spec, rendered)), None)


def _has_key(spec: TaskSpec, name: str) -> bool:
    runner = getattr(spec.node.entries.get("taskRunner"), "entries", {})
    return name in spec.node.entries or name in runner


def _reasons(spec: TaskSpec, rendered: Mapping[str, str]) -> Iterator[str]:
    def texts(*keys: str) -> Iterator[str]:
        for scalar in (each for key in keys if key in spec.node.entries for each in scalars_in(spec.node.entries[key])):
            yield rendered.get(scalar.text, scalar.text)

    if any(MASK in text for text in rendered.values()):
        yield "it uses a secret"
    if any(_PLACE_OUTSIDE.search(text) for text in texts(*_CODE, "env")):
        yield "it names a URL, or a path outside its folder"
    if any(is_template(text) and text not in rendered.values() for text in texts(*_CODE)):
        yield "its text was not rendered"
    is_python = spec.kind is not None and spec.kind.__module__ == _PYTHON
    for script in texts("script"):
        yield from _python_reasons(script) if is_python else _shell_reasons(script)
    yield from _shell_reasons("\n".join(texts("beforeCommands", "commands")))


def _shell_reasons(script: str) -> Iterator[str]:
    if _WRITES_WHERE_A_VARIABLE_SAYS.search(script):
        yield "it writes to a path that a variable holds"
    if _AWK_RUNS.search(script):
        yield "it runs a command from awk"
    yield from (f"it runs {name[:40]}" for name in _command_names(script) if name not in _COMMANDS)


def _command_names(script: str) -> Iterator[str]:
    """Text that cannot be told from a command counts as one."""

    def blanked(found: re.Match[str]) -> str:
        # Between double quotes, a substitution still runs.
        substitution = re.search(r"(?:\$\(|`).*", found[0][:-1], re.DOTALL) if found[0][0] == '"' else None
        return "" if found[0][0] == "#" else f"_{substitution[0]}" if substitution else "_"

    bare = _NO_COMMAND.sub(blanked, script)
    bare = re.sub(r"\$\(\((?:(?!\$\(|`).)*?\)\)|\$\(\(", "_", bare)  # Arithmetic runs only what it substitutes.
    for command in re.split(r"[\n;&|`(]", bare):
        words = (word for word in command.replace(")", " ").split() if word not in _LEADS_A_COMMAND)
        yield from [word for word in words if not re.match(r"\w+=", word)][:1]


def _python_reasons(script: str) -> Iterator[str]:
    try:
        nodes = list(ast.walk(ast.parse(script)))
    except (SyntaxError, ValueError, RecursionError):
        yield "it cannot be read as Python"
        return
    reads = {id(node.value) for node in nodes if isinstance(node, ast.Attribute) and node.attr in _READ_FROM_OS}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in ("os", "eval", "exec", "__import__") and id(node) not in reads:
            yield f"it uses {node.id}"
        elif isinstance(node, ast.Import):
            names = (each.name for each in node.names if each.asname or each.name != "os")
            yield from (f"it imports {name}" for name in names if name.partition(".")[0] not in _MODULES)
        elif isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] not in _MODULES:
            yield f"it imports from {node.module}"
