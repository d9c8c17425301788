"""Waiting for, and reading, an app that Textual's Pilot drives."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from app.tui.app import FlowdeckApp
from app.tui.shell.preferences import Preferences


def screen_text(app):
    """What the terminal would show."""
    strips = app.screen._compositor.render_strips()
    if app.screen.is_modal:  # that has cached the dialog without the screen behind it, which a snapshot would show
        app.screen.refresh()
    return "\n".join(strip.text.rstrip() for strip in strips)


async def until(app, condition, timeout=60):
    """Wait until `condition()` is true, and return it."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert app.is_running, "the app has ended"
        assert time.monotonic() < deadline, f"gave up waiting; the screen shows:\n{screen_text(app)}"
        await asyncio.sleep(0.02)
    return result


async def sees(app, *texts):
    await until(app, lambda: all(text in screen_text(app) for text in texts))


async def loses(app, text):
    await until(app, lambda: text not in screen_text(app))


async def press(app, *keys):
    """Send keys in one burst, and wait for their effect. It is many times quicker than `pilot.press`."""
    for key in keys:
        name = {" ": "space"}.get(key, key)
        app.keyboard.accept(events.Key(name, key if len(key) == 1 else {"space": " "}.get(key)))
    await app.keyboard.drained()


async def write(app, text):
    """Type a text, key by key."""
    await press(app, *({"\n": "enter", "\t": "tab"}.get(character, character) for character in text))


@asynccontextmanager
async def opened(workspace, file=None, size=(120, 36), **preferences):
    """The app, once it has loaded everything and studied the open flow."""
    app = FlowdeckApp(workspace, file, Preferences(**{"theme": "dark", "ascii": False} | preferences))
    async with app.run_test(size=size):
        await until(app, app.keyboard.all_answerable.is_set)
        await app.flows.assistant.caught_up()
        yield app


async def command(app, words):
    """Run the palette's best match."""
    await press(app, "ctrl+p", *words, "enter")
