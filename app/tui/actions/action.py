"""What an action is, and how its keys are spelt."""

from typing import NamedTuple

# Besides single characters, these mean something in a text field.
_TEXT_KEYS = {"escape", "enter", "space", "tab", "shift+tab", "backspace", "delete"}
_SPELLINGS = {"escape": "Esc", "ctrl+@": "Ctrl+Space", "ctrl+underscore": "Ctrl+/"}


class Action(NamedTuple):
    """Something that the user can ask for. A widget or screen offers it by having a method `do_<name>`."""

    name: str
    keys: str
    """Textual's names for the keys, or the characters that they type, separated by spaces."""
    label: str
    """A word or two, for the footer."""
    summary: str
    """What it does, for the palette, the help and the manual."""


def works_in_text(key: str) -> bool:
    """Whether a key still asks for its action while the user is typing."""
    return len(key) > 1 and key not in _TEXT_KEYS


def spell(key: str, *, short: bool = False) -> str:
    """A key as it is shown: `Ctrl+R`, or `^R` when short."""
    spelt = key if len(key) == 1 else _SPELLINGS.get(key) or key.title()
    return spelt.replace("Ctrl+", "^") if short else spelt
