"""`pluginDefaults`: values merged into every task, trigger and runner whose type starts with a given prefix."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from engine.model.nodes import Mapping, Node, Scalar, Sequence, data_of
from engine.plugins.aliases import current_name


class Default(Struct):
    prefix: str
    values: Mapping
    forced: bool


def defaults_in(node: Node | None) -> list[Default]:
    """The well-formed entries of a `pluginDefaults` list. The flow's own shape reports the others."""
    found = []
    for entry in node.items if isinstance(node, Sequence) else ():
        if isinstance(entry, Mapping) and (prefix := entry.text("type")):
            values = entry.entries.get("values")
            if isinstance(values, Mapping):
                found.append(Default(prefix, values, (entry.text("forced") or "").lower() in ("true", "yes", "on")))
    return found


class PluginDefaults:
    def __init__(self, of_flow: list[Default], of_workspace: list[Default], compat: str) -> None:
        # Each list runs from the strongest entry to the weakest; a longer prefix is the more particular wish.
        of_flow, of_workspace = (
            sorted(entries, key=lambda entry: -len(entry.prefix)) for entries in (of_flow, of_workspace)
        )
        may_force = of_workspace if compat == "2.0" else of_flow + of_workspace
        self._forced = [entry for entry in may_force if entry.forced]
        self._plain = [entry for entry in of_flow + of_workspace if entry not in self._forced]

    def apply(self, node: Mapping, written: str, canonical_key: Callable[[str], str | None]) -> Mapping:
        """The node with its defaults. `canonical_key` gives a key's current spelling, or None if it doesn't fit."""
        if not (self._plain or self._forced):
            return node
        names = (written, current_name(written))
        for entry in self._plain:
            if _matches(entry.prefix, names):
                node = _merge_properties(node, entry.values, canonical_key, forced=False)
        for entry in reversed(self._forced):
            if _matches(entry.prefix, names):
                node = _merge_properties(node, entry.values, canonical_key, forced=True)
        return node

    def match_alike(self, written: str, current: str) -> bool:
        """Whether a task keeps its defaults when its type is given its current name."""
        prefixes = [entry.prefix for entry in self._plain + self._forced]
        return all(_matches(prefix, (written, current)) == _matches(prefix, (current, current)) for prefix in prefixes)


def _matches(prefix: str, names: tuple[str, str]) -> bool:
    return any(name.startswith((prefix, current_name(prefix))) for name in names)


def _merge_properties(
    node: Mapping, values: Mapping, canonical_key: Callable[[str], str | None], forced: bool
) -> Mapping:
    as_written = {canonical_key(key): key for key in node.entries}
    fitting = {
        as_written.get(canonical, key): key
        for key in values.entries
        if (canonical := canonical_key(key)) and key not in ("id", "type")
    }
    entries = {name: values.entries[key] for name, key in fitting.items()}
    keys = {name: values.keys[key] for name, key in fitting.items()}
    defaults = Mapping(entries, keys, node.start, node.end)
    return _merge_maps(defaults, node) if forced else _merge_maps(node, defaults)


def _merge_maps(strong: Mapping, weak: Mapping) -> Mapping:
    entries = dict(strong.entries)
    for key, value in weak.entries.items():
        entries[key] = _merge(entries[key], value) if key in entries else value
    return Mapping(entries, weak.keys | strong.keys, strong.start, strong.end)


def _merge(strong: Node, weak: Node) -> Node:
    if isinstance(strong, Mapping) and isinstance(weak, Mapping):
        # Another runner's properties would be refused as unknown.
        differs = strong.text("type") and weak.text("type") and strong.text("type") != weak.text("type")
        return strong if differs else _merge_maps(strong, weak)
    if isinstance(strong, Sequence) and isinstance(weak, Sequence):
        present: list[Any] = data_of(weak)
        added = [item for item in strong.items if data_of(item) not in present]
        return Sequence(weak.items + added, strong.start, strong.end)
    return weak if isinstance(strong, Scalar) and strong.is_null else strong
