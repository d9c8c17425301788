"""Paths that a flow names: keeping them inside their folder, and matching them against Kestra's globs."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from engine.errors import FlowdeckError

_GLOB_TOKENS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")"}


def is_file_uri(value: object) -> bool:
    """Whether the value is the address of a stored file, a namespace file or a local one."""
    return isinstance(value, str) and value.startswith(("kestra:/", "nsfile:/", "file:/"))


def inside(folder: Path, name: str) -> Path:
    """The path `name` under `folder`, with links followed. It need not exist, but cannot lead outside."""
    root = folder.resolve()
    try:
        path = (root / name).resolve()
    except (OSError, ValueError, RuntimeError):
        raise FlowdeckError(f"{name!r} is not a usable file name") from None
    if not path.is_relative_to(root):
        raise FlowdeckError(f'"{name}" leads outside its folder', hint='use a relative path without ".." or links')
    return path


def leads_outside(entry: os.DirEntry[str] | Path, folder: Path) -> bool:
    """Whether this is a link to something that is not under the folder."""
    return entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(folder.resolve())


def glob_matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A test of relative paths. One star stays in a folder and two descend; `regex:` starts a regular expression."""
    listed = list(patterns)
    try:
        pattern = re.compile("|".join(f"(?:{_as_regex(glob)})" for glob in listed) or "(?!)", re.DOTALL)
    except re.error as error:
        raise FlowdeckError(f"a pattern in {listed} is malformed: {error.msg}") from None
    return lambda name: name in listed or pattern.fullmatch(name) is not None


def _as_regex(glob: str) -> str:
    if glob.startswith("regex:"):
        return glob.removeprefix("regex:")
    parts, braces = [], 0
    for token in re.findall(r"\*\*/|\*\*|\[[^\]]+\]|\\.|.", glob.removeprefix("glob:").removeprefix("./").lstrip("/")):
        braces += (token == "{") - (token == "}")
        if token.startswith("[") and len(token) > 1:
            parts.append(token.replace("[!", "[^"))
        else:
            parts.append("|" if token == "," and braces else _GLOB_TOKENS.get(token) or re.escape(token[-1]))
    return "".join(parts)


def files_under(folder: Path, skip: Callable[[os.DirEntry[str]], bool] = lambda entry: False) -> Iterator[str]:
    """The relative path of each file, shallow ones first. Links to folders are not followed."""
    prefixes = [""]
    for prefix in prefixes:
        try:
            entries = sorted(os.scandir(folder / prefix), key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            if skip(entry):
                continue
            if entry.is_dir(follow_symlinks=False):
                prefixes.append(f"{prefix}{entry.name}/")
            elif _is_file(entry):
                yield prefix + entry.name


def _is_file(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file()
    except OSError:  # a link in a circle, or into a closed folder
        return False


def remove_tree(folder: Path) -> None:
    """Remove a folder that a script worked in, whatever permissions it left."""
    try:
        folder.rmdir()
    except FileNotFoundError:
        pass
    except OSError:
        import shutil
        from contextlib import suppress

        for parent, names, _ in os.walk(folder):
            for child in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if not child.is_symlink():
                        child.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


def user_folder(environment: "os._Environ[str] | dict[str, str]", kind: str) -> Path:
    """flowdeck's folder under XDG's `config` or `cache` home."""
    home = Path(environment.get("HOME") or Path.home())
    return Path(environment.get(f"XDG_{kind.upper()}_HOME") or home / f".{kind}") / "flowdeck"
