"""Finding a type's class by its name. Only the module that the name points at is imported."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from engine.model.plugin import Plugin
from engine.plugins.aliases import current_name

PREFIX = "io.kestra.plugin."
_PACKAGE = "engine.plugins."
_FOLDER = Path(__file__).parent


@cache
def find_type(name: str) -> type[Plugin] | None:
    """The class tagged with this name, or with the name that has replaced it."""
    name = current_name(name)
    *package, class_name = name.removeprefix(PREFIX).split(".")
    if not (name.startswith(PREFIX) and package and all(part.isidentifier() for part in package)):
        return None
    for path in _files_of(package, class_name):
        for kind in _types_in(_import(path)):
            if kind.__struct_config__.tag == name:
                return kind
    return None


@cache
def type_names() -> list[str]:
    """The name of every type, read from the source, which is ten times as fast as importing it."""
    import re

    tag = re.compile(rb'tag="(io\.kestra\.plugin\.[\w.]+)"')
    return sorted(name.decode() for path in _FOLDER.rglob("*.py") for name in tag.findall(path.read_bytes()))


def all_types() -> dict[str, type[Plugin]]:
    """Every type by name. This imports them all."""
    return {name: kind for name in type_names() if (kind := find_type(name))}


def _files_of(package: list[str], class_name: str) -> Iterator[Path]:
    """A Kestra package is one module, or a folder of them, of which those that hold the tag are of interest."""
    folder = _FOLDER.joinpath(*package)
    if (module := folder.with_suffix(".py")).is_file():
        yield module
    elif folder.is_dir():
        ending = f'.{package[-1]}.{class_name}"'.encode()
        yield from (path for path in folder.iterdir() if path.suffix == ".py" and ending in path.read_bytes())


def _import(path: Path) -> ModuleType:
    parts = path.relative_to(_FOLDER).with_suffix("").parts
    return import_module(_PACKAGE + ".".join(parts).removesuffix(".__init__"))


def _types_in(module: ModuleType) -> Iterator[type[Plugin]]:
    return (value for value in vars(module).values() if isinstance(value, type) and issubclass(value, Plugin))
