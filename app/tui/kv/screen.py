"""The KV store and the secrets, each beside the flows that use it."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any, TypeVar

from rich.text import Text
from textual import events, on

from app.tui.flows import Place
from app.tui.kv.forms import ImportForm, KeyForm, SecretForm
from app.tui.kv.rows import KEY_COLUMNS, SECRET_COLUMNS, KeyRow, SecretRow, key_rows, secret_rows
from app.tui.shell.dialogs import Choice, Confirm, Picker
from app.tui.watching.list_pane import FilteredPane
from app.tui.watching.poller import Poller, twin_of
from app.tui.watching.split import ListAndDetails
from engine.model.kv_values import typed_value
from engine.store.kv import KvEntry, lineage
from engine.store.secrets import VARIABLE_PREFIX
from engine.workspace.key_uses import KeyUse, uses_in_workspace
from widgets import units
from widgets.line_list import LineList
from widgets.table import Column, Table
from widgets.text import literal

Row = TypeVar("Row", bound=KeyRow | SecretRow)


class NamesPane(FilteredPane[Table[Row]]):
    """Rows that a filter narrows."""

    def __init__(self, title: str, noun: str, columns: Sequence[Column], empty: str, hints: tuple[str, ...]) -> None:
        view: Table[Row] = Table(columns, lambda row: row.cells(), lambda row: row.identity)
        super().__init__(view, self._show_matching, title=title, hints=hints)
        self._noun, self._empty = noun, empty
        self._rows: list[Row] = []

    @property
    def owner(self) -> "KVScreen":
        return self.query_ancestor(KVScreen)

    def show(self, rows: list[Row]) -> None:
        self._rows = rows
        self._show_matching(self.filter)

    def select(self, identity: object) -> None:
        if not any(row.identity == identity for row in self.view.rows):
            self.set_filter("")
        self.view.select(identity)
        self.view.go_to(self.view.cursor)

    def _show_matching(self, text: str) -> None:
        words = text.lower().split()
        shown = [row for row in self._rows if all(map(row.matches, words))]
        self.view.empty = f'Nothing matches "{text}".' if words else self._empty
        self.view.show(shown)
        missing = sum(row.is_missing for row in shown)
        parts = (units.count(len(shown), self._noun), missing and f"{missing} missing", words and f'matching "{text}"')
        self.set_status(" ─ ".join(part for part in parts if isinstance(part, str)))
        self.view.post_message(LineList.Moved(self.view))

    def cannot_edit(self) -> str | None:
        return None if self.view.current else f"There is no {self._noun} here"

    cannot_copy_expression = cannot_edit

    async def confirm_import(self, replaced: list[str]) -> bool:
        question = f"The old values of these cannot be brought back: {', '.join(replaced[:20])}"
        title = f"Replace {units.count(len(replaced), self._noun)}?"
        return not replaced or bool(await self.app.ask(Confirm(title, question)))


class KeysPane(NamesPane[KeyRow]):
    """The keys of every namespace, or of one with those that it inherits."""

    def __init__(self) -> None:
        empty = "Flows keep values here, and read them with kv('KEY').\na adds a key; I imports a .env file."
        hints = ("add", "edit", "delete", "undo", "filter", "namespace", "next_tab:Secrets", "copy", "import_env")
        super().__init__("KV", "key", KEY_COLUMNS, empty, hints)
        self.view.copied = lambda row: row.text
        self.namespace: str | None = None
        self._deleted: list[tuple[str, str]] = []

    @property
    def _likely_namespace(self) -> str:
        if row := self.view.current:
            return self.namespace or row.namespace
        return self.namespace or next((file.namespace for file in self.app.workspace.flows.scan()), "")

    async def do_namespace(self) -> None:
        workspace = self.app.workspace
        known = {file.namespace for file in workspace.flows.scan()} | {entry.namespace for entry in self.owner.entries}
        names = sorted({parent for name in known if name for parent in lineage(name)})
        choices = [Choice("", "All namespaces"), *(Choice(name, name) for name in names)]
        if (chosen := await self.app.ask(Picker("Namespace", choices))) is not None:
            self.namespace = chosen or None
            self.owner.reload()

    async def _set(self, namespace: str, row: KeyRow | None) -> None:
        if place := await self.app.ask(KeyForm(self.app.workspace, namespace, row)):
            self.owner.locate(place)
            self.app.notify(f"Set {place[1]} in {place[0]}")

    async def do_add(self) -> None:
        await self._set(self._likely_namespace, None)

    async def do_edit(self) -> None:
        if row := self.view.current:
            await self._set(row.namespace, row)

    def cannot_delete(self) -> str | None:
        return None if self.view.current and self.view.current.entry else "There is no value to delete"

    def do_delete(self) -> None:
        row, kv = self.view.current, self.app.workspace.store.kv
        assert row is not None
        if row.is_expired:
            kv.erase(*row.identity)
            self.app.notify(f"Erased {row.key}, which had expired")
        elif kv.delete(*row.identity):
            self._deleted.append(row.identity)
            self.app.notify(f"Deleted {row.key} from {row.namespace}; {self.key_of('undo')} brings it back")
        self.owner.reload()

    def cannot_undo(self) -> str | None:
        return None if self._deleted else "No key has been deleted"

    def do_undo(self) -> None:
        place = self._deleted.pop()
        restored = self.app.workspace.store.kv.restore(*place)
        self.owner.locate(place)
        self.app.notify(f"Brought back {place[1]}" if restored else f"{place[1]} has been set again since")

    def do_copy_expression(self) -> None:
        if row := self.view.current:
            self.app.copy_to_clipboard(f"{{{{ kv('{row.key}') }}}}")

    async def do_import_env(self) -> None:
        store = self.app.workspace.store
        form = ImportForm(self.app.workspace, self._likely_namespace, lambda *place: bool(store.kv.get(*place)))
        if answer := await self.app.ask(form):
            namespace, values = answer
            if await self.confirm_import([key for key in values if store.kv.get(namespace, key)]):
                with store.database.transaction():
                    for key, text in values.items():
                        store.kv.set(namespace, key, *typed_value(text))
                self.owner.locate((namespace, next(iter(values))))
                self.app.notify(f"Imported {units.count(len(values), 'key')} into {namespace}")


class SecretsPane(NamesPane[SecretRow]):
    """Names and sources. A value can be replaced, and never shown."""

    def __init__(self) -> None:
        empty = "Secrets are kept encrypted. Flows read them with secret('NAME').\na adds one; I imports a .env file."
        hints = ("add", "edit:Set", "delete", "secret_from_file", "import_env", "filter", "copy_expression")
        super().__init__("Secrets", "secret", SECRET_COLUMNS, empty, hints)
        self.view.copied = lambda row: row.name

    async def _set(self, row: SecretRow | None, *, from_file: bool = False) -> None:
        if name := await self.app.ask(SecretForm(self.app.workspace, row.name if row else "", from_file=from_file)):
            self.owner.reload()
            self.select(name)
            self.app.notify(f"Set the secret {name}")

    async def do_add(self) -> None:
        await self._set(None)

    async def do_edit(self) -> None:
        await self._set(self.view.current)

    async def do_secret_from_file(self) -> None:
        await self._set(self.view.current, from_file=True)

    def cannot_delete(self) -> str | None:
        info = self.view.current.info if self.view.current else None
        if info and info.source == "environment":
            return f"It comes from ${VARIABLE_PREFIX}{info.name}; unset that before flowdeck starts"
        return None if info else "There is no value to delete"

    async def do_delete(self) -> None:
        row = self.view.current
        assert row is not None
        flows = len({(use.flow_namespace, use.flow_id) for use in row.uses})
        used = f" It is used by {units.count(flows, 'flow')}." if flows else ""
        if await self.app.ask(Confirm(f"Delete the secret {row.name}?", f"It cannot be brought back.{used}")):
            self.app.workspace.store.secrets.delete(row.name)
            self.owner.reload()

    def do_copy_expression(self) -> None:
        if row := self.view.current:
            self.app.copy_to_clipboard(f"{{{{ secret('{row.name}') }}}}")

    async def do_import_env(self) -> None:
        store = self.app.workspace.store
        taken = {info.name for info in store.secrets.names()}
        if answer := await self.app.ask(ImportForm(self.app.workspace, None, lambda _, name: name.upper() in taken)):
            values = answer[1]
            if await self.confirm_import([name for name in values if name.upper() in taken]):
                with store.database.transaction():
                    for name, value in values.items():
                        store.secrets.set(name, value)
                self.owner.reload()
                self.app.notify(f"Imported {units.count(len(values), 'secret')}")


class KVScreen(ListAndDetails):
    """Its target is a key: `(namespace, key)`."""

    def __init__(self) -> None:
        self.keys, self.secrets = KeysPane(), SecretsPane()
        super().__init__(self.keys, self.secrets)
        self.entries: list[KvEntry] = []
        self._uses: list[KeyUse] = []
        self._in_use: NamesPane[Any] = self.keys
        self._described: object = None
        self._is_located = False

    @property
    def list_in_use(self) -> NamesPane[Any]:
        return self._in_use

    def on_mount(self) -> None:
        self._saved = twin_of(self.app.workspace)
        self._scanning = asyncio.Lock()
        Poller(self, self.app.workspace, self.reload, is_wanted=lambda: self.is_active)

    def on_screen_resume(self) -> None:
        self.app.keyboard.attempt(self._find_uses)

    async def _find_uses(self) -> None:
        async with self._scanning:
            self._uses = await asyncio.to_thread(uses_in_workspace, self._saved)
        # Missing names go on top, and a cursor that nobody has moved stays there.
        unmoved = [pane.view for pane in (self.keys, self.secrets) if pane.view.cursor == 0 and not self._is_located]
        self.reload()
        for view in unmoved:
            view.go_to(0)

    def reload(self) -> None:
        workspace = self.app.workspace
        has_secrets = workspace.has_store or any(name.startswith(VARIABLE_PREFIX) for name in workspace.environment)
        self.entries = workspace.store.kv.entries(expired=True) if workspace.has_store else []
        self.keys.show(key_rows(self.entries, self._uses, self.keys.namespace, time.time()))
        self.secrets.show(secret_rows(workspace.store.secrets.names() if has_secrets else (), self._uses))

    def locate(self, target: object) -> None:
        assert isinstance(target, tuple)
        self._is_located = True
        if self.keys.namespace and target[0] != self.keys.namespace:
            self.keys.namespace = None
        self.reload()
        self.keys.select(target)
        self.keys.enter()

    @on(LineList.Moved)
    @on(events.DescendantFocus)
    def _describe(self) -> None:
        if isinstance(self.pane, NamesPane):
            self._in_use = self.pane
        if (row := self._in_use.view.current) != self._described:
            self._described = row
            self.details.view.show(row.details() if row else ())
            self.details.view.move_to(0)
        # Secrets belong to no namespace.
        self.set_place(literal(self.keys.namespace or "all namespaces", "dim") if self._in_use is self.keys else Text())

    @on(LineList.Chosen)
    def _open(self, event: LineList.Chosen) -> None:
        line = self.details.view.current
        if event.view is not self.details.view:
            self.details.enter()
        elif line and isinstance(line.subject, Place):
            self.app.keyboard.attempt(lambda: self.app.show("flows", line.subject))
