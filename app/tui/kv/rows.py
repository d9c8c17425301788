"""The rows of the KV screen: what is stored, joined with the flows that use it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from rich.text import Text

from app.tui.flows import Place
from app.tui.watching.facts import fact, first_lines, heading
from engine.store.kv import KvEntry, lineage
from engine.store.secrets import VARIABLE_PREFIX, SecretInfo
from engine.workspace.key_uses import KeyUse
from widgets import units
from widgets.table import Cell, Column
from widgets.text import literal
from widgets.text_lines import Line
from widgets.value_tree import value_style, value_text

KEY_COLUMNS = (
    Column("KEY", 15, grow=3),
    Column("TYPE", 8),
    Column("VALUE", 12, grow=4),
    Column("NAMESPACE", 10, grow=1),
    Column("EXPIRES", 7),
    Column("USED BY", 8, grow=2),
)
SECRET_COLUMNS = (
    Column("NAME", 16, grow=2),
    Column("SOURCE", 11),
    Column("UPDATED", 12),
    Column("USED BY", 12, grow=3),
)


def _users(uses: Iterable[KeyUse]) -> str:
    return ", ".join(dict.fromkeys(use.flow_id for use in uses))


def _use_lines(uses: list[KeyUse]) -> Iterator[Line]:
    yield from heading("Used by" if uses else "No saved flow names it.")
    for use in uses:
        text = literal(f"{use.flow_id}:{use.line}").append(f"  {'sets it' if use.sets else 'reads it'}", "dim")
        yield Line(text, Text("  "), subject=Place(use.flow_namespace, use.flow_id, line=use.line))


@dataclass
class KeyRow:
    """A stored key or, without `entry`, one that flows name and nobody has set."""

    namespace: str
    key: str
    entry: KvEntry | None
    is_expired: bool = False
    uses: list[KeyUse] = field(default_factory=list)

    @property
    def identity(self) -> tuple[str, str]:
        return self.namespace, self.key

    @property
    def is_missing(self) -> bool:
        """A flow would fail for want of it, and none sets it."""
        is_needed = any(use.needs for use in self.uses) and not any(use.sets for use in self.uses)
        return is_needed and (self.entry is None or self.is_expired)

    @cached_property
    def text(self) -> str:
        return value_text(self.entry.value) if self.entry else ""

    def matches(self, word: str) -> bool:
        described = (self.entry and f"{self.entry.type} {self.entry.description or ''}") or ""
        missing = "missing" if self.is_missing else ""
        return word in f"{self.key} {self.namespace} {described} {missing} {_users(self.uses)} {self.text}".lower()

    def cells(self) -> tuple[Cell, ...]:
        entry = self.entry
        if self.is_missing:
            kind = Text("MISSING", "bold red")
        else:
            kind = Text(entry.type, "blue") if entry else Text("not set", "dim")
        value = literal(self.text[:300], "dim" if self.is_expired else value_style(entry and entry.value))
        expires = Text("never" if entry else "", "dim")
        if entry and entry.expires:
            expires = Text("expired", "yellow") if self.is_expired else Text(units.age(entry.expires))
        return self.key, kind, value, self.namespace, expires, _users(self.uses)

    def details(self) -> Iterator[Line]:
        yield Line(literal(self.key, "bold"))
        yield from fact("namespace", self.namespace)
        if (entry := self.entry) is None:
            why = "A flow fails without it." if self.is_missing else "It has no value yet."
            yield Line(Text(why, "red" if self.is_missing else "dim"))
            yield from _use_lines(self.uses)
            return
        yield from fact("type", entry.type)
        yield from fact("about", entry.description) if entry.description else ()
        yield from fact("updated", units.stamp(entry.updated))
        expires = units.stamp(entry.expires) if entry.expires else "never"
        yield from fact("expired" if self.is_expired else "expires", expires)
        yield from _use_lines(self.uses)
        yield from heading("Value, with a secret masked" if entry.holds_secret else "Value")
        whole = value_text(entry.value, indent=2)
        yield from (Line(Text(line, value_style(entry.value)), Text("  "), whole) for line in first_lines(whole))


def key_rows(entries: Iterable[KvEntry], uses: Iterable[KeyUse], namespace: str | None, now: float) -> list[KeyRow]:
    """Missing keys first. Given a namespace: its own keys, and those that it inherits."""
    rows = {
        (entry.namespace, entry.key): KeyRow(entry.namespace, entry.key, entry, (entry.expires or now + 1) <= now)
        for entry in entries
    }
    # A key that a flow sets counts as there, for the flows below it that read it.
    for use in sorted((use for use in uses if use.kind == "kv"), key=lambda use: not use.sets):
        places = [(each, use.name) for each in (lineage(use.namespace) if use.inherits else [use.namespace])]
        place = next((place for place in places if place in rows and not rows[place].is_expired), places[0])
        rows.setdefault(place, KeyRow(*place, None)).uses.append(use)
    shown = list(rows.values())
    if namespace is not None:
        nearest: dict[str, KeyRow] = {}
        for each in lineage(namespace):
            for row in shown:
                if row.namespace == each and (each == namespace or row.entry):
                    nearest.setdefault(row.key, row)
        shown = list(nearest.values())
    return sorted(shown, key=lambda row: (not row.is_missing, row.namespace != namespace, row.namespace, row.key))


@dataclass
class SecretRow:
    """A secret's name, never its value. Without `info`, flows use it and nobody has set it."""

    name: str
    info: SecretInfo | None
    uses: list[KeyUse]

    @property
    def identity(self) -> str:
        return self.name

    @property
    def is_missing(self) -> bool:
        return self.info is None

    def matches(self, word: str) -> bool:
        return word in " ".join(map(str, self.cells())).lower()

    def cells(self) -> tuple[Cell, ...]:
        source = Text(self.info.source, "blue") if self.info else Text("MISSING", "bold red")
        updated = units.moment(self.info.updated) if self.info and self.info.updated else ""
        return self.name, source, updated, _users(self.uses)

    def details(self) -> Iterator[Line]:
        yield Line(literal(self.name, "bold"))
        if self.info is None:
            yield Line(Text("A flow fails without it.", "red"))
        else:
            yield from fact("source", "the store, encrypted" if self.info.updated else f"${VARIABLE_PREFIX}{self.name}")
            yield from fact("updated", units.stamp(self.info.updated)) if self.info.updated else ()
            yield from fact("value", "never shown", "dim")
        yield from _use_lines(self.uses)


def secret_rows(infos: Iterable[SecretInfo], uses: Iterable[KeyUse]) -> list[SecretRow]:
    """Missing secrets first."""
    by_name: dict[str, list[KeyUse]] = defaultdict(list)
    for use in uses:
        if use.kind == "secret":
            by_name[use.name].append(use)
    known = {info.name: info for info in infos}
    rows = [SecretRow(name, known.get(name), by_name[name]) for name in {*known, *by_name}]
    return sorted(rows, key=lambda row: (not row.is_missing, row.name))
