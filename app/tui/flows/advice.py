"""The engine's advice names commands. Someone in the app is told the keys that do the same."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.tui.shell.keyboard import Keyboard

_REWORDINGS = (
    (r"run: flowdeck validate --fix", "press {complete} there for the fix"),
    (r"set it with: flowdeck kv set \S+ \S+ VALUE", "set it on screen {show_kv}"),
    (r"set it with: flowdeck secret set \w+", "set it on screen {show_kv}, under Secrets"),
    (r"store it with: flowdeck secret set \w+", "store it as a secret on screen {show_kv}"),
)


def in_the_app(advice: str, keyboard: "Keyboard") -> str:
    keys = {action: keyboard.keys_of(action) for action in ("complete", "show_kv")}
    for command, wording in _REWORDINGS:
        if found := re.search(command, advice):
            advice = advice.replace(found[0], wording.format_map(keys))
    return advice
