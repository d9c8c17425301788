"""Runs jq programs, with every digit of an integer kept and no view of the environment."""

import re
import sys
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import Raw

from engine.errors import FlowdeckError, LimitError
from engine.expressions import limits
from engine.expressions.values import LISTS, parse_json, plain, to_json

# Each is compiled only into programs that name it. The environment holds secrets, and the terminal is not jq's.
_OVERRIDES = {
    "env": "def env: {};",
    "ENV": "{} as $ENV |",
    "debug": "def debug: .; def debug(note): .;",
    "stderr": "def stderr: .;",
    "halt_error": "def halt_error: error; def halt_error(code): error;",
    # Kestra has jq 1.6, which lets these pass over what is not text.
    "ltrimstr": 'def _l(s): ltrimstr(s); def ltrimstr($s): if [., $s | type] == ["string", "string"] then _l($s) end;',
    "rtrimstr": 'def _r(s): rtrimstr(s); def rtrimstr($s): if [., $s | type] == ["string", "string"] then _r($s) end;',
    "leaf_paths": "def leaf_paths: paths(scalars);",
    "range": f"""def _range(a; b; c): range(a; b; c);
        def range($a; $b; $c): if $c != 0 and ($b - $a) / $c > {limits.MAX_ITEMS}
            then error("a range may have up to {limits.MAX_ITEMS:,} items") else _range($a; $b; $c) end;
        def range($a; $b): range($a; $b; 1); def range($b): range(0; $b; 1);""",
}
_ARITHMETIC = r"[-+*%]|\b(?:add|floor|ceil|round)\b"
# A call into the library cannot be interrupted, so a program that might never end gets a process of its own.
_MAY_NOT_END = r"(?<![.\w$])(?:def\s|(?:repeat|while|until|recurse|combinations)\s*\(|range\s*\((?s:.*)\brange\s*\()"
_CHILD = """
import contextlib, jq, json, resource, sys
with contextlib.suppress(ValueError, OSError):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
program, text = json.load(sys.stdin)
try:
    json.dump(jq.compile(program).input_text(text).all(), sys.stdout)
except ValueError as error:
    json.dump(str(error), sys.stdout)
"""
_STEP = r'\.([A-Za-z_][A-Za-z0-9_]*)|\.?\[(?:([0-9]{1,9})|"([^"\\]*)")?\]'


def run_jq(program: str, value: Any) -> list[Any]:
    """The outputs of the program on a value. As in Kestra, map entries that are null are not there."""
    outputs = _follow_path(program, value, skip_nulls=True)
    return _run(program, to_json(value)) if outputs is None else list(plain(outputs, keep_nulls=False))


def run_jq_on_json(program: str, text: str) -> list[Any]:
    """The outputs of the program on JSON text. Blank text counts as null."""
    text = text if text.strip() else "null"
    # jq would take text that is not one JSON value. Read as Raw, it is checked and nothing is built.
    value = parse_json(text, Any if _path_steps(program) is not None else Raw)
    outputs = _follow_path(program, value, skip_nulls=False)
    return _run(program, text) if outputs is None else outputs


@lru_cache(maxsize=1024)
def _path_steps(program: str) -> list[str | int | None] | None:
    """The keys of a program such as `.rows[].name`, with None for "each"; None if it is more than a path."""
    program = program.strip()
    if not program.startswith(".") or not re.fullmatch(rf"\.|(?:{_STEP})+", program):
        return None
    return [int(step[2]) if step[2] else step[1] or step[3] for step in re.finditer(_STEP, program)]


def _follow_path(program: str, value: Any, skip_nulls: bool) -> list[Any] | None:
    """Most programs are plain paths, which need no compiling and no copy of the data. None leaves it to jq."""
    steps = _path_steps(program)
    if steps is None:
        return None
    outputs = [value]
    for step in steps:
        holders, outputs = outputs, []
        for holder in holders:
            if step is None and isinstance(holder, LISTS):
                outputs += holder
            elif step is None and isinstance(holder, Mapping):
                outputs += [item for item in holder.values() if item is not None or not skip_nulls]
            elif isinstance(step, str) and isinstance(holder, Mapping):
                outputs.append(holder.get(step))
            elif isinstance(step, int) and isinstance(holder, LISTS):
                outputs.append(holder[step] if step < len(holder) else None)
            elif step is not None and holder is None:
                outputs.append(None)
            else:
                return None
    return outputs


def _run(program: str, text: str) -> list[Any]:
    overrides = " ".join(override for name, override in _OVERRIDES.items() if name in program)
    if re.search(_ARITHMETIC, program):
        overrides += _exact_arithmetic()
    # The library's own conversion of results would round integers past 2**53.
    whole = f"{overrides} ({program.strip() or '.'}\n) | tojson"
    try:
        if re.search(_MAY_NOT_END, program):
            outputs = _run_apart(whole, text)
        else:
            outputs = list(islice(_compile(whole).input_text(text), limits.MAX_ITEMS + 1))
    except ValueError as error:
        reason = re.sub(r"^jq: error: | at <top-level>.*", "", str(error).partition("\n")[0])
        raise FlowdeckError(f"jq: {reason}") from None
    limits.check_items(len(outputs))
    return list(parse_json(f"[{','.join(map(str, outputs))}]"))


@cache
def _exact_arithmetic() -> str:
    return Path(__file__).with_name("whole_numbers.jq").read_text(encoding="utf-8")


@lru_cache(maxsize=256)
def _compile(program: str) -> Any:
    import jq

    return jq.compile(program)


def _run_apart(program: str, text: str) -> list[str]:
    import subprocess

    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", _CHILD],
            input=to_json([program, text]),
            capture_output=True,
            encoding="utf-8",
            timeout=limits.MAX_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        message = f"the jq program needs more than the limit of {limits.MAX_SECONDS:g} seconds or 1 GiB"
        raise LimitError(message, hint="look for a loop that never ends") from None
    outputs: list[str] | str = parse_json(done.stdout)
    if isinstance(outputs, str):
        raise ValueError(outputs)
    return outputs
