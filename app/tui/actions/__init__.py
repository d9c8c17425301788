"""The one table of named actions. Keys, the footer, the help, the palette and the key reference all come from it."""

from app.tui.actions import editing, general, watching
from app.tui.actions.action import Action

GROUPS: dict[str, tuple[Action, ...]] = general.GROUPS | editing.GROUPS | watching.GROUPS
ACTIONS = {action.name: action for group in GROUPS.values() for action in group}
