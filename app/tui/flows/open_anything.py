"""One list of everything that can be opened."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from app.tui.flows import Place
from app.tui.shell.dialogs import Choice, Picker
from widgets import states, units

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen

_MOST_EXECUTIONS = 200

Target = tuple[str, object]
"""A section, and the place in it."""


def picker(screen: "FlowsScreen") -> Picker[Target]:
    return Picker("Open", _choices(screen), "Type the name of a flow, task, file, execution or key")


def _choices(screen: "FlowsScreen") -> Iterator[Choice[Target]]:
    catalogue, name = screen.library.catalogue, screen.files.name
    files: dict[Path, Choice[Target]] = {}
    for flow in catalogue.flows:
        files[flow.path] = Choice(("flows", flow.path), flow.id or flow.path.name, flow.namespace, "flow")
    for kind, paths in (("test", [test.path for test in catalogue.tests]), ("file", catalogue.files)):
        files |= {path: Choice(("flows", path), name(path), "", kind) for path in paths}
    # The file used before this one comes first, so that Enter alone goes back and forth.
    for document in reversed(screen.files.all[:-1]):
        choice = files.pop(document.path)
        yield choice._replace(aside=f"* {choice.aside}") if document.unsaved else choice
    yield from (choice for choice in files.values() if choice.aside == "flow")
    for node in screen.study.nodes if screen.study else ():
        if screen.flow and node.kind != "branch":
            place = Place(screen.flow.namespace, screen.flow.id, line=node.first + 1)
            yield Choice(("flows", place), node.name, node.type, node.kind)
    yield from (choice for choice in files.values() if choice.aside != "flow")
    if screen.app.workspace.has_store:
        store = screen.app.workspace.store
        for execution in store.executions.newest(_MOST_EXECUTIONS):
            detail = f"{states.badge(execution.state)[0]}  {units.age(execution.started)}"
            yield Choice(("executions", execution.id), f"{execution.flow_id} {execution.id[:8]}", detail, "execution")
        for entry in store.kv.entries():
            yield Choice(("kv", (entry.namespace, entry.key)), entry.key, entry.namespace, "key")
