"""The forms that set a key or a secret, and that import a file of them."""

import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, cast, get_args

from textual import events

from app.tui.kv.rows import KeyRow
from app.tui.watching.form import Form
from app.tui.watching.saving import typed_path
from engine.errors import FlowdeckError
from engine.model.kv_values import typed_value
from engine.model.times import format_duration
from engine.store.env_files import read_env_file, read_text
from engine.store.kv import KvType
from engine.store.typed_in import secret_value, time_to_live
from engine.workspace import Workspace
from widgets import units
from widgets.fields import ChoiceField, CodeField, Field, PathField, TextField
from widgets.value_tree import value_text

_AUTOMATIC = "auto"
_ENCODINGS = {"by the file's name": None, "as written": False, "base64 SECRET_*": True}


class KeyForm(Form[tuple[str, str]]):
    """Adds or changes a key, and answers with its namespace and name."""

    DEFAULT_CLASSES = "-large"

    def __init__(self, workspace: Workspace, namespace: str, row: KeyRow | None = None) -> None:
        self._kv = workspace.store.kv
        self._entry = entry = row.entry if row else None
        left = round(entry.expires - time.time()) if entry and entry.expires else 0
        self._namespace, self._key = TextField(namespace), TextField(row.key if row else "")
        self._type = ChoiceField((_AUTOMATIC, *get_args(KvType)), [entry.type if entry else _AUTOMATIC])
        text = value_text(entry.value, indent=2) if entry and not entry.holds_secret else ""
        self._value = CodeField(text, "json" if entry and entry.type == "JSON" else "")
        self._unedited = self._value.value
        self._ttl = TextField(format_duration(timedelta(seconds=left)) if left > 0 else "", placeholder="never; or 7d")
        self._description = TextField((entry and entry.description) or "")
        fields: dict[str, Field] = {} if entry else {"Namespace": self._namespace, "Key": self._key}
        fields |= {"Value": self._value, "Type": self._type, "Expires in": self._ttl, "Description": self._description}
        first = self._value if row else self._key if namespace else None
        super().__init__(f"{namespace}: {row.key}" if row else "New key", fields, first=first)

    def needed(self) -> Sequence[Field]:
        return () if self._entry else (self._namespace, self._key, self._value)

    def _typed(self) -> tuple[Any, KvType]:
        entry, kind = self._entry, self._type.value
        if entry and self._value.value == self._unedited:
            if entry.holds_secret:
                raise FlowdeckError("the value holds a secret, so it is not shown", hint="type a new one")
            # The editor has one kind of line end, and must not change a value that was only looked at.
            if kind == entry.type:
                return entry.value, entry.type
        text = self._value.value if kind in ("", _AUTOMATIC, "STRING") else self._value.value.strip()
        return typed_value(text, None if kind in ("", _AUTOMATIC) else cast(KvType, kind))

    def preview(self) -> str:
        ttl = time_to_live(self._ttl.value)
        if not (self._value.value or self._entry):
            return ""
        until = f", until {units.stamp(time.time() + ttl.total_seconds())}" if ttl else ""
        return f"Stored as {self._typed()[1]}{until}."

    def submit(self) -> tuple[str, str]:
        place = self._namespace.value.strip(), self._key.value.strip()
        if self._entry is None and self._kv.get(*place):
            raise FlowdeckError(
                f'{place[0]} already has the key "{place[1]}"', hint="edit that, or choose another name"
            )
        description = self._description.value.strip() or None
        self._kv.set(*place, *self._typed(), ttl=time_to_live(self._ttl.value), description=description)
        return place


class SecretForm(Form[str]):
    """Sets a secret from what is typed, unseen, or from a file; and answers with its name."""

    HINTS = ("Enter:Save", "Tab:Next field")

    def __init__(self, workspace: Workspace, name: str = "", *, from_file: bool = False) -> None:
        self._secrets = workspace.store.secrets
        self._given = name
        self._name_field, self._value = TextField(name), SecretField()
        self._file = PathField("", workspace.root, placeholder="Tab completes the path")
        fields: dict[str, Field] = {"Name": self._name_field, "Value": self._value, "or a file": self._file}
        first = self._name_field if not name else self._file if from_file else self._value
        super().__init__(f"Set the secret {name}" if name else "New secret", fields, first=first)

    def needed(self) -> Sequence[Field]:
        return (self._name_field,) if self._file.value.strip() else (self._name_field, self._value)

    def _source(self) -> str | None:
        name = self._name_field.value.strip().upper()
        return next((info.source for info in self._secrets.names() if info.name == name), None)

    def preview(self) -> str:
        if self._source() == "environment":
            raise FlowdeckError("the environment has a secret of this name, which wins over a stored one")
        return "This replaces the stored value for good." if self._source() else "It is encrypted, and never shown."

    def submit(self) -> str:
        name, value = self._name_field.value.strip().upper(), self._value.secret
        if name != self._given and self._source() == "store":
            raise FlowdeckError(f'there is already a secret "{name}"', hint="select it in the list to replace it")
        if self._file.value.strip():
            if value:
                raise FlowdeckError("give a value or a file, not both")
            value = secret_value(read_text(typed_path(self.app, self._file.value)))
        self._secrets.set(name, value)
        return name


class SecretField(TextField):
    """Hides what is typed, and keeps every line of what is pasted, where a plain field keeps the first."""

    _LINE_END = "\ue000"

    def __init__(self) -> None:
        super().__init__(password=True)

    @property
    def secret(self) -> str:
        return self.value.replace(self._LINE_END, "\n")

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default().stop()
        lines = secret_value(event.text.replace("\r\n", "\n").replace("\r", "\n"))
        self.replace(lines.replace("\n", self._LINE_END), *self.selection)


class ImportForm(Form[tuple[str, dict[str, str]]]):
    """Reads a `.env` file, and answers with a namespace and the values. It shows their names, never the values."""

    HINTS = ("Enter:Import", "Tab:Next field")

    def __init__(self, workspace: Workspace, namespace: str | None, taken: Callable[[str, str], bool]) -> None:
        """Secrets have no `namespace`. `taken` tells whether a name in a namespace has a value already."""
        found = next((name for name in (".env_encoded", ".env") if (workspace.root / name).is_file()), "")
        self._file = PathField(found, workspace.root, placeholder=".env; Tab completes the path")
        self._encoding = ChoiceField(list(_ENCODINGS), list(_ENCODINGS)[:1])
        self._namespace = TextField(namespace or "")
        self._taken, self._are_secrets = taken, namespace is None
        more: dict[str, Field] = {"Values": self._encoding} if namespace is None else {"Namespace": self._namespace}
        super().__init__("Import secrets" if namespace is None else "Import keys", {"File": self._file, **more})

    def preview(self) -> str:
        if not self._file.value.strip():
            return ""
        namespace, values = self.submit()
        replaced = [name for name in values if self._taken(namespace, name)]
        names = ", ".join(list(values)[:12]) + (", …" if len(values) > 12 else "")
        return f"{units.count(len(values), 'value')}: {names}" + (f"\nReplaces {len(replaced)}." if replaced else "")

    def submit(self) -> tuple[str, dict[str, str]]:
        path = typed_path(self.app, self._file.value)
        if not self._are_secrets and "encoded" in path.name.lower():
            raise FlowdeckError("this file holds secrets, which keys would show", hint="import it on the Secrets tab")
        encoded = _ENCODINGS.get(self._encoding.value) if self._are_secrets else False
        return self._namespace.value.strip(), read_env_file(path, encoded)
