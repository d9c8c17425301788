"""Turns keys into actions, strictly in the order in which they were pressed."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from inspect import isawaitable
from typing import TYPE_CHECKING

from textual import events
from textual.keys import KEY_ALIASES, Keys
from textual.screen import ModalScreen

from app.tui.actions import ACTIONS
from app.tui.actions.action import spell, works_in_text
from engine.errors import FlowdeckError, did_you_mean

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp

_KEY_NAMES = {key.value for key in Keys} | set(KEY_ALIASES) | {"space"}


class Keyboard:
    """The keys of each action, and who answers it: the nearest `do_<action>` from the focused widget up to the app.

    A widget or screen may list further objects that answer for it in `delegates`.
    Beside a handler, `cannot_<action>` may return why the action can't run just now. An async handler runs as a
    worker, so it can await a dialog. A `FlowdeckError` from either kind is shown to the user.
    """

    def __init__(self, app: "FlowdeckApp", overrides: Mapping[str, str]) -> None:
        self._app = app
        self._pending: asyncio.Queue[events.Event] = asyncio.Queue()
        self.all_answerable = asyncio.Event()
        """Until it is set the app is still loading handlers, and a Ctrl or F key waits for them."""
        self.last_typed = 0.0
        """When a character last came, by the monotonic clock."""
        self.keys = {name: action.keys.split() for name, action in ACTIONS.items()}
        for name, keys in overrides.items():
            self.keys[name] = _checked(name, keys)
        self._names: dict[str, list[str]] = {}
        # The user's own keys come first, so that they win over a default.
        for name in dict.fromkeys([*overrides, *self.keys]):
            for key in self.keys[name]:
                self._names.setdefault(key, []).append(name)

    def key_for(self, name: str, *, short: bool = False) -> str:
        """The action's first key that works where the focus is, as it is shown; empty if none does."""
        focused = self._app.focused
        typing = focused is not None and focused.check_consume_key("a", "a")
        keys = [key for key in self.keys[name] if not typing or works_in_text(key) or key in ("escape", "enter")]
        return spell(keys[0], short=short) if keys else ""

    def keys_of(self, name: str) -> str:
        """The action's first key, wherever the focus is, for a message."""
        return spell(self.keys[name][0]) if self.keys[name] else f'"{ACTIONS[name].summary}" in the palette'

    def offered(self) -> dict[str, object]:
        """Each action that something in focus answers, and what answers it."""
        return {name: node for name in ACTIONS if (node := self.answerer(name))}

    def answerer(self, name: str) -> object:
        return next((node for node in self._chain() if hasattr(node, f"do_{name}")), None)

    def obstacle(self, name: str, node: object) -> str | None:
        check: Callable[[], str | None] | None = getattr(node, f"cannot_{name}", None)
        return check() if check else None

    def perform(self, name: str, node: object = None) -> None:
        node = node or self.answerer(name)
        if node is None:
            return
        self._app.withdraw_notice()
        if reason := self.obstacle(name, node):
            self._app.notify(reason, severity="warning")
        else:
            self.attempt(getattr(node, f"do_{name}"))

    def attempt(self, work: Callable[[], object]) -> None:
        """Call something for the user, and show its `FlowdeckError` instead of ending the app."""
        try:
            result = work()
        except FlowdeckError as error:
            self._app.notify(str(error), severity="error")
            return
        if isawaitable(result):
            self._app.run_worker(self._finish(result))

    async def _finish(self, work: Awaitable[object]) -> None:
        try:
            await work
        except FlowdeckError as error:
            self._app.notify(str(error), severity="error")

    def accept(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and (event.is_printable or event.key == "backspace"):
            self.last_typed = time.monotonic()
        self._pending.put_nowait(event)

    async def feed(self, deliver: Callable[[events.Event], Awaitable[None]]) -> None:
        """Deliver each key once the one before it has had its whole effect.

        Textual types a character at once but runs a binding only after the key has bubbled up to the app, so the keys
        of a burst, as a slow link delivers them, would overtake each other.
        """
        while True:
            event = await self._pending.get()
            is_first = isinstance(event, events.Key) and works_in_text(_name(event)) and _name(event) in self._names
            if is_first:
                await self.all_answerable.wait()
            if not (is_first and isinstance(event, events.Key) and self._answer(event)):
                await deliver(event)
            await self._settle()
            self._pending.task_done()

    async def drained(self) -> None:
        """Wait until every key so far has had its effect."""
        await self._pending.join()

    def unconsumed(self, event: events.Key) -> None:
        """Answer a key that no text field took, unless a widget in focus has a binding of its own for it."""
        if _name(event) in self._names and event.key not in self._app.screen.active_bindings and self._answer(event):
            event.prevent_default()

    def _answer(self, event: events.Key) -> bool:
        names = self._names.get(_name(event), ())
        for node in self._chain() if names else ():
            for name in names:
                if hasattr(node, f"do_{name}"):
                    self.perform(name, node)
                    return True
        return False

    def _chain(self) -> Iterator[object]:
        for node in (self._app.focused or self._app.screen).ancestors_with_self:
            yield node
            yield from getattr(node, "delegates", ())
            if isinstance(node, ModalScreen):
                return

    async def _settle(self) -> None:
        settled = None
        while self._app.screen_stack and (target := self._app.focused or self._app.screen) is not settled:
            settled = target
            for node in target.ancestors_with_self:
                reached = asyncio.get_running_loop().create_future()
                if node.call_later(reached.set_result, None):
                    # A widget that is being removed ends without reading the rest of its messages.
                    ends = [node.task] if node is not self._app and node.is_running else []
                    await asyncio.wait([reached, *ends], timeout=2, return_when=asyncio.FIRST_COMPLETED)


def _name(event: events.Key) -> str:
    return event.character if event.character and event.is_printable and event.key != "space" else event.key


def _checked(name: str, keys: str) -> list[str]:
    if name not in ACTIONS:
        raise FlowdeckError(f'[keys] names the action "{name}", which does not exist', hint=did_you_mean(name, ACTIONS))
    names = [key if len(key) == 1 else key.lower().rstrip(",") for key in keys.split()]
    for key in names:
        if len(key) > 1 and key not in _KEY_NAMES:
            hint = did_you_mean(key, _KEY_NAMES) or 'write keys as in "ctrl+r f5 r"'
            raise FlowdeckError(f'[keys] gives {name} the key "{key}", which does not exist', hint=hint)
    return names
