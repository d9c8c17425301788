"""The executions that pass a filter. Only their keys are held; records are read a page at a time."""

import time
from collections.abc import Sequence
from typing import overload

from rich.text import Text

from app.tui.execution.details import extent, pairs
from engine.model.records import Execution, State
from engine.store import Store
from engine.store.search import by_keys
from widgets import states, units
from widgets.table import Cell, Column, Noted
from widgets.text import literal

COLUMNS = (
    Column("STATE", 12),
    Column("FLOW", 16, grow=3),
    Column("STARTED", 12),
    Column("TOOK", 7, right=True),
    Column("WHY", 20, grow=5),
    Column("ID", 8),
)

_PAGE = 128
_PAGES_KEPT = 8
_GONE = Execution(id="-", namespace="", flow_id="(deleted)", revision=0, history=[(State.CANCELLED, 0)])


def cells(execution: Execution) -> tuple[Cell, ...]:
    flow = literal(f"{'↳ ' if execution.parent_id else ''}{execution.flow_id}")
    # The time of one that waits is left out, because it would be stale at once or keep the screen busy.
    is_timed = execution.ended or execution.state is State.RUNNING
    took = units.duration(execution.duration(time.time())) if is_timed else ""
    started_by = extent(execution) or ("replay" if execution.original_id else execution.trigger_id or "")
    context = literal(f"{started_by} {pairs(execution.inputs.items())}".strip(), "dim", 400)
    why = literal(execution.error, states.style(execution.state), 400) if execution.error else context
    badge, short_id = Text(*states.badge(execution.state)), Text(execution.id[:8], "dim")
    return badge, Noted(flow, execution.namespace), units.moment(execution.started), took, why, short_id


class Listing(Sequence[Execution]):
    """Newest first."""

    def __init__(self, store: Store, keys: list[int]) -> None:
        self._store, self.keys = store, keys
        self._pages: dict[int, dict[int, Execution]] = {}

    def __len__(self) -> int:
        return len(self.keys)

    @overload
    def __getitem__(self, index: int) -> Execution: ...

    @overload
    def __getitem__(self, index: slice) -> list[Execution]: ...

    def __getitem__(self, index: int | slice) -> Execution | list[Execution]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        key, page = self.keys[index], index // _PAGE
        if page not in self._pages:
            if len(self._pages) >= _PAGES_KEPT:
                del self._pages[next(iter(self._pages))]
            self._pages[page] = by_keys(self._store, self.keys[page * _PAGE : (page + 1) * _PAGE])
        return self._pages[page].get(key, _GONE)
